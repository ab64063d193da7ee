use std::fs;
use std::path::Path;

use rusqlite::{Connection, params};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{OPENCODE, message, text};
use crate::{Harness, Kind, OpenStore, PutBack, testing};

const DATABASE: &str = "opencode.db";
const SESSION_FILE: &str = "storage/session/global/ses_1.json";
const SCHEMA: &str = "
    CREATE TABLE project (id TEXT PRIMARY KEY, time_created NOT NULL, time_updated NOT NULL);
    CREATE TABLE session (id TEXT PRIMARY KEY, project_id REFERENCES project, share_url, time_updated);
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id REFERENCES session, time_created, data);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id REFERENCES message, session_id, data);";
const UPGRADE: &str = r#"
    CREATE TABLE session_v2 AS SELECT * FROM session;
    CREATE TABLE session_message (id, session_id, type, seq, data);
    INSERT INTO session_message VALUES ('m1', 'ses_1', 'user', 0, '{"text":"in 2.x"}');"#;

fn failure() -> Value {
    json!({"error": {"data": {"message": "refused", "responseHeaders": {"set-cookie": "hush"}}}})
}

fn database(home: &Path) -> Connection {
    let db = Connection::open(home.join(DATABASE)).unwrap();
    db.execute_batch(SCHEMA).unwrap();
    db
}

fn filled() -> (TempDir, Connection) {
    let home = TempDir::new().unwrap();
    let db = database(home.path());
    db.execute_batch("INSERT INTO project VALUES ('p', 1, 2); INSERT INTO session VALUES ('ses_1', 'p', 'hush', 9)")
        .unwrap();
    for (id, time, row) in [("m2", 1, message("user", 1, json!({}))), ("m1", 2, message("assistant", 2, failure()))] {
        db.execute("INSERT INTO message VALUES (?, 'ses_1', ?, ?)", params![id, time, row["data"].to_string()])
            .unwrap();
    }
    db.execute("INSERT INTO part VALUES ('p1', 'm2', 'ses_1', ?)", [text("in 1.x").to_string()]).unwrap();
    (home, db)
}

fn open(home: &Path, relative: &str) -> OpenStore {
    OpenStore::new(OPENCODE.store(relative).unwrap(), home.join(relative))
}

fn put_back(home: &Path, relative: &str, rows: &[u8]) -> PutBack {
    OPENCODE.store(relative).unwrap().put_back(&home.join(relative), "ses_1", rows).unwrap()
}

#[test]
fn of_two_copies_the_one_updated_last_is_read() {
    let (home, db) = filled();
    let first = || testing::read_stored(&OPENCODE, home.path(), DATABASE, "ses_1").said()[0].1.to_owned();
    assert_eq!(first(), "in 1.x");
    db.execute_batch(UPGRADE).unwrap();
    assert_eq!(first(), "in 2.x");
    db.execute_batch("UPDATE session SET time_updated = 10").unwrap();
    assert_eq!(first(), "in 1.x");
    let listed = open(home.path(), DATABASE).list().unwrap();
    assert_eq!(listed.iter().map(|listed| listed.time).collect::<Vec<_>>(), [Some(10)]);
}

#[test]
fn an_event_changes_the_stamp_and_the_use_of_the_project_changes_nothing() {
    let (home, db) = filled();
    db.execute_batch("CREATE TABLE event_sequence AS SELECT 'ses_1' aggregate_id, 1 seq").unwrap();
    let state = || (open(home.path(), DATABASE).list().unwrap(), open(home.path(), DATABASE).export("ses_1").unwrap());
    let before = state();
    db.execute_batch("UPDATE project SET time_updated = 50").unwrap();
    assert_eq!(state(), before);
    db.execute_batch("UPDATE event_sequence SET seq = 2").unwrap();
    assert_ne!(state().0, before.0);
    assert_eq!(open(home.path(), DATABASE).busy().unwrap(), ["ses_1"]);
}

#[test]
fn a_session_goes_back_into_a_database_whole_or_not_at_all() {
    let (home, db) = filled();
    db.execute_batch("ALTER TABLE session ADD only_here DEFAULT 1").unwrap();
    let rows = open(home.path(), DATABASE).export("ses_1").unwrap();
    assert!(!String::from_utf8_lossy(&rows).contains("hush"));
    assert_eq!(put_back(home.path(), DATABASE, &rows), PutBack::AlreadyThere);

    let other = TempDir::new().unwrap();
    assert_eq!(put_back(other.path(), DATABASE, &rows), PutBack::Impossible);
    assert!(!other.path().join(DATABASE).exists());
    let db = database(other.path());
    db.execute_batch("ALTER TABLE part RENAME TO away").unwrap();
    assert_eq!(put_back(other.path(), DATABASE, &rows), PutBack::Impossible);
    assert_eq!(open(other.path(), DATABASE).list().unwrap(), []);

    db.execute_batch("ALTER TABLE away RENAME TO part").unwrap();
    assert_eq!(put_back(other.path(), DATABASE, &rows), PutBack::Written);
    let read = testing::read_stored(&OPENCODE, other.path(), DATABASE, "ses_1");
    assert_eq!(read.said(), [(Kind::Prompt, "in 1.x"), (Kind::Notice, "refused")]);
    let data: String = db.query_row("SELECT data FROM message WHERE id = 'm1'", [], |row| row.get(0)).unwrap();
    assert!(data.contains(r#""responseHeaders":{}"#));
}

fn write(home: &Path, relative: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(home.join(relative).parent().unwrap()).unwrap();
    fs::write(home.join(relative), bytes).unwrap();
}

#[test]
fn the_tree_is_read_and_put_back_byte_for_byte() {
    let files: [(&str, &[u8]); 5] = [
        (SESSION_FILE, b"\xef\xbb\xbf{\r\n  \"title\": \"Old\",\r\n  \"time\": {\"updated\": 7}\r\n}\r\n"),
        ("storage/message/ses_1/msg_f.json", b"{\n  \"role\": \"user\",\n  \"time\": {\"created\": 1}\n}"),
        ("storage/part/msg_f/prt_1.json", b"{\n  \"type\": \"text\",\n  \"text\": \"cut \\ud83d\"\n}"),
        ("storage/message/ses_1/msg_0.json", br#"{"role": "assistant", "time": {"created": 2}}"#),
        ("storage/part/msg_0/prt_1.json", b"{\n  \"type\": \"text\",\n  \"text\": \"bad \xff\"\n}"),
    ];
    let (home, other) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    files.iter().for_each(|(path, bytes)| write(home.path(), path, bytes));
    let read = testing::read_stored(&OPENCODE, home.path(), SESSION_FILE, "ses_1");
    assert_eq!(read.said(), [(Kind::Title, "Old"), (Kind::Prompt, "cut \u{fffd}"), (Kind::Reply, "bad \u{fffd}")]);
    assert_eq!(open(home.path(), SESSION_FILE).list().unwrap()[0].time, Some(7));

    let rows = open(home.path(), SESSION_FILE).export("ses_1").unwrap();
    assert_eq!(put_back(other.path(), SESSION_FILE, &rows), PutBack::Written);
    files.iter().for_each(|(path, bytes)| assert_eq!(fs::read(other.path().join(path)).unwrap(), *bytes));
    write(other.path(), SESSION_FILE, "newer");
    assert_eq!(put_back(other.path(), SESSION_FILE, &rows), PutBack::AlreadyThere);
    assert_eq!(fs::read(other.path().join(SESSION_FILE)).unwrap(), b"newer");
}

#[test]
fn the_tree_gives_no_secrets_and_takes_no_other_paths() {
    let home = TempDir::new().unwrap();
    write(home.path(), SESSION_FILE, format!("{:#}", json!({"share": {"url": "hush"}})));
    write(home.path(), "storage/message/ses_1/msg_1.json", format!("{:#}", failure()));
    let rows = String::from_utf8(open(home.path(), SESSION_FILE).export("ses_1").unwrap()).unwrap();
    assert!(rows.contains("refused") && !rows.contains("hush"));

    let other = TempDir::new().unwrap();
    for path in ["message/../a.json", "../part/a.json", "project/a/b.json"] {
        let rows = rows.replace("message/ses_1/msg_1.json", path);
        assert_eq!(put_back(other.path(), SESSION_FILE, rows.as_bytes()), PutBack::Impossible);
    }
    assert_eq!(fs::read_dir(other.path()).unwrap().count(), 0);
}

#[test]
fn saved_output_is_read_by_its_name_alone_and_put_back_byte_for_byte() {
    let files: [(&str, &[u8]); 3] = [
        ("tool-output/tool_1", b"long \xff"),
        ("tool-output/tool_2", br#"{"responseHeaders":{"a":1}}"#),
        ("tool-output/tool_3", br#""responseHeaders":null"#),
    ];
    let paths = ["C:\\data\\tool_2", "tool_3", "/deleted", "../auth.json", "link", "..", ""];
    let state = json!({"metadata": {"outputPath": "/moved/tool-output/tool_1"}, "outputPaths": paths});
    let part = json!({"type": "tool", "state": state});
    let reply = json!({"content": [part]}).to_string();
    let (home, db) = filled();
    files.iter().for_each(|(path, bytes)| write(home.path(), path, bytes));
    write(home.path(), "auth.json", "hush");
    std::os::unix::fs::symlink("../auth.json", home.path().join("tool-output/link")).unwrap();
    let check = |store| {
        let read = testing::read_stored(&OPENCODE, home.path(), store, "ses_1");
        let results = read.said().into_iter().filter(|(kind, _)| *kind == Kind::ToolResult).map(|(_, text)| text);
        assert_eq!(Vec::from_iter(results), files.map(|(_, bytes)| String::from_utf8_lossy(bytes)));
        let rows = open(home.path(), store).export("ses_1").unwrap();
        assert!(!String::from_utf8_lossy(&rows).contains("hush"));
        files.iter().for_each(|(path, _)| fs::remove_file(home.path().join(path)).unwrap());
        assert_eq!(put_back(home.path(), store, &rows), PutBack::Written);
        files.iter().for_each(|(path, bytes)| assert_eq!(fs::read(home.path().join(path)).unwrap(), *bytes));
        assert_eq!(put_back(home.path(), store, &rows), PutBack::AlreadyThere);
    };
    db.execute("INSERT INTO part VALUES ('p2', 'm2', 'ses_1', ?)", [part.to_string()]).unwrap();
    check(DATABASE);
    db.execute_batch(UPGRADE).unwrap();
    db.execute("INSERT INTO session_message VALUES ('m2', 'ses_1', 'assistant', 1, ?)", [reply]).unwrap();
    check(DATABASE);
    write(home.path(), SESSION_FILE, "{}");
    write(home.path(), "storage/message/ses_1/msg_1.json", r#"{"role": "assistant"}"#);
    write(home.path(), "storage/part/msg_1/prt_1.json", format!("{part:#}"));
    check(SESSION_FILE);
}
