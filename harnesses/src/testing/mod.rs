//! Reads made-up records as an import would, for the parsers' tests.

mod mutation;

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::{
    Fact, Harness, Kind, Layout, LineCount, Message, OpenStore, RowsPath, SessionName, Tokens, messages_in,
    read_record, records_in,
};

#[derive(Default)]
pub struct Read {
    pub messages: Vec<(Option<SessionName>, Message<'static>)>,
    pub usage: Vec<(crate::Key, String, Tokens)>,
    pub facts: Vec<Fact>,
}

pub fn read(harness: &dyn Harness, relative: &str, lines: &[Value]) -> Read {
    read_file(harness, relative, &lines.iter().map(|line| format!("{line}\n")).collect::<String>())
}

/// Exports a conversation from the store at `relative` under `home`, and reads its rows.
pub fn read_stored(harness: &dyn Harness, home: &Path, relative: &str, id: &str) -> Read {
    let mut store = OpenStore::new(harness.store(relative).unwrap(), home.join(relative));
    assert!(store.list().unwrap().iter().any(|listed| listed.id == id));
    let rows = String::from_utf8(store.export(id).unwrap()).unwrap();
    read_file(harness, &RowsPath { store: relative, id: id.into() }.to_string(), &rows)
}

/// Saves and restores the parser between records, and checks that each message also decodes from its record alone.
/// Damaged copies of the file must pass that check too.
pub fn read_file(harness: &dyn Harness, relative: &str, text: &str) -> Read {
    mutation::check(harness, relative, text);
    let (mut all, mut places) = (Read::default(), HashMap::new());
    let mut parser = harness.parser(relative, None).unwrap();
    let layout = harness.describe(relative).unwrap().layout;
    let records: Vec<_> = match layout {
        Layout::Whole => records_in(&mut *parser, text.as_bytes()).unwrap().into_iter().map(|at| &text[at]).collect(),
        _ => text.lines().collect(),
    };
    for raw in records {
        let damage = read_record(&mut *parser, raw.as_bytes(), &mut |record| {
            assert_eq!(record.unknown, None);
            for (part, message) in record.messages.into_iter().enumerate() {
                let alone = messages_in(&mut *harness.parser(relative, None).unwrap(), raw.as_bytes());
                assert_eq!(alone[part].text, message.text);
                let place = *places.entry((record.session.clone(), message.key)).or_insert(all.messages.len());
                if place == all.messages.len() {
                    all.messages.push((record.session.clone(), message.into_owned()));
                } else if message.revises {
                    all.messages[place].1 = message.into_owned();
                }
            }
            all.usage.extend(record.usage.into_iter().map(|usage| (usage.key, usage.model.into_owned(), usage.tokens)));
            all.facts.extend(
                record.facts.into_iter().filter(|fact| !matches!(fact, Fact::Landmark(_) | Fact::OwnLandmark(_))),
            );
        });
        assert_eq!(damage, None);
        if layout == Layout::Lines {
            parser = harness.parser(relative, Some(&parser.state())).unwrap();
        }
    }
    all
}

impl Read {
    pub fn said(&self) -> Vec<(Kind, &str)> {
        self.messages.iter().map(|(_, message)| (message.kind, &*message.text)).collect()
    }

    /// Added and removed, for each message that changed any.
    pub fn edits(&self) -> Vec<(u32, u32)> {
        let lines =
            self.messages.iter().map(|(_, message)| message.lines).filter(|lines| *lines != LineCount::default());
        lines.map(|lines| (lines.added, lines.removed)).collect()
    }
}
