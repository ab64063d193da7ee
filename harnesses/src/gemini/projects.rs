//! The files that spell out a project's path, which its chats lack.

use sha2::{Digest, Sha256};

use crate::json::{Arguments, Field};
use crate::{Fact, Parser, Record};

pub const HASH_LENGTH: usize = 64;

/// `.project_root`, with the name of the folder that it is in.
pub struct Root(pub String);

/// `projects.json`, which gives that name for each path.
pub struct List;

pub fn hash(folder: &str) -> String {
    hex::encode(Sha256::digest(folder))
}

/// Chats go by the hash, as two homes may give one short name to different projects. Memories go by the name.
fn aliases(name: &str, folder: &str) -> [Fact; 2] {
    [hash(folder), name.to_owned()].map(|alias| Fact::AliasOf { alias, folder: folder.to_owned() })
}

impl Parser for Root {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        Ok(Record { facts: aliases(&self.0, raw.trim()).into(), ..Record::default() })
    }
}

impl Parser for List {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let list: Arguments = serde_json::from_str(raw)?;
        let Some(Arguments(Field::Object(projects))) = list.get("projects") else { return Ok(Record::default()) };
        let facts = projects.0.iter().flat_map(|(folder, name)| aliases(name.0.str(), folder.str())).collect();
        Ok(Record { facts, ..Record::default() })
    }
}
