//! Reads which folder a workspace's hash stands for.

use serde::Deserialize;

use crate::json::Field;
use crate::places::folder_of_uri;
use crate::{Fact, Parser, Record};

pub struct Workspace(pub String);

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Opened<'a> {
    folder: Field<'a>,
    /// The file that lists a window's several folders. Until it is saved, it is in the editor's own data.
    workspace: Field<'a>,
}

impl Parser for Workspace {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let opened: Opened = serde_json::from_str(raw)?;
        let saved = opened.workspace.str().rsplit_once('/').filter(|(_, file)| file.ends_with(".code-workspace"));
        let folder = folder_of_uri(saved.map_or(opened.folder.str(), |(folder, _)| folder));
        let facts = Vec::from_iter(folder.map(|folder| Fact::AliasOf { alias: self.0.clone(), folder }));
        Ok(Record { facts, ..Record::default() })
    }
}
