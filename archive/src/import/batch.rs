//! Parsed records, held until a thread takes the catalogue's lock to enter them all at once.

use std::borrow::Cow;
use std::collections::HashMap;

use hansard_harnesses::{Fact, FileInfo, Key, Kind, Record, SessionName};

use super::shared::Shared;
use crate::catalogue::calls::ToolUse;
use crate::catalogue::ledger::{RequestRow, one_line};
use crate::catalogue::messages::{MessageRow, Place};
use crate::catalogue::periods::size_of_prompt;
use crate::catalogue::versions::VersionRow;
use crate::catalogue::{SessionId, problems};
use crate::index::Document;
use crate::{Result, echo, mask, runs};

#[derive(Default)]
struct OfSession {
    opened_at: Option<i64>,
    continues: Option<String>,
    facts: Vec<(Option<i64>, Fact)>,
    /// Each with its masked text.
    messages: Vec<(MessageRow, String, Option<ToolUse>)>,
    requests: Vec<RequestRow>,
}

#[derive(Default)]
pub struct Batch {
    /// `None` is the file's own session.
    sessions: HashMap<Option<SessionName>, OfSession>,
    /// By line.
    pub damage: Vec<(u64, String)>,
    unknown: Vec<(u64, String)>,
}

impl Batch {
    pub fn add_unknown(&mut self, line: u64, record_type: Option<String>) {
        self.unknown.extend(record_type.map(|record_type| (line, record_type)));
    }

    /// `part` counts the messages at this place.
    pub fn add(&mut self, record: Record, own: Option<&SessionName>, place: Place, part: &mut usize) {
        let Record { session, time, messages, usage, facts, .. } = record;
        let native_id = session.as_ref().or(own).map_or(Key::default(), |name| Key::of(&name.native_id));
        let batch = self.sessions.entry(session.filter(|name| Some(name) != own)).or_default();
        batch.opened_at = batch.opened_at.into_iter().chain(time).min();
        batch.facts.extend(facts.into_iter().map(|fact| (time, fact)));
        for mut message in messages {
            if message.kind == Kind::Prompt {
                batch.continues = batch.continues.take().or(runs::continued(&message.text).map(str::to_owned));
                message.kind = if runs::is_delivery(&message.text) { Kind::Task } else { Kind::Prompt };
            }
            let (is_echo, used) = (echo::is_echo(&message), ToolUse::of(&mut message));
            let digest = Key::of(message.text.trim()).0 as i16;
            let text = match mask(&message.text) {
                Cow::Owned(masked) => masked,
                Cow::Borrowed(_) => message.text.into_owned(),
            };
            let opens = matches!(message.kind, Kind::Prompt | Kind::Task)
                || message.kind == Kind::UserCommand && text.starts_with('/');
            let opening = opens.then(|| one_line(&text)).filter(|line| !line.is_empty());
            // Relatives can have one title, and each is then found by it.
            let (key, time) = if message.kind == Kind::Title {
                (message.key.nth(native_id.0 as u64), None)
            } else {
                (message.key, time)
            };
            let row = MessageRow {
                key,
                place,
                part: *part,
                kind: message.kind,
                time,
                digest,
                lines: message.lines,
                opening,
                revises: message.revises,
                tool: 0,
                is_echo,
            };
            batch.messages.push((row, text, used));
            *part += 1;
        }
        for usage in usage {
            // Every block of a reply repeats its usage.
            if !batch
                .requests
                .last()
                .is_some_and(|last| last.key == usage.key && last.tokens.output >= usage.tokens.output)
            {
                batch.requests.push(RequestRow {
                    key: usage.key,
                    version: place.version,
                    time,
                    model: usage.model.into_owned(),
                    tokens: usage.tokens,
                    size: size_of_prompt(usage.tokens),
                });
            }
        }
    }

    pub fn drop_problems(&mut self) {
        (self.damage, self.unknown) = Default::default();
    }

    /// Enters the batch. Returns the messages to index, and adds to `seen` the sessions that it had messages of.
    pub fn enter(
        self,
        shared: &mut Shared,
        row: &VersionRow,
        info: &FileInfo,
        seen: &mut Vec<SessionId>,
    ) -> Result<Vec<Document>> {
        let Shared { db, ledger, .. } = shared;
        let mut documents = Vec::new();
        for (name, mut batch) in self.sessions {
            for (_, fact) in &batch.facts {
                if let Fact::AliasOf { alias, folder } = fact {
                    ledger.add_alias(db, row, alias, folder)?;
                }
            }
            let Some(name) = name.as_ref().or(info.session.as_ref()) else { continue };
            let has_messages = batch.messages.iter().any(|(message, ..)| message.kind != Kind::Title);
            let session = ledger.session(
                db,
                &row.version.source,
                name,
                (has_messages || !batch.requests.is_empty()).then_some(row.file),
            )?;
            if has_messages && !seen.contains(&session) {
                seen.push(session);
            }
            ledger.opened(session, batch.opened_at);
            batch.continues.as_deref().map_or(Ok(()), |earlier| ledger.continues(db, session, earlier))?;
            // Facts go first, as they tell whose messages may be copies.
            for (time, fact) in &batch.facts {
                ledger.add_fact(db, session, (row.id, info.rank), *time, fact)?;
            }
            if !ledger.admits(db, session, info.rank, has_messages)? {
                batch.messages.retain(|(message, ..)| message.kind == Kind::Title);
                batch.requests.clear();
            }
            if batch.messages.iter().any(|(message, ..)| message.kind != Kind::Title && message.time.is_none()) {
                ledger.written(session, row.version.fingerprint.modified_ms());
            }
            for (mut message, text, used) in batch.messages.drain(..) {
                used.map_or(Ok(()), |used| ledger.add_tool_use(db, session, &mut message, &used))?;
                if ledger.add_message(db, session, &message)? {
                    let time = message.time.unwrap_or(row.version.fingerprint.modified_ms());
                    documents.push(Document {
                        session,
                        key: message.key,
                        kind: message.kind,
                        time,
                        is_echo: message.is_echo,
                        text,
                    });
                }
            }
            if !batch.requests.is_empty() && hansard_harnesses::reader_of(&row.version.source)?.sums_requests() {
                batch.requests.iter_mut().for_each(|request| request.size = 0);
            }
            batch.requests.iter().try_for_each(|request| ledger.add_request(db, session, request))?;
        }
        self.damage.iter().try_for_each(|(line, detail)| problems::add_damage(db, row.file, *line, detail))?;
        self.unknown
            .iter()
            .try_for_each(|(line, record_type)| problems::add_unknown(db, row.file, *line, record_type))?;
        Ok(documents)
    }
}
