//! The folders and projects that the user wants nothing archived of.

use std::collections::HashMap;
use std::path::Path;

use hansard_harnesses::{Harness, Key};
use rusqlite::Connection;

use crate::catalogue::folders;
use crate::git::{self, Repository};
use crate::{Control, Result};

#[derive(Clone, Debug, Default)]
pub struct Exclusions {
    folders: Vec<String>,
    /// In lower case, each after a slash.
    projects: Vec<String>,
}

impl Exclusions {
    /// An absolute path is a folder with all below it. Anything else is a project: its remote, or its last parts.
    pub fn new(rules: &[String]) -> Exclusions {
        let mut exclusions = Exclusions::default();
        for rule in rules {
            if rule.starts_with('/') {
                // Agents record the folder as it was typed or as it resolves.
                let resolved = Path::new(rule).canonicalize().ok().map(|path| path.to_string_lossy().into_owned());
                exclusions
                    .folders
                    .extend(resolved.filter(|resolved| resolved != rule).into_iter().chain([rule.clone()]));
            } else {
                exclusions.projects.push(format!("/{}", git::remote_name(rule).to_lowercase()));
            }
        }
        exclusions
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.projects.is_empty()
    }

    pub(crate) fn folders(&self) -> &[String] {
        &self.folders
    }

    /// Differs for different rules.
    pub(crate) fn key(&self) -> Key {
        self.folders.iter().chain(&self.projects).fold(Key::default(), |key, rule| key.with(rule))
    }

    /// A slug ends with its folder's name, and starts with the slug of each folder above. It can also be a neighbour's, which then waits until its
    /// folder is known.
    pub(crate) fn may_cover_alias(&self, harness: &dyn Harness, alias: &str) -> bool {
        let own_part = |name: &String| {
            let (named, unnamed) =
                (harness.folder_aliases(&format!("/x/{}", name.rsplit('/').next()?)), harness.folder_aliases("/x"));
            Some(named.first()?.strip_prefix(unnamed.first()?)?.to_lowercase())
        };
        let is_named = self.projects.iter().filter_map(own_part).any(|end| alias.to_lowercase().ends_with(&end));
        is_named
            || self.folders.iter().any(|folder| {
                let below = harness.folder_aliases(&format!("{folder}/x"));
                let is_below =
                    below.iter().filter_map(|slug| slug.strip_suffix('x')).any(|start| alias.starts_with(start));
                is_below || harness.folder_aliases(folder).iter().any(|own| own == alias)
            })
    }

    /// A worktree is covered with its main checkout.
    pub(crate) fn cover(&self, folder: &str, repository: &Repository) -> bool {
        let root = repository.root.as_deref().unwrap_or(folder);
        let is_under = |rule: &String| [folder, root].iter().any(|path| Path::new(path).starts_with(rule));
        let names =
            [Some(root), repository.remote.as_deref()].map(|name| name.map(|name| format!("/{}", name.to_lowercase())));
        let is_named = |rule: &String| names.iter().flatten().any(|name| name.ends_with(rule));
        self.folders.iter().any(is_under) || self.projects.iter().any(is_named)
    }
}

/// Judges folders, and asks git at most once about each that the catalogue does not know.
pub(crate) struct Judge<'a> {
    pub rules: &'a Exclusions,
    db: &'a Connection,
    control: &'a dyn Control,
    repositories: HashMap<String, Repository>,
}

impl<'a> Judge<'a> {
    pub fn new(rules: &'a Exclusions, db: &'a Connection, control: &'a dyn Control) -> Judge<'a> {
        Judge { rules, db, control, repositories: HashMap::new() }
    }

    /// `reported` is the remote that a session recorded, which counts where git has none to tell.
    pub fn repository(&mut self, folder: &str, reported: Option<&str>) -> Result<Repository> {
        let known = self.known(folder)?;
        let remote = reported.map(git::remote_name).or(known.remote);
        // A remote that is a folder stands for the project that is there, unless a rule names that very folder.
        let is_named = self.rules.cover(folder, &Repository { remote: remote.clone(), ..Repository::default() });
        let upstream = match remote.as_deref().filter(|remote| remote.starts_with('/') && !is_named) {
            Some(origin) => self.known(origin)?.remote,
            None => None,
        };
        Ok(Repository { remote: upstream.or(remote), ..known })
    }

    fn known(&mut self, folder: &str) -> Result<Repository> {
        if !self.repositories.contains_key(folder) {
            let path = Some(Path::new(folder)).filter(|path| path.is_absolute() && self.control.may_enter(path));
            let mut found =
                folders::repository(self.db, folder)?.or_else(|| git::repository(path?)).unwrap_or_default();
            // Outside a repository, a folder that is reached through a link belongs where the link leads.
            found.root = found.root.or_else(|| Some(path?.canonicalize().ok()?.to_string_lossy().into_owned()));
            self.repositories.insert(folder.to_owned(), found);
        }
        Ok(self.repositories[folder].clone())
    }

    pub fn excludes(&mut self, folder: &str, reported: Option<&str>) -> Result<bool> {
        Ok(!self.rules.is_empty() && self.rules.cover(folder, &self.repository(folder, reported)?))
    }
}
