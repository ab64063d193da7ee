//! Reads the files beside a conversation. They tell where it ran, with which model, what it came from and how it was summed up.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::blocks::{self, Content};
use crate::json::{Blocks, Field, Object};
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, Start, TitleRank};

/// How the list of files that goes with a task's first request is headed, in Cline and in its descendants.
const FOLDER_HEADINGS: [&str; 2] = ["# Current Working Directory (", "# Current Workspace Directory ("];

pub enum SideFile {
    Manifest,
    /// A summary, followed by copies of the session's latest messages.
    Compaction,
    /// What an extension sent to the model, which repeats the task's conversation without its times.
    Requests,
    HistoryItem,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Manifest<'a> {
    session_id: Field<'a>,
    started_at: Field<'a>,
    cwd: Field<'a>,
    metadata: Object<'a, Details<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Details<'a> {
    title: Field<'a>,
    git: Object<'a, Git<'a>>,
    fork: Object<'a, Fork<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Git<'a> {
    url: Field<'a>,
    branch: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Fork<'a> {
    forked_from_session_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Compaction<'a> {
    messages: Blocks<'a, Compacted<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Compacted<'a> {
    metadata: Object<'a, Summary<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Summary<'a> {
    summary: Field<'a>,
    generated_at: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Request<'a> {
    ts: Field<'a>,
    content: Content<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct HistoryItem<'a> {
    workspace: Field<'a>,
    parent_task_id: Field<'a>,
}

impl Parser for SideFile {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        if !matches!(self, SideFile::Requests) {
            return serde_json::from_str::<&RawValue>(file).map(|whole| vec![whole.get()]);
        }
        let (mut has_folder, mut last_model) = (false, None);
        let says_more = |request: &&'a str| {
            let names_folder = !has_folder && FOLDER_HEADINGS.iter().any(|heading| request.contains(heading));
            let new_model = model_in(request).filter(|model| last_model != Some(*model));
            (has_folder, last_model) = (has_folder || names_folder, new_model.or(last_model));
            names_folder || new_model.is_some()
        };
        Ok(serde_json::from_str::<Vec<&RawValue>>(file)?.into_iter().map(RawValue::get).filter(says_more).collect())
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let mut record = Record::default();
        match self {
            SideFile::Manifest => return serde_json::from_str(raw).map(manifest),
            SideFile::Compaction => {
                let messages = serde_json::from_str::<Compaction>(raw)?.messages.objects();
                for Summary { summary, generated_at } in messages.filter_map(|message| message.metadata.object()) {
                    record.time = generated_at.number().or(record.time);
                    let key = Key::of(summary.str()).nth(generated_at.number().unwrap_or_default() as u64);
                    record.messages.extend(summary.text().map(|text| Message::new(key, Kind::Notice, text)));
                }
            }
            SideFile::Requests => {
                let Request { ts, content } = serde_json::from_str(raw)?;
                record.facts.extend(blocks::texts(content).find_map(|text| folder_in(&text).map(Fact::started_in)));
                record.facts.extend(model_in(raw).map(|name| Fact::Model { name: name.to_owned(), from: ts.number() }));
            }
            SideFile::HistoryItem => {
                let item: HistoryItem = serde_json::from_str(raw)?;
                record.facts.extend(item.workspace.string().map(Fact::started_in));
                record.facts.extend(item.parent_task_id.string().map(|id| Fact::Parent(Relation::Subagent, id)));
            }
        }
        Ok(record)
    }
}

fn manifest(manifest: Manifest<'_>) -> Record<'_> {
    let Details { title, git, fork } = manifest.metadata.object().unwrap_or_default();
    let (cwd, git) = (manifest.cwd.string(), git.object().unwrap_or_default());
    let parent = fork.object().and_then(|fork| fork.forked_from_session_id.string());
    let facts = [
        manifest.session_id.string().zip(cwd.clone()).map(|(alias, folder)| Fact::AliasOf { alias, folder }),
        Some(Fact::Start(Start { cwd, branch: git.branch.string(), remote: git.url.string() })),
        title.string().map(|title| Fact::Title(TitleRank::Generated, title)),
        parent.map(|parent| Fact::Parent(Relation::Fork, parent)),
    ];
    Record { time: manifest.started_at.time(), facts: facts.into_iter().flatten().collect(), ..Record::default() }
}

/// A workspace of several folders is headed by a name, not a path.
fn folder_in(text: &str) -> Option<&str> {
    let (_, details) = text.rsplit_once("<environment_details>")?;
    let (_, rest) = FOLDER_HEADINGS.iter().find_map(|heading| details.split_once(heading))?;
    Some(rest.lines().next()?.rsplit_once(") Files")?.0).filter(|folder| folder.starts_with('/'))
}

/// In a request as it is written, as a model's name has nothing that JSON escapes.
fn model_in(request: &str) -> Option<&str> {
    let (_, details) = request.rsplit_once("<environment_details>")?;
    let (name, _) = details.split_once("<model>")?.1.split_once("</model>")?;
    Some(name).filter(|name| !name.is_empty() && !name.contains(['\\', ' ']))
}
