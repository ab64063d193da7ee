//! Finds the folder of a conversation that does not name it, in the editor's lists of conversations.
//!
//! Each list covers many conversations, so it is read when first needed and then remembered until the database is next
//! listed. Workspaces are tried newest first, which is where a conversation that has just changed is.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::OptionalExtension;
use serde::Deserialize;

use super::editor::Composer;
use crate::StoreError;
use crate::json::{Blocks, Field};
use crate::places::folder_in_workspace;
use crate::store::Opened;

/// By the path of the editor's database.
static REMEMBERED: Mutex<BTreeMap<PathBuf, Lists>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Lists {
    has_read_global: bool,
    /// The newest is last. `None` until one is needed.
    unread_workspaces: Option<Vec<PathBuf>>,
    folders: HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct List<'a> {
    all_composers: Blocks<'a, Composer<'a>>,
    selected_composer_ids: Field<'a, Field<'a>>,
}

pub fn forget(store: &Opened) {
    remembered().remove(store.path());
}

pub fn folder_of(store: &Opened, id: &str) -> Result<Option<String>, StoreError> {
    let mut remembered = remembered();
    let Lists { has_read_global, unread_workspaces, folders } = remembered.entry(store.path().to_owned()).or_default();
    if !*has_read_global {
        let (list, mut by_workspace) = (item(store, "composer.composerHeaders")?, HashMap::new());
        for header in serde_json::from_slice::<List>(&list).unwrap_or_default().all_composers.objects() {
            let workspace = header.workspace_identifier.str("id");
            let folder = header.folder().or_else(|| {
                by_workspace
                    .entry(workspace.to_owned())
                    .or_insert_with(|| folder_of_workspace(store, workspace))
                    .clone()
            });
            folders.extend(header.composer_id.string().zip(folder));
        }
        *has_read_global = true;
    }
    while !folders.contains_key(id)
        && let Some(workspace) = unread_workspaces.get_or_insert_with(|| workspaces(store)).pop()
    {
        let Some(folder) = folder_in(&workspace) else { continue };
        // One workspace's damaged database must not keep conversations out of the archive.
        let list = Opened::read_other(workspace.join("state.vscdb"), |other| item(other, "composer.composerData"));
        let list = list.unwrap_or_default();
        let list: List = serde_json::from_slice(&list).unwrap_or_default();
        let ids =
            list.all_composers.objects().map(|header| header.composer_id).chain(list.selected_composer_ids.list());
        for id in ids.filter_map(Field::string) {
            folders.entry(id).or_insert_with(|| folder.clone());
        }
    }
    Ok(folders.get(id).cloned())
}

pub fn folder_of_workspace(store: &Opened, workspace_id: &str) -> Option<String> {
    folder_in(&storage(store)?.join(Path::new(workspace_id).file_name()?))
}

fn remembered() -> MutexGuard<'static, BTreeMap<PathBuf, Lists>> {
    REMEMBERED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn storage(store: &Opened) -> Option<PathBuf> {
    Some(store.path().parent()?.with_file_name("workspaceStorage"))
}

fn workspaces(store: &Opened) -> Vec<PathBuf> {
    let entries = storage(store).and_then(|storage| fs::read_dir(storage).ok()).into_iter().flatten().flatten();
    let mut workspaces: Vec<_> = entries.map(|entry| entry.path()).collect();
    workspaces.sort_by_cached_key(|workspace| {
        let modified = |name| workspace.join(name).metadata().and_then(|file| file.modified()).ok();
        (modified("state.vscdb").max(modified("state.vscdb-wal")), workspace.clone())
    });
    workspaces
}

fn folder_in(workspace: &Path) -> Option<String> {
    folder_in_workspace(&fs::read_to_string(workspace.join("workspace.json")).ok()?).ok()?
}

fn item(store: &Opened, key: &str) -> Result<Vec<u8>, StoreError> {
    if !store.has_table("ItemTable")? {
        return Ok(Vec::new());
    }
    let sql = "SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = ? AND value NOT NULL";
    Ok(store.db()?.query_row(sql, [key], |row| row.get(0)).optional()?.unwrap_or_default())
}
