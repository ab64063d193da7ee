//! The small files that describe a session.

use serde::Deserialize;

use crate::json::{Arguments, Field};
use crate::{Fact, Key, Parser, Record, Relation, Start, TitleRank};

/// `summary.json`.
pub struct Summary {
    pub session: String,
}

/// `subagents/<id>/meta.json` in the parent's folder. A subagent's summary may not name its parent.
pub struct Subagent {
    pub parent: String,
}

/// `.cwd` in a folder whose name is a path cut short.
pub struct LongPath {
    pub folder: String,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Details<'a> {
    info: Arguments<'a>,
    created_at: Field<'a>,
    started_at: Field<'a>,
    generated_title: Field<'a>,
    title_is_manual: Field<'a>,
    session_summary: Field<'a>,
    description: Field<'a>,
    parent_session_id: Field<'a>,
    session_kind: Field<'a>,
    head_branch: Field<'a>,
    source_workspace_dir: Field<'a>,
    git_remotes: Field<'a, Field<'a>>,
}

impl Parser for Summary {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let details: Details = serde_json::from_str(raw)?;
        let cwd = Some(details.info.str("cwd").to_owned()).filter(|cwd| !cwd.is_empty());
        let remote = details.git_remotes.list().into_iter().find_map(Field::string);
        // A worktree is to the folder that it was made from as a clone is to its remote.
        let remote = remote.or(details.source_workspace_dir.string().filter(|dir| dir.starts_with('/')));
        let start = Start { cwd, branch: details.head_branch.string(), remote };
        let mut facts = vec![Fact::Start(start), Fact::Landmark(Key::of(&self.session))];
        let rank = if details.title_is_manual.is_true() { TitleRank::Chosen } else { TitleRank::Generated };
        let title = details.generated_title.string().or(details.session_summary.string());
        facts.extend(title.map(|title| Fact::Title(rank, title)));
        if let Some(parent) = details.parent_session_id.string() {
            let kind = details.session_kind.str();
            facts.extend((kind != "subagent").then(|| Fact::Landmark(Key::of(&parent))));
            let relation = if kind.starts_with("subagent") { Relation::Subagent } else { Relation::Fork };
            facts.push(Fact::Parent(relation, parent));
        }
        Ok(Record { time: details.created_at.time(), facts, ..Record::default() })
    }
}

impl Parser for Subagent {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let details: Details = serde_json::from_str(raw)?;
        let parent = details.parent_session_id.string().unwrap_or_else(|| self.parent.clone());
        let mut facts = vec![Fact::Parent(Relation::Subagent, parent)];
        facts.extend(details.description.string().map(|title| Fact::Title(TitleRank::CopyOfChosen, title)));
        Ok(Record { time: details.started_at.time(), facts, ..Record::default() })
    }
}

impl Parser for LongPath {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let fact = Fact::AliasOf { alias: self.folder.clone(), folder: raw.trim().to_owned() };
        Ok(Record { facts: vec![fact], ..Record::default() })
    }
}
