//! The small files that describe sessions.

use serde::Deserialize;

use super::{native_id, workspace_of};
use crate::json::{Arguments, Field};
use crate::{Fact, Key, Parser, Record, Relation, TitleRank};

/// A session's `state.json`, or a subagent's `meta.json`.
pub struct Details;

/// The CLI's `kimi.json`.
pub struct FolderList;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct State<'a> {
    id: Field<'a>,
    cwd: Field<'a>,
    work_dir: Field<'a>,
    created_at: Field<'a>,
    forked_from: Field<'a>,
    title: Field<'a>,
    is_custom_title: Field<'a>,
    /// Despite its name, the CLI also fills it in by itself.
    #[serde(rename = "custom_title")]
    cli_title: Field<'a>,
    description: Field<'a>,
}

impl Parser for Details {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let state: State = serde_json::from_str(raw)?;
        let mut facts = Vec::from_iter(state.cwd.text().or(state.work_dir.text()).map(Fact::started_in));
        let rank = if state.is_custom_title.is_true() { TitleRank::Chosen } else { TitleRank::Generated };
        let title = [state.title, state.cli_title, state.description].into_iter().find_map(Field::string);
        facts.extend(title.filter(|title| title != "New Session").map(|title| Fact::Title(rank, title)));
        let parent = state.forked_from.text();
        facts.extend(state.id.text().iter().chain(&parent).map(|id| Fact::Landmark(Key::of(native_id(id)))));
        facts.extend(parent.map(|parent| Fact::Parent(Relation::Fork, native_id(&parent).to_owned())));
        Ok(Record { time: state.created_at.number().or(state.created_at.time()), facts, ..Record::default() })
    }
}

impl Parser for FolderList {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let list: Arguments = serde_json::from_str(raw)?;
        let folders = list.get("work_dirs").into_iter().flat_map(Arguments::items).map(|entry| entry.str("path"));
        let explain = |folder: &str| Fact::AliasOf { alias: workspace_of(folder), folder: folder.to_owned() };
        Ok(Record { facts: folders.filter(|folder| !folder.is_empty()).map(explain).collect(), ..Record::default() })
    }
}
