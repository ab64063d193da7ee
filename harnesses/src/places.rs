//! The folders under which agents keep their data. Each is `None` when the user has no home folder.

use std::path::PathBuf;

use serde::Deserialize;

use crate::json::Field;

/// The editors that are built on VS Code and run its extensions.
const EDITORS: [&str; 5] = ["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"];

pub fn from_env(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable).filter(|value| !value.is_empty())?).ok()
}

pub fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path))
}

/// For programs that follow XDG on macOS too.
pub fn in_xdg_data(path: &str) -> Option<PathBuf> {
    Some(from_env("XDG_DATA_HOME").or_else(|| in_home(".local/share"))?.join(path))
}

pub fn in_xdg_config(path: &str) -> Option<PathBuf> {
    Some(from_env("XDG_CONFIG_HOME").or_else(|| in_home(".config"))?.join(path))
}

/// Where a desktop app keeps its data on this system.
pub fn in_app_data(path: &str) -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        Some(in_home("Library/Application Support")?.join(path))
    } else {
        in_xdg_config(path)
    }
}

/// A path under the `User` folder of each editor, and of VS Code's remote host.
pub fn in_editors(path: &str) -> impl Iterator<Item = PathBuf> {
    let local = EDITORS.into_iter().filter_map(in_app_data);
    local.chain(in_home(".vscode-server/data")).map(move |editor| editor.join("User").join(path))
}

/// The path in a `file://` or `vscode-remote://` address.
pub fn folder_of_uri(uri: &str) -> Option<String> {
    let (_, rest) = uri.split_once("://")?;
    Some(percent_encoding::percent_decode_str(&rest[rest.find('/')?..]).decode_utf8_lossy().into_owned())
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Workspace<'a> {
    folder: Field<'a>,
    /// The file that lists a window's several folders. Until it is saved, it is in the editor's own data.
    workspace: Field<'a>,
}

/// The folder that an editor's `workspace.json` names. A workspace of several is taken to be where its file was saved.
pub fn folder_in_workspace(json: &str) -> Result<Option<String>, serde_json::Error> {
    let Workspace { folder, workspace } = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
    let saved_in = || workspace.str().strip_suffix(".code-workspace")?.rsplit_once('/');
    Ok(folder_of_uri(folder.str()).or_else(|| folder_of_uri(saved_in()?.0)))
}
