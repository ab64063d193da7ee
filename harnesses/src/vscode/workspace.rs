//! Reads which folder a workspace's hash stands for.

use crate::places::folder_in_workspace;
use crate::{Fact, Parser, Record};

pub struct Workspace(pub String);

impl Parser for Workspace {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let folder = folder_in_workspace(raw)?;
        let facts = Vec::from_iter(folder.map(|folder| Fact::AliasOf { alias: self.0.clone(), folder }));
        Ok(Record { facts, ..Record::default() })
    }
}
