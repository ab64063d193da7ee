//! Reads a session's exported rows.

use serde::{Deserialize, Serialize};

use super::blocks::{Block, Blocks};
use crate::json::{self, Arguments, Field};
use crate::{Fact, Key, Kind, Parser, Record, Relation, TitleRank, Tokens, Usage};

/// What Goose calls a session until it has a title.
const UNTITLED: [&str; 3] = ["CLI Session", "New Chat", "ACP Session"];
/// A time above this is in milliseconds.
const LATEST_SECOND: i64 = 10_000_000_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    has_ledger: bool,
    has_carried: bool,
    has_landmark: bool,
    is_subagent: bool,
    blocks: Blocks,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "$table")]
    table: Field<'a>,
    id: Field<'a>,
    session_id: Field<'a>,
    name: Field<'a>,
    description: Field<'a>,
    user_set_name: Field<'a>,
    session_type: Field<'a>,
    working_dir: Field<'a>,
    created_at: Field<'a>,
    parent_session_id: Field<'a>,
    message_id: Field<'a>,
    role: Field<'a>,
    created_timestamp: Field<'a>,
    content_json: json::Blocks<'a, Block<'a>>,
    metadata_json: Arguments<'a>,
    model: Field<'a>,
    cost_source: Field<'a>,
    #[serde(alias = "accumulated_input_tokens")]
    input_tokens: Field<'a>,
    #[serde(alias = "accumulated_output_tokens")]
    output_tokens: Field<'a>,
    #[serde(alias = "accumulated_cache_read_tokens")]
    cache_read_tokens: Field<'a>,
    #[serde(alias = "accumulated_cache_write_tokens")]
    cache_write_tokens: Field<'a>,
}

impl<'a> Row<'a> {
    fn usage(&mut self, key: Key) -> Option<Usage<'a>> {
        let (cache_read, cache_write) = (self.cache_read_tokens.count(), self.cache_write_tokens.count());
        let tokens =
            Tokens::of_whole_prompt(self.input_tokens.count(), cache_read, cache_write, self.output_tokens.count());
        let model = std::mem::take(&mut self.model).text().unwrap_or_default();
        Usage::counted(key, model, tokens)
    }
}

/// The key of a session's totals from before the ledger. Goose carries them into it as one row.
fn before_the_ledger(session: &Field) -> Key {
    Key::of(session.str()).with("totals")
}

impl Conversation {
    fn ledger<'a>(&mut self, mut row: Row<'a>, record: &mut Record<'a>) {
        let is_carried = row.cost_source.str() == "carried_forward" && !std::mem::replace(&mut self.has_carried, true);
        let own_key = Key::of(row.session_id.str()).nth(row.id.count() as u64);
        record.usage.extend(row.usage(if is_carried { before_the_ledger(&row.session_id) } else { own_key }));
        self.has_ledger = true;
    }

    fn session<'a>(&mut self, mut row: Row<'a>, record: &mut Record<'a>) {
        record.usage.extend(row.usage(before_the_ledger(&row.id)).filter(|_| !self.has_ledger));
        // SQLite's own times are in UTC and do not say so.
        let in_utc = || format!("{}Z", row.created_at.str()).parse().ok().map(jiff::Timestamp::as_millisecond);
        record.time = row.created_at.time().or_else(in_utc);
        self.is_subagent = row.session_type.str() == "sub_agent";
        let relation = if self.is_subagent { Relation::Subagent } else { Relation::Fork };
        let rank = if row.user_set_name.count() == 1 { TitleRank::Chosen } else { TitleRank::Generated };
        let title = row.name.string().or(row.description.string()).filter(|title| !UNTITLED.contains(&&**title));
        record.facts.extend(row.working_dir.text().map(Fact::started_in));
        record.facts.extend(title.map(|title| Fact::Title(rank, title)));
        record.facts.extend(row.parent_session_id.string().map(|parent| Fact::Parent(relation, parent)));
    }

    fn message<'a>(&mut self, row: Row<'a>, record: &mut Record<'a>) {
        if row.metadata_json.is_false("userVisible") {
            return;
        }
        let is_for_model = !row.metadata_json.is_false("agentVisible");
        let speaker = match row.role.str() {
            "user" if self.is_subagent => Kind::Task,
            "user" => Kind::Prompt,
            _ => Kind::Reply,
        };
        record.messages = self.blocks.read(row.content_json.objects().collect(), speaker, record.time);
        // Compaction hides old prompts from the model too, so the slash is needed to tell a command.
        for typed in record.messages.iter_mut().filter(|message| message.kind == Kind::Prompt) {
            if !is_for_model && typed.text.starts_with('/') {
                typed.kind = Kind::UserCommand;
            }
        }
        // A copy of a session keeps the ids of its messages.
        if let (Some(id), Some(first), false) = (row.message_id.text(), record.messages.first(), self.has_landmark) {
            self.has_landmark = true;
            record.facts.push(Fact::Landmark(first.key.with(&id)));
        }
    }
}

impl Parser for Conversation {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let row: Row = serde_json::from_str(raw)?;
        let in_milliseconds = |time: i64| if time > LATEST_SECOND { time } else { time.saturating_mul(1000) };
        let mut record = Record { time: row.created_timestamp.number().map(in_milliseconds), ..Record::default() };
        match row.table.str() {
            "usage_ledger" => self.ledger(row, &mut record),
            "sessions" => self.session(row, &mut record),
            "messages" if matches!(row.content_json, Field::Text(_)) => record.unknown = Some("content".to_owned()),
            "messages" => self.message(row, &mut record),
            other => record.unknown = Some(other.to_owned()),
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}
