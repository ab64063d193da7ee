use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::document::Document;
use super::{Error, Found, Launch, Made, Servers};

const JSON: &[&str] = &[
    "",
    "\n",
    "// nothing yet\n",
    "{}",
    "{ }\n",
    "{\n}\n",
    "{\"mcpServers\":{}}",
    "{\"a\":1,\"mcpServers\":{\"b\":{\"command\":\"b\"}},\"c\":[1.50,1e3]}",
    "{\n  \"theme\": \"d\\u00e9j\u{e0}\",\n  \"mcpServers\": {}\n}\n",
    "{\n  \"mcpServers\": {\n    // none, yet\n  }\n}\n",
    "// top\n{\n  \"$schema\": \"x\", // why, }\n  \"mcpServers\": {\n    \"b\": { \"command\": \"b\" } /* , */ ,\n  },\n}\n",
    "{\n  \"mcpServers\": {\n    \"b\": {\n      \"args\": []\n    } // last\n\n  }\n  // end\n}\n",
    "{\n  \"projects\": { \"/a\": { \"mcpServers\": { \"hansard\": {} } } } }\n",
];

const TOML: &[&str] = &[
    "",
    "\n",
    "# nothing yet\n",
    "model = 'x' # why\n\n[tui]\n  a.b = 1\n  c = 2\n  a.d = 3\n\n\n",
    "[mcp_servers]\n",
    "[mcp_servers.b]\ncommand = \"b\"\n\n[mcp_servers.b.env]\nK = \"\"\"\n[mcp_servers.hansard]\n\"\"\"\n[[x]]\nat = 2026-01-01\n# end\n",
    "mcp_servers.b.command = \"b\"\n[z]\n",
    "mcp_servers = {}\n",
    "mcp_servers = { b = { command = \"b\" } } # inline\n",
    "mcp_servers = { b.command = \"b\" }\n",
];

const YAML: &[&str] = &[
    "",
    "# nothing yet\n",
    "---\nMODEL: x\n",
    "extensions:\nMODEL: x\n",
    "MODEL: x # why\nextensions:\n",
    "extensions: {}\n",
    "{}\n",
    "extensions:\n  b:\n    args:\n    - one\n    - k: two\n\n# the model\nMODEL: 'x'\n",
    "extensions:\n  b:\n    description: |\n      two\n      lines\n  c:\n    envs: {}\n    note:\nMODEL: x\n",
    "base: &base\n  enabled: true\nextensions:\n  b: *base\n  c:\n    description: long\n      and folded\n",
];

const SAMPLES: [(&str, &[&str]); 3] = [("claude", JSON), ("codex", TOML), ("goose", YAML)];

fn servers(source: &str) -> Servers {
    crate::named(source).unwrap().mcp_servers().unwrap()
}

fn launch(program: &str, home: Option<&str>) -> Launch {
    Launch { program: program.to_owned(), environment: [("HANSARD_HOME".to_owned(), home.map(str::to_owned))].into() }
}

/// As different editors would save it.
fn spellings(text: &str) -> Vec<String> {
    let ends = [text.to_owned(), text.trim_end().to_owned(), text.replace("  ", "    ")];
    let lines = ends.into_iter().flat_map(|text| [text.replace('\n', "\r\n"), text]);
    lines.flat_map(|text| [format!("\u{feff}{text}"), text]).collect()
}

/// Adds, moves and removes the entry, and gives the text after each step.
fn round_trip(servers: &Servers, text: &str) -> Result<[String; 3], Error> {
    let program = "/opt/it's \"\u{e9}\" #1: \\/hansard";
    let mut document = Document::parse(servers.syntax, text)?;
    if servers.find(&document, &[])? != Found::Nothing {
        return Err(Error::Taken);
    }
    let made = servers.add(&mut document, &launch("/bin/hansard", None))?;
    let added = document.text();
    servers.update(&mut document, &launch(program, Some("/a")))?;
    servers.update(&mut document, &launch(program, Some("/b")))?;
    assert_eq!(servers.find(&document, &[])?, Found::Ours { program: program.to_owned(), is_off: false });
    let updated = document.text();
    servers.remove(&mut document, made)?;
    Ok([added, updated, document.text()])
}

#[test]
fn uninstalling_gives_back_the_bytes_however_the_file_is_written() {
    for (source, samples) in SAMPLES {
        for text in samples.iter().flat_map(|sample| spellings(sample)) {
            let [added, updated, removed] =
                round_trip(&servers(source), &text).unwrap_or_else(|error| panic!("{text:?} {error}"));
            assert_eq!(removed, text, "after {updated:?}");
            let mut rest = added.chars();
            assert!(text.chars().all(|old| rest.any(|new| new == old)), "{added:?} lacks some of {text:?}");
            if text.contains("\r\n") {
                assert!(!updated.replace("\r\n", "").contains('\n'), "{updated:?}");
            }
        }
    }
}

#[test]
fn a_mangled_file_is_refused_or_given_back_as_it_was() {
    const PIECES: [&str; 14] = ["", "", " ", "\n", "\t", ",", "\"", "{", "}", "#", "//", ":", "\u{e9}", "\r\n"];
    let (mut kept, mut refused) = (0, 0);
    for seed in 0..6000_u64 {
        let mut state = seed;
        let mut below = |bound: usize| {
            state = xxh3_64(&state.to_le_bytes());
            state as usize % bound
        };
        let (source, samples) = SAMPLES[below(SAMPLES.len())];
        let mut text = samples[below(samples.len())].to_owned();
        for _ in 0..=below(2) {
            let start = text.floor_char_boundary(below(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + below(3)), PIECES[below(PIECES.len())]);
        }
        match round_trip(&servers(source), &text) {
            Ok([_, updated, removed]) => {
                assert_eq!(removed, text, "seed {seed}, after {updated:?}");
                kept += 1;
            }
            Err(_) => refused += 1,
        }
    }
    assert!(kept > 1000 && refused > 1000, "{kept} kept, {refused} refused");
}

#[test]
fn an_entry_that_others_wrote_is_updated_and_removed_where_it_is() {
    let cases = [
        (
            "codex",
            "[mcp_servers.hansard]\ncommand = '/old/hansard' # mine\nargs = [\n  'mcp',\n]\nenabled = false\n\n[a]\n\n[mcp_servers.hansard.env]\nK = 'v'\n",
            "\n[a]\n",
        ),
        (
            "codex",
            "[mcp_servers]\nhansard.command = '/old/hansard'\nb.command = 'b'\nhansard.args = ['mcp']\nhansard.enabled = false\n",
            "[mcp_servers]\nb.command = 'b'\n",
        ),
        (
            "opencode",
            r#"{"mcp":{"servers":{"hansard":{"command":["/old/hansard","mcp"],"disabled":true},"b":{}}}}"#,
            r#"{"mcp":{"servers":{"b":{}}}}"#,
        ),
        (
            "cline",
            "{\"mcpServers\":{ // all\n\"hansard\":{\"transport\":{\"command\":\"/old/hansard\",\"args\":[\"mcp\"]},\"disabled\":true}}}",
            "{\"mcpServers\":{ // all\n}}",
        ),
        (
            "goose",
            "extensions:\n  hansard:\n    enabled: false\n    cmd: /old/hansard\n    envs: {}\n    args:\n    - mcp\n  # next\n  b:\n    cmd: b\n",
            "extensions:\n  # next\n  b:\n    cmd: b\n",
        ),
    ];
    for (source, text, rest) in cases {
        let servers = servers(source);
        let mut document = Document::parse(servers.syntax, text).unwrap();
        servers.update(&mut document, &launch("/new/hansard", Some("/data"))).unwrap();
        let expected = Found::Ours { program: "/new/hansard".to_owned(), is_off: true };
        assert_eq!(servers.find(&document, &[]).unwrap(), expected, "{source}");
        assert!(document.text().contains("\"/data\""), "{}", document.text());
        servers.remove(&mut document, Made::default()).unwrap();
        assert_eq!(document.text(), rest);
    }
}

#[test]
fn a_table_that_was_made_stays_once_the_user_has_written_in_it() {
    let servers = servers("claude");
    let mut document = Document::parse(servers.syntax, "").unwrap();
    let made = servers.add(&mut document, &launch("/bin/hansard", None)).unwrap();
    document.set(&["mcpServers", "b"], &json!({ "command": "b" })).unwrap();
    servers.remove(&mut document, made).unwrap();
    assert_eq!(document.text(), "{\n  \"mcpServers\": {\n    \"b\": {\n      \"command\": \"b\"\n    }\n  }\n}\n");
}

#[test]
fn opencode_gets_the_entry_beside_its_other_servers() {
    let servers = servers("opencode");
    let mut document = Document::parse(servers.syntax, r#"{"mcp":{"servers":{}}}"#).unwrap();
    servers.add(&mut document, &launch("/bin/hansard", None)).unwrap();
    let entry = json!({ "type": "local", "command": ["/bin/hansard", "mcp"] });
    assert_eq!(document.get(&["mcp"]), Some(json!({ "servers": { "hansard": entry } })));
}
