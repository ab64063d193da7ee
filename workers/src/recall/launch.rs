//! How agents are to start the server.

use std::env;
use std::path::{Path, PathBuf};

use hansard_config::Paths;
use hansard_harnesses::mcp::Launch;

use super::Error;

const HOME_VARIABLE: &str = "HANSARD_HOME";
const XDG_VARIABLES: [&str; 3] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// With the variables that moved our folders, as some agents pass almost none of their own on.
pub fn here(program: &Path, paths: &Paths) -> Result<Launch, Error> {
    let is_set = env::var_os(HOME_VARIABLE).is_some_and(|home| !home.is_empty());
    // From the paths, as the variable may be relative or start with `~`.
    let home = paths.recall_file().parent().filter(|_| is_set).map(Path::to_owned);
    let xdg = |name| env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute() && !is_set);
    let folders = XDG_VARIABLES.into_iter().map(|name| (name, xdg(name))).chain([(HOME_VARIABLE, home)]);
    let environment = folders.map(|(name, folder)| Ok((name.to_owned(), folder.as_deref().map(literal).transpose()?)));
    Ok(Launch { program: literal(program)?, environment: environment.collect::<Result<_, Error>>()? })
}

/// Agents expand variables in their settings, and have no common way to escape one.
pub fn literal(path: &Path) -> Result<String, Error> {
    let text = path.to_str().filter(|text| !text.contains(['$', '{']));
    text.map(str::to_owned).ok_or_else(|| Error::NotLiteral(path.to_owned()))
}

/// A name without a folder is looked up by the agent, on a `PATH` that we do not know.
pub fn is_gone(program: &str) -> bool {
    Path::new(program).is_absolute() && !Path::new(program).is_file()
}
