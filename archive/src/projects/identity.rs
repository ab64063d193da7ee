//! Decides which project a session belongs to, from what git has said of its folder and the remote that it reported.
//!
//! A project is named by a *key*: its remote, else its main checkout, else its folder. Nothing here touches a disk,
//! so the answer is the same once the folders are gone, and in any order of import.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::git::{Birth, Repository};

/// A chain of clones of clones that is this long has run into checkouts that are each other's remote.
const LONGEST_CHAIN: usize = 16;

/// One answer that git has given about a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    pub folder: String,
    pub repository: Repository,
    /// In milliseconds. 0 if it is not known.
    pub seen_at: i64,
}

#[derive(Default)]
pub struct Identities {
    home: PathBuf,
    /// For each folder, the repositories that were there, oldest first, each with its present key.
    checkouts: HashMap<PathBuf, Vec<(Birth, String)>>,
    /// Where the folders lead that are links to no repository.
    links: HashMap<String, String>,
    /// The remote that sessions in a folder reported.
    reported: HashMap<PathBuf, String>,
    /// Each remote in lower case, with its project's key.
    remotes: HashMap<String, String>,
    /// The keys of the checkouts that have a folder name.
    named: HashMap<String, BTreeSet<String>>,
}

impl Identities {
    /// `reported` has folders with a remote that sessions gave for them, and `remotes` every remote that any gave.
    pub fn new(home: PathBuf, sightings: &[Sighting], reported: &[(String, String)], remotes: &[String]) -> Identities {
        let seen = sightings.iter().filter_map(|sighting| sighting.repository.remote.as_ref());
        let mut known = Identities { home, remotes: spellings(seen, remotes), ..Identities::default() };
        let (mut sightings, links): (Vec<_>, Vec<_>) = sightings.iter().partition(|seen| seen.repository.top.is_some());
        known.links =
            links.into_iter().filter_map(|link| Some((link.folder.clone(), link.repository.root.clone()?))).collect();
        sightings.sort_by_key(|sighting| (sighting.seen_at, sighting.repository.birth, &sighting.folder));

        // A repository is what it was last seen as. One whose birth is not known can only be told by its place.
        let (mut by_birth, mut by_root) = (HashMap::new(), HashMap::new());
        for Sighting { repository, .. } in &sightings {
            by_birth.insert(repository.birth, repository);
            by_root.insert(repository.root.as_deref(), repository);
        }
        let present = |then: &Repository| {
            let now = match then.birth == Birth::default() {
                true => {
                    Some(by_root[&then.root.as_deref()]).filter(|now| then.remote.is_none() || now.birth == then.birth)
                }
                false => Some(by_birth[&then.birth]),
            };
            let now = now.unwrap_or(then);
            // A clone of a folder on this machine is one more checkout of that project.
            let cloned_from = |clone: &&Repository| by_root.get(&Some(clone.remote.as_deref()?)).copied();
            let chain: Vec<_> = std::iter::successors(Some(now), cloned_from).take(LONGEST_CHAIN).collect();
            if chain.len() == LONGEST_CHAIN {
                return chain[LONGEST_CHAIN / 2..]
                    .iter()
                    .filter_map(|link| link.root.clone())
                    .min()
                    .unwrap_or_default();
            }
            let origin = chain[chain.len() - 1];
            origin.remote.as_deref().map(|remote| known.of_remote(remote)).or(origin.root.clone()).unwrap_or_default()
        };
        let keys: Vec<_> = sightings.iter().map(|sighting| present(&sighting.repository)).collect();

        let mut successors = BTreeMap::<String, BTreeSet<&String>>::new();
        for (Sighting { folder, repository, .. }, key) in sightings.iter().zip(&keys) {
            if let Some(remote) = &repository.remote {
                successors.entry(known.of_remote(remote)).or_default().insert(key);
            }
            for place in [Some(folder), repository.top.as_ref(), repository.root.as_ref()].into_iter().flatten() {
                known.checkouts.entry(place.into()).or_default().push((repository.birth, key.clone()));
            }
            let name = repository.root.as_deref().and_then(|root| root.rsplit('/').next()).unwrap_or_default();
            known.named.entry(name.to_owned()).or_default().insert(key.clone());
        }
        known.checkouts.values_mut().for_each(|all| all.sort());
        // A remote was renamed if every checkout that had it now has one other. A template has many successors.
        for key in known.remotes.values_mut() {
            *key = successors.get(key).and_then(only).map_or(&*key, |new| *new).clone();
        }
        let placed = |(folder, remote): &(String, String)| (folder.into(), known.of_reported(remote, i64::MAX));
        known.reported = reported.iter().map(placed).collect();
        known
    }

    /// `started` is in milliseconds.
    pub fn of_session(&self, folder: Option<&str>, remote: Option<&str>, started: Option<i64>) -> Option<String> {
        let started = started.unwrap_or(i64::MAX);
        let reported = remote.map(|remote| self.of_reported(remote, started));
        let Some(folder) = folder else { return reported };
        let folder = Path::new(
            self.links
                .get(folder)
                .filter(|_| !self.checkouts.contains_key(Path::new(folder)))
                .map_or(folder, String::as_str),
        );
        let certain =
            self.checkout(folder, started).filter(|(birth, _)| *birth != Birth::default() && was_there(birth, started));
        let key = certain.map(|(_, key)| key.clone()).or(reported).or_else(|| self.of_folder(folder, started));
        Some(key.unwrap_or_else(|| folder.components().collect::<PathBuf>().to_string_lossy().into_owned()))
    }

    /// Each remote that is known, in lower case, and each folder that is in a known checkout, with its key.
    pub fn names(&self) -> impl Iterator<Item = (String, String)> {
        let folders = self.checkouts.keys().filter_map(|folder| folder.to_str());
        let folders =
            folders.filter_map(|folder| Some((folder.to_owned(), self.of_session(Some(folder), None, None)?)));
        self.remotes.clone().into_iter().chain(folders)
    }

    fn of_remote(&self, remote: &str) -> String {
        self.remotes.get(&remote.to_lowercase()).map_or(remote, String::as_str).to_owned()
    }

    /// What a session gives as its remote can be the folder that its own was made from.
    fn of_reported(&self, remote: &str, time: i64) -> String {
        let local = remote.starts_with('/').then(|| self.of_folder(Path::new(remote), time)).flatten();
        local.unwrap_or_else(|| self.of_remote(remote))
    }

    /// The last one made before a time, else the first. Dotfiles in the home folder claim no folder below it.
    fn checkout(&self, folder: &Path, time: i64) -> Option<&(Birth, String)> {
        let is_dotfiles = |birth: &Birth| {
            folder != self.home
                && self
                    .checkouts
                    .get(&self.home)
                    .is_some_and(|all| all.iter().any(|(own, _)| own == birth && *own != Birth::default()))
        };
        let all = self.checkouts.get(folder)?;
        all.iter().rfind(|(birth, _)| was_there(birth, time)).or(all.first()).filter(|(birth, _)| !is_dotfiles(birth))
    }

    /// For a folder that git was never asked about in time, the folders above it and its own path can still tell.
    fn of_folder(&self, folder: &Path, time: i64) -> Option<String> {
        let mut above = folder.ancestors().take_while(|above| *above == folder || !self.home.starts_with(above));
        let known = |place: &Path| self.checkout(place, time).map(|(_, key)| key).or(self.reported.get(place)).cloned();
        above.find_map(known).or_else(|| self.of_worktree(folder, time))
    }

    /// Tools keep worktrees in `APP.worktrees/`, `APP/.worktrees/` or `APP/.TOOL/worktrees/`, or else under
    /// `~/.TOOL/worktrees/` with the name of the main checkout in the path.
    fn of_worktree(&self, folder: &Path, time: i64) -> Option<String> {
        let (before, after) = folder.to_str()?.split_once("worktrees/")?;
        let main = match before.strip_suffix('/') {
            Some(tool) => tool.rsplit_once("/.").filter(|(_, name)| !name.contains('/'))?.0,
            None => before.strip_suffix('.')?.trim_end_matches('/'),
        };
        if Path::new(main) == self.home {
            return after.split('/').take(2).find_map(|name| self.named.get(name)).and_then(only).cloned();
        }
        Some(self.of_folder(Path::new(main), time).unwrap_or_else(|| main.to_owned()))
    }
}

fn was_there(birth: &Birth, time: i64) -> bool {
    birth.nanoseconds / 1_000_000 <= time
}

fn only<T: Ord>(all: &BTreeSet<T>) -> Option<&T> {
    all.first().filter(|_| all.len() == 1)
}

/// Picks one spelling for the remotes that are the same repository: git's own where there is one.
fn spellings<'r>(seen: impl Iterator<Item = &'r String>, reported: &'r [String]) -> HashMap<String, String> {
    let all: BTreeSet<_> = seen.map(|remote| (0, remote)).chain(reported.iter().map(|remote| (1, remote))).collect();
    let mut chosen = HashMap::new();
    for (_, remote) in &all {
        let usual = usual_form(remote);
        chosen.entry(usual.to_lowercase()).or_insert(usual);
    }
    // A nickname from the user's SSH or git settings stands for the one real host that has the same path.
    let is_nickname =
        |host: &str| !host.is_empty() && host.rsplit_once('.').is_none_or(|(_, ending)| ending.contains(['-', '_']));
    let mut hosted = HashMap::<&str, BTreeSet<&String>>::new();
    for (lower, usual) in &chosen {
        if let Some((_, path)) = lower.split_once('/').filter(|(host, _)| !is_nickname(host)) {
            hosted.entry(path).or_default().insert(usual);
        }
    }
    let spelling = |remote: &String| {
        let lower = usual_form(remote).to_lowercase();
        let real =
            lower.split_once('/').filter(|(host, _)| is_nickname(host)).and_then(|(_, path)| only(hosted.get(path)?));
        real.copied().unwrap_or(&chosen[&lower]).clone()
    };
    let typed = all.iter().map(|(_, remote)| *remote).chain(chosen.values());
    typed.map(|remote| (remote.to_lowercase(), spelling(remote))).collect()
}

/// Some hosts have another name and path for SSH than for the web.
fn usual_form(remote: &str) -> String {
    if let Some((project, name)) = remote.strip_prefix("ssh.dev.azure.com/v3/").and_then(|path| path.rsplit_once('/')) {
        return format!("dev.azure.com/{project}/_git/{name}");
    }
    let bare = ["www.", "ssh.", "altssh."].iter().find_map(|start| remote.strip_prefix(start));
    bare.filter(|rest| rest.split('/').next().is_some_and(|host| host.contains('.'))).unwrap_or(remote).to_owned()
}
