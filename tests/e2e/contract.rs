//! What must hold for every source, in each form that it writes. `HANSARD_TEST_SOURCE` picks one source.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use hansard_tests::samples::{self, CWD, Chat, SECRET, Sample, TOKENS};
use hansard_tests::{Sandbox, Tokens, files_under};
use serde::Deserialize;

/// A row of `sessions list --json`, with the figures that can be unknown.
#[derive(Clone, Debug, Deserialize, PartialEq)]
struct Listed {
    id: String,
    source: String,
    cwd: Option<String>,
    user_messages: u64,
    tool_calls: Option<u64>,
    lines_added: Option<u64>,
    lines_removed: Option<u64>,
    tokens: Option<Tokens>,
}

/// The sources and forms that write each reply as a line of its own, once it is complete.
const APPEND_ONLY: [(&str, &str); 10] = [
    ("claude", "transcript"),
    ("codex-cli", "rollout"),
    ("copilot", "flat"),
    ("copilot", "folder"),
    ("droid", "transcript"),
    ("grok", "history"),
    ("kimi", "cli"),
    ("kimi", "code"),
    ("pi", "session"),
    ("qwen", "transcript"),
];

struct Trial {
    sample: &'static Sample,
    sandbox: Sandbox,
}

fn for_each_form(check: impl Fn(&Trial)) {
    let chosen = env::var("HANSARD_TEST_SOURCE").ok();
    for sample in samples::all() {
        if chosen.as_ref().is_none_or(|source| source == sample.source) {
            println!("checking {} ({})", sample.source, sample.form);
            let sandbox = Sandbox::new();
            sandbox.run(&["config", "set", "imports.extraHomes", "aider=~/project"]).success();
            check(&Trial { sample, sandbox });
        }
    }
}

impl Trial {
    fn write(&self, chat: &Chat) -> PathBuf {
        (self.sample.write)(self.sandbox.home(), chat)
    }

    fn import(&self, chat: &Chat) -> PathBuf {
        let file = self.write(chat);
        self.sandbox.import();
        file
    }

    fn listed(&self) -> Vec<Listed> {
        self.sandbox.run(&["sessions", "list", "--all", "--json"]).json()
    }

    /// Our id of the one session that has a word.
    #[track_caller]
    fn holder(&self, word: &str) -> String {
        let mut hits = self.sandbox.search(word).hits;
        assert_eq!(hits.len(), 1, "one session should have {word}");
        hits.remove(0).id
    }

    /// Checks the figures of a conversation, and that it shows each of its words once and in order.
    #[track_caller]
    fn assert_holds(&self, chat: &Chat) {
        let (records, turns, number) = (self.sample.records, chat.turns.len() as u64, chat.number);
        let id = self.holder(&format!("said{number}x{}", turns - 1));
        let session = self.listed().into_iter().find(|session| session.id == id).expect("what is found is listed");
        let mut tokens = Tokens::default();
        chat.turns.iter().for_each(|_| tokens += TOKENS);
        let expected = Listed {
            id: id.clone(),
            source: self.sample.source.to_owned(),
            cwd: if records.cwd { Some(CWD.to_owned()) } else { session.cwd.clone() },
            user_messages: turns,
            tool_calls: records.tool_calls.then_some(2 * turns),
            lines_added: records.lines.then_some(2 * turns),
            lines_removed: records.lines.then_some(turns),
            tokens: records.tokens.then_some(tokens),
        };
        assert_eq!(session, expected);
        let json: serde_json::Value = self.sandbox.run(&["export", &id, "--format", "json"]).json();
        let messages = json["messages"].as_array().expect("an export has messages");
        let said: Vec<_> =
            (messages.iter().filter(|message| message["kind"] == "prompt" || message["kind"] == "reply"))
                .filter_map(|message| message["text"].as_str().map(str::trim))
                .filter(|text| text.contains("asked") || text.contains("said"))
                .collect();
        assert_eq!(said, chat.turns.iter().flat_map(|turn| [&turn.prompt, &turn.reply]).collect::<Vec<_>>());
        for (start, is_recorded) in [("ran", records.tool_calls), ("printed", records.tool_output)] {
            if is_recorded {
                assert_eq!(self.holder(&format!("{start}{number}x0")), id);
            }
        }
    }
}

#[test]
fn every_local_source_has_a_sample() {
    let sources: Vec<serde_json::Value> = Sandbox::new().run(&["sources", "--json"]).json();
    let local = sources.iter().filter(|source| source["cloud"] == false).filter_map(|source| source["source"].as_str());
    assert_eq!(local.collect::<BTreeSet<_>>(), samples::all().iter().map(|sample| sample.source).collect());
}

#[test]
fn an_edit_is_blamed_on_its_session_and_counted_for_its_tool() {
    for_each_form(|trial| {
        let (sandbox, records) = (&trial.sandbox, trial.sample.records);
        trial.import(&Chat::new(1, 2));
        let blames = ["notes.txt", "a.txt", "app.txt"]
            .map(|file| sandbox.run(&["blame", file, "--json"]).json::<Vec<serde_json::Value>>())
            .concat();
        let found: Vec<_> =
            blames.iter().map(|blame| (blame["edits"].as_u64(), blame["lines_added"].as_u64())).collect();
        let expected = Vec::from_iter(records.tool_calls.then_some((Some(2), records.lines.then_some(4))));
        assert_eq!(found, expected);
        let stats: serde_json::Value = sandbox.run(&["stats", "--by", "tool", "--json"]).json();
        assert!(stats["groups"].as_array().unwrap().iter().all(|tool| tool["name"] != "unknown"), "{stats}");
    });
}

#[test]
fn a_conversation_is_exact_as_it_grows_and_after_a_rebuild_without_its_source() {
    for_each_form(|trial| {
        let (sandbox, mut chat, other) = (&trial.sandbox, Chat::new(1, 2), Chat::new(2, 1));
        trial.write(&other);
        trial.write(&chat);
        let before = files_under(sandbox.home());
        sandbox.import();
        assert!(before == files_under(sandbox.home()), "an import must leave the agent's files as they are");
        trial.assert_holds(&chat);
        assert_eq!(
            sandbox.run(&["status", "--problems", "--json"]).json::<serde_json::Value>()["problems"],
            serde_json::json!([])
        );

        let originals = files_under(&sandbox.hansard_home().join("archive/originals"));
        assert!(sandbox.run(&["import", "--since", "all"]).success().starts_with("Nothing new"));
        assert!(originals == files_under(&sandbox.hansard_home().join("archive/originals")));

        chat.add_turn();
        trial.import(&chat);
        trial.assert_holds(&chat);
        trial.assert_holds(&other);
        assert_eq!(sandbox.places_that_hold(SECRET), Vec::<PathBuf>::new());

        let listed = trial.listed();
        assert_eq!(listed.len(), 2);
        fs::remove_dir_all(sandbox.home()).and_then(|()| fs::create_dir(sandbox.home())).unwrap();
        sandbox.run(&["rebuild"]).success();
        assert_eq!(trial.listed(), listed);
        trial.assert_holds(&chat);
        sandbox.run(&["verify"]).success();
        sandbox.run(&["restore", "--all"]).success();
    });
}

#[test]
fn files_read_the_same_with_a_byte_order_mark_other_line_ends_and_blank_lines() {
    for_each_form(|trial| {
        let chat = Chat::new(1, 2);
        trial.write(&chat);
        for (path, bytes) in files_under(trial.sandbox.home()) {
            let Some(text) = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else { continue };
            let line_end = if text.starts_with(['{', '[']) { "\r\n\r\n" } else { "\r\n" };
            fs::write(path, format!("\u{feff}{}\r\n", text.replace('\n', line_end))).unwrap();
        }
        trial.sandbox.import();
        trial.assert_holds(&chat);
    });
}

#[test]
fn a_rewrite_that_drops_or_changes_turns_loses_none() {
    for_each_form(|trial| {
        let mut chat = Chat::new(1, 3);
        trial.import(&chat);
        trial.import(&Chat::new(1, 1));
        assert_eq!(trial.listed().iter().map(|session| session.user_messages).collect::<Vec<_>>(), [3]);
        let id = trial.holder("said1x2");
        let shown = trial.sandbox.run(&["show", &id]).success();
        assert!([0, 1, 2].map(|turn| shown.find(&format!("said1x{turn}")).unwrap()).is_sorted(), "{shown}");
        trial.import(&chat);
        trial.assert_holds(&chat);

        chat.turns[2].reply = "On second thought: amended".to_owned();
        trial.import(&chat);
        assert_eq!(trial.holder("amended"), id);
        assert_eq!(trial.listed()[0].user_messages, 3);
    });
}

#[test]
fn a_reply_that_is_saved_while_it_grows_shows_once_with_its_final_text() {
    for_each_form(|trial| {
        if APPEND_ONLY.contains(&(trial.sample.source, trial.sample.form)) {
            return;
        }
        let mut chat = Chat::new(1, 2);
        chat.turns[1].reply = "I said".to_owned();
        trial.import(&chat);
        for piece in [" so: said1x1 is how it be", "gins, and this", " is how it ends."] {
            chat.turns[1].reply += piece;
            trial.import(&chat);
        }
        trial.assert_holds(&chat);
        trial.sandbox.run(&["rebuild"]).success();
        trial.assert_holds(&chat);
    });
}

#[test]
fn output_that_opencode_saved_apart_outlives_its_file() {
    for_each_form(|trial| {
        if !["opencode", "kilo"].contains(&trial.sample.source) {
            return;
        }
        let (sandbox, mut chat) = (&trial.sandbox, Chat::new(1, 1));
        let file = samples::opencode::saved_output(sandbox.home(), trial.sample.source, &chat.turns[0]);
        samples::put(file.clone(), "all of it: overflowing");
        trial.import(&chat);
        fs::remove_file(&file).unwrap();
        for _ in 0..2 {
            chat.add_turn();
            trial.import(&chat);
        }
        let id = trial.holder("asked1x0");
        assert_eq!(trial.holder("overflowing"), id);
        sandbox.run(&["rebuild"]).success();
        assert_eq!(trial.holder("overflowing"), id);
        trial.assert_holds(&chat);
        sandbox.run(&["restore", &id, "--version", "1"]).success();
        assert_eq!(fs::read_to_string(file).unwrap(), "all of it: overflowing");
    });
}

#[test]
fn an_empty_or_cut_file_costs_nothing_that_was_archived() {
    for_each_form(|trial| {
        let (sandbox, mut chat) = (&trial.sandbox, Chat::new(1, 0));
        trial.import(&chat);
        assert!(trial.listed().iter().all(|session| session.user_messages == 0));
        (0..2).for_each(|_| chat.add_turn());
        let file = trial.import(&chat);
        let whole = fs::read(&file).unwrap();
        for length in [whole.len() * 2 / 3, 7, 0] {
            fs::write(&file, &whole[..length]).unwrap();
            // A database that is cut short cannot be read, and that is reported.
            let status = sandbox.hansard(&["import", "--since", "all"]).output().unwrap().status;
            assert!(matches!(status.code(), Some(0 | 3)), "{status} with {length} bytes");
            assert_eq!(trial.listed().len(), 1);
            assert_eq!(trial.holder("said1x1"), trial.holder("asked1x0"));
        }
        fs::write(&file, whole).unwrap();
        chat.add_turn();
        trial.import(&chat);
        trial.assert_holds(&chat);
    });
}

#[test]
fn a_forgotten_conversation_leaves_no_trace_and_stays_away() {
    for_each_form(|trial| {
        let (sandbox, mut chat, other) = (&trial.sandbox, Chat::new(1, 1), Chat::new(2, 1));
        trial.write(&other);
        for _ in 0..3 {
            trial.import(&chat);
            chat.add_turn();
        }
        sandbox.run(&["forget", &trial.holder("asked1x0"), "--yes"]).success();
        trial.import(&chat);
        for word in ["asked1x", "ran1x", "printed1x", "said1x"] {
            assert_eq!(sandbox.places_that_hold(word), Vec::<PathBuf>::new(), "{word}");
        }
        assert_eq!(trial.listed().len(), 1);
        trial.assert_holds(&other);
        sandbox.run(&["verify"]).success();
    });
}

#[test]
fn an_excluded_folder_is_never_stored() {
    for_each_form(|trial| {
        let (sandbox, mut chat, other) = (&trial.sandbox, Chat::new(1, 1), Chat::new(2, 1));
        if !trial.sample.records.cwd {
            return;
        }
        chat.cwd = "/work/private/app".to_owned();
        sandbox.run(&["exclude", "add", "/work/private"]).success();
        trial.write(&other);
        for _ in 0..2 {
            trial.import(&chat);
            chat.add_turn();
        }
        assert_eq!(sandbox.places_that_hold("asked1x"), Vec::<PathBuf>::new());
        trial.assert_holds(&other);
    });
}
