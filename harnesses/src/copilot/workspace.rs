//! Reads `workspace.yaml`, the only file with a session's title. It is a flat map of scalars.

use crate::{Fact, Parser, Record, Start, TitleRank};

pub struct Workspace;

impl Parser for Workspace {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let is_chosen = scalar(raw, "user_named").is_some_and(|flag| flag == "true");
        let rank = if is_chosen { TitleRank::Chosen } else { TitleRank::Generated };
        let title = scalar(raw, "name").or_else(|| scalar(raw, "summary")).map(|title| Fact::Title(rank, title));
        // This follows the session as it moves. Its later time lets the start in the events win, where they have one.
        let time = scalar(raw, "updated_at").and_then(|time| time.parse::<jiff::Timestamp>().ok());
        let is_on_github = scalar(raw, "host_type").is_none_or(|host| host == "github");
        let remote =
            scalar(raw, "repository").filter(|_| is_on_github).map(|name| format!("https://github.com/{name}"));
        let start = Start { cwd: scalar(raw, "cwd"), branch: scalar(raw, "branch"), remote };
        let facts = title.into_iter().chain((start != Start::default()).then_some(Fact::Start(start))).collect();
        Ok(Record { time: time.map(|time| time.as_millisecond()), facts, ..Record::default() })
    }
}

/// `None` too for a block of several lines, which is the first prompt of a session that has no title yet.
fn scalar(yaml: &str, name: &str) -> Option<String> {
    let mut lines = yaml.lines();
    let first = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.trim();
    let folded = lines.take_while(|line| line.starts_with(' ')).map(str::trim);
    let text =
        std::iter::once(first).filter(|first| !first.starts_with('>')).chain(folded).collect::<Vec<_>>().join(" ");
    let text = match first.chars().next()? {
        '|' => return None,
        '\'' => text.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'"),
        '"' => serde_json::from_str(&text).ok()?,
        _ if text == "null" => return None,
        _ => text,
    };
    Some(text).filter(|text| !text.is_empty())
}
