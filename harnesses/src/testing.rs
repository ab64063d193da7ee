//! Reads hand-written lines as an import would, for the parsers' tests.

use std::collections::HashSet;

use serde_json::Value;

use crate::{Fact, Harness, Kind, LineCount, Message, SessionName, Tokens, message_at, read_record};

#[derive(Default)]
pub struct Read {
    pub messages: Vec<(Option<SessionName>, Message<'static>)>,
    pub usage: Vec<(crate::Key, String, Tokens)>,
    pub facts: Vec<Fact>,
}

/// Saves and restores the parser between lines, and checks that each message also decodes from its line alone.
pub fn read(harness: &dyn Harness, relative: &str, lines: &[Value]) -> Read {
    let (mut all, mut state, mut keys) = (Read::default(), None, HashSet::new());
    for line in lines.iter().map(Value::to_string) {
        let mut parser = harness.parser(relative, state.as_deref()).unwrap();
        let damage = read_record(&mut *parser, line.as_bytes(), &mut |record| {
            assert_eq!(record.unknown, None);
            for (part, message) in record.messages.into_iter().enumerate() {
                let alone = message_at(&mut *harness.parser(relative, None).unwrap(), line.as_bytes(), part);
                assert_eq!(alone.unwrap().text, message.text);
                if keys.insert(message.key) {
                    all.messages.push((record.session.clone(), message.into_owned()));
                }
            }
            all.usage.extend(record.usage.into_iter().map(|usage| (usage.key, usage.model.into_owned(), usage.tokens)));
            all.facts.extend(record.facts.into_iter().filter(|fact| !matches!(fact, Fact::Landmark(_))));
        });
        assert_eq!(damage, None);
        state = Some(parser.state());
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
