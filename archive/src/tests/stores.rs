//! Databases, and files that their agent writes anew at every step.

use std::collections::BTreeMap;

use hansard_tests::samples::{self, Chat, Sample};
use rusqlite::Connection;

use super::*;
use crate::Exclusions;

const CHANGE_ALL: &str = "UPDATE part SET data = replace(data, ?, ?)";

fn sample(source: &str, form: &str) -> &'static Sample {
    samples::all().into_iter().find(|sample| sample.source == source && sample.form == form).unwrap()
}

fn opencode(scratch: &Scratch, chat: &Chat) -> PathBuf {
    (sample("opencode", "1.x").write)(&scratch.home(), chat)
}

fn files_beside(database: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(database.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

#[test]
fn commits_in_the_log_are_read_and_a_writer_is_neither_held_up_nor_waited_for() {
    let mut scratch = Scratch::new();
    let path = opencode(&scratch, &Chat::new(1, 1));
    scratch.import();
    let agent = Connection::open(&path).unwrap();
    agent.busy_timeout(std::time::Duration::ZERO).unwrap();
    agent.execute(CHANGE_ALL, ["said1x0", "committed"]).unwrap();
    agent.execute_batch("BEGIN EXCLUSIVE").unwrap();
    agent.execute(CHANGE_ALL, ["asked1x0", "uncommitted"]).unwrap();
    scratch.import();
    assert_eq!(["committed", "uncommitted", "said1x0"].map(|word| scratch.find(word).len()), [1, 0, 0]);
    agent.execute_batch("COMMIT").unwrap();

    // As an agent that was killed leaves it, or a copy of its folder: a log with no shared memory.
    let mut copy = Scratch::new();
    let mut before = files_beside(&path);
    before.retain(|path, _| !path.to_string_lossy().ends_with("-shm"));
    let moved = |path: &PathBuf| copy.home().join(path.strip_prefix(scratch.home()).unwrap());
    let (before, path): (BTreeMap<_, _>, _) =
        (before.iter().map(|(path, bytes)| (moved(path), bytes.clone())).collect(), moved(&path));
    before.iter().for_each(|(path, bytes)| write(path, bytes));
    copy.import();
    assert_eq!(copy.find("uncommitted").len(), 1);
    assert!(files_beside(&path) == before);
}

#[test]
fn only_a_changed_conversation_is_read_and_routine_passes_find_one_whose_stamp_did_not_move() {
    let (mut scratch, mut path) = (Scratch::new(), PathBuf::new());
    let long = |number| {
        let mut chat = Chat::new(number, 25);
        chat.turns[0].output = "x ".repeat(200_000);
        chat
    };
    (1..=30).for_each(|number| path = opencode(&scratch, &long(number)));
    let all = scratch.import().work;
    let mut chat = long(7);
    chat.add_turn();
    opencode(&scratch, &chat);
    let one = scratch.import().work;
    assert_eq!((all.files, one.files, scratch.find("said7x25").len()), (30, 1, 1));
    assert!(one.bytes_read < all.bytes_read / 10);

    Connection::open(&path).unwrap().execute(CHANGE_ALL, ["said3x1\"", "quietly\""]).unwrap();
    let (homes, routine) = (scratch.homes(), Selection::Window { days: 30, honour_backoff: true });
    let plan = scratch.writer().plan(&homes, &routine, &Exclusions::default(), &Unattended).unwrap();
    assert_eq!(scratch.writer().import(plan, Options::default(), &Unattended).unwrap().work.files, 1);
    scratch.catch_up();
    assert_eq!(scratch.find("quietly").len(), 1);
}

#[test]
fn the_best_file_tells_a_conversation_in_either_order_of_import() {
    let chat = Chat::new(1, 2);
    let [first, second] = [["transcript", "editor"], ["editor", "transcript"]].map(|forms| {
        let mut scratch = Scratch::new();
        for form in forms {
            (sample("cursor", form).write)(&scratch.home(), &chat);
            scratch.import();
        }
        let (session, messages) = scratch.contents().sessions.remove(0);
        assert_eq!((session.user_messages, session.lines_added, session.tokens), (2, Some(4), None));
        assert_eq!(scratch.find("printed1x1").len(), 1);
        (messages, scratch.contents().stats)
    });
    assert_eq!(first, second);
    assert_eq!((first.1.totals.sessions, first.1.totals.tokens), (1, None));
}

#[test]
fn a_rewrite_at_every_step_costs_little_and_every_version_comes_back_exactly() {
    for sample in [sample("cline", "session of the CLI"), sample("opencode", "2.x"), sample("cursor", "editor")] {
        let (mut scratch, mut chat, mut versions) = (Scratch::new(), Chat::new(1, 0), Vec::new());
        for step in 0..60 {
            if step % 2 == 0 {
                chat.add_turn();
            }
            // A reply is streamed in two steps.
            chat.turns.last_mut().unwrap().reply += &prose(step, 400);
            versions.push(fs::read((sample.write)(&scratch.home(), &chat)).unwrap());
            scratch.import();
        }
        let mut at_once = Scratch::new();
        (sample.write)(&at_once.home(), &chat);
        at_once.import();
        let (stored, least) = (scratch.stored_bytes(), at_once.stored_bytes());
        assert!(stored < least * 3 / 2, "{}: {stored} bytes against {least}", sample.source);

        let contents = scratch.contents();
        assert_eq!(contents.stats, at_once.contents().stats);
        assert_eq!(contents.sessions[0].1, at_once.contents().sessions[0].1);
        scratch.rebuild();
        assert_eq!(scratch.contents(), contents);
        assert!(scratch.archive().verify(&Unattended).unwrap().is_sound());
        for number in [1, 2, 31, 60].into_iter().filter(|_| sample.source == "cline") {
            let to = TempDir::new().unwrap();
            let files = scratch
                .archive()
                .restore(&scratch.session(&contents.sessions[0].0.id), Some(number), Some(to.path()))
                .unwrap();
            let file = files.iter().find(|file| file.path.to_string_lossy().ends_with(".messages.json")).unwrap();
            assert!(fs::read(&file.path).unwrap() == versions[number as usize - 1], "version {number}");
        }
    }
}

#[test]
fn sessions_with_the_same_prompts_at_the_same_times_are_forks_only_if_they_began_later() {
    let (mut scratch, chat) = (Scratch::new(), Chat::new(3, 2));
    opencode(&scratch, &chat);
    for (number, ids) in [(1, 100), (5, 200)] {
        let mut twin = Chat { number, ..chat.clone() };
        twin.turns.iter_mut().for_each(|turn| turn.number += ids);
        opencode(&scratch, &twin);
    }
    scratch.import();
    let mut prompts: Vec<_> =
        scratch.contents().sessions.into_iter().map(|(one, _)| (one.native_id, one.user_messages)).collect();
    prompts.sort();
    assert_eq!(prompts.into_iter().map(|(_, count)| count).collect::<Vec<_>>(), [2, 2, 0]);
}

#[test]
fn a_database_without_a_log_is_read_between_transactions_and_never_locked() {
    let mut scratch = Scratch::new();
    let agent = Connection::open(opencode(&scratch, &Chat::new(1, 1))).unwrap();
    agent.execute_batch("PRAGMA journal_mode = PERSIST; PRAGMA cache_size = 1; BEGIN").unwrap();
    agent.execute(CHANGE_ALL, ["said1x0", &"spilled ".repeat(50_000)]).unwrap();
    assert!(scratch.import().failures[0].error.contains("transaction"));
    agent.execute_batch("ROLLBACK; BEGIN EXCLUSIVE").unwrap();
    scratch.import();
    assert_eq!(["said1x0", "spilled"].map(|word| scratch.find(word).len()), [1, 0]);
}

#[test]
fn bubbles_that_have_lost_their_conversations_row_are_archived_from_a_large_database_too() {
    let mut scratch = Scratch::new();
    let write = |scratch: &Scratch, number| {
        let db = Connection::open((sample("cursor", "editor").write)(&scratch.home(), &Chat::new(number, 1))).unwrap();
        db.execute("DELETE FROM cursorDiskKV WHERE key LIKE 'composerData:%'", []).unwrap();
        db.execute_batch("CREATE TABLE IF NOT EXISTS bulk AS SELECT zeroblob(9000000)").unwrap();
    };
    for number in [1, 2] {
        write(&scratch, number);
        scratch.import();
        assert_eq!(scratch.find(&format!("said{number}x0")).len(), 1);
    }
}
