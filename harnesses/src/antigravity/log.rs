//! The CLI's own logs, which tie a conversation to a project even if it was headless.
//!
//! A log can hold credentials, so only that project's folder is exported.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::text::is_conversation_id;
use crate::json::Arguments;
use crate::store::{Opened, Rows};
use crate::{Fact, Key, Listed, Parser, Record, Store, StoreError, places};

pub struct Log;

impl Store for Log {
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        let listed = |(id, folder): (String, String)| Listed { id, stamp: Key::of(&folder), time: None };
        Ok(folders(store.path())?.into_iter().map(listed).collect())
    }

    fn export(&self, store: &Opened, id: &str, rows: &mut Rows) -> Result<(), StoreError> {
        folders(store.path())?
            .get(id)
            .map_or(Ok(()), |folder| rows.add("project", [("folder", folder.as_str().into())]))
    }

    fn companions(&self, _path: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

impl Parser for Log {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let row: Arguments = serde_json::from_str(raw)?;
        Ok(Record { facts: vec![Fact::started_in(row.str("folder"))], ..Record::default() })
    }
}

/// By conversation. The project is logged just before the conversation is created.
fn folders(log: &Path) -> Result<BTreeMap<String, String>, StoreError> {
    let (mut found, mut project, bytes) = (BTreeMap::new(), None, fs::read(log)?);
    for line in String::from_utf8_lossy(&bytes).lines() {
        let after = |words| line.split_once(words)?.1.split_whitespace().next();
        project = after("] Conversation using project ID: ").or(project);
        if let Some(id) = after("] Created conversation ").filter(|id| is_conversation_id(id)) {
            found.extend(project.take().and_then(|project| Some((id.to_owned(), folder_of(log, project)?))));
        }
    }
    Ok(found)
}

fn folder_of(log: &Path, project: &str) -> Option<String> {
    let name = format!("{}.json", Path::new(project).file_name()?.to_str()?);
    let json = fs::read_to_string(log.ancestors().nth(3)?.join("config/projects").join(name)).ok()?;
    let details: Arguments = serde_json::from_str(json.trim_start_matches('\u{feff}')).ok()?;
    let resources = details.get("projectResources")?.get("resources")?.items();
    resources.iter().find_map(|resource| places::folder_of_uri(resource.get("gitFolder")?.str("folderUri")))
}
