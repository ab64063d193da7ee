//! Asks git which repository a folder is in.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;

use hansard_harnesses::Key;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Repository {
    /// The main checkout, also for a folder in a worktree.
    pub root: Option<String>,
    pub remote: Option<String>,
    /// The checkout or worktree that the folder is in. `None` outside a repository.
    pub top: Option<String>,
    pub birth: Birth,
}

/// Tells a repository that was moved, or given another remote, from a new one in its place. Zero where the file system
/// does not say when a folder was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Birth {
    pub nanoseconds: i64,
    pub inode: i64,
}

impl Birth {
    fn of(folder: &Metadata) -> Birth {
        let age = folder.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        age.map_or(Birth::default(), |age| Birth { nanoseconds: age.as_nanos() as i64, inode: folder.ino() as i64 })
    }
}

/// `None` when the folder is gone, is in no repository, or git is not installed.
pub fn repository(folder: &Path) -> Option<Repository> {
    dot_git(folder)?;
    let paths = git(folder, &["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-cdup"])?;
    let (common, way_up) = paths.split_once('\n')?;
    let top = folder.join(way_up.trim_end()).canonicalize().ok()?.to_string_lossy().into_owned();
    // A submodule's repository lies inside its parent's.
    let root = if common.contains("/.git/modules/") { &top } else { common.trim_end_matches("/.git") };
    let listing = git(folder, &["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
    let remotes: Vec<_> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
    let chosen = remotes.iter().find(|(name, _)| *name == "remote.origin.url").or(remotes.first());
    let (root, birth) = (Some(root.to_owned()), Birth::of(&fs::metadata(common).ok()?));
    let remote = chosen.map(|(_, url)| remote_name(&local_remote(&top, url).unwrap_or_else(|| (*url).to_owned())));
    Some(Repository { root, remote, top: Some(top), birth })
}

/// Git keeps a remote that is a folder as it was typed, which can be relative to the checkout.
fn local_remote(top: &str, url: &str) -> Option<String> {
    let is_folder = url.split('/').next().is_some_and(|start| !start.contains(':'));
    let path = is_folder.then(|| Path::new(top).join(url))?;
    Some(path.canonicalize().unwrap_or_else(|_| tidied(&path)).to_string_lossy().into_owned())
}

/// As [`repository`], but a folder in none that is reached through a link has the link's end as its root.
pub fn repository_or_target(folder: &Path) -> Option<Repository> {
    repository(folder).or_else(|| {
        let target = folder.canonicalize().ok().filter(|target| folder.is_absolute() && target != folder)?;
        Some(Repository { root: Some(target.to_string_lossy().into_owned()), ..Repository::default() })
    })
}

/// Differs whenever git could answer differently, and costs no process. `root` is its last answer.
pub fn stamp(folder: &Path, root: Option<&str>) -> Option<i64> {
    let own = dot_git(folder)?;
    let settings = root
        .and_then(|root| [".git/config", "config"].iter().find_map(|name| Path::new(root).join(name).metadata().ok()));
    let changed = settings.map_or([0; 2], |settings| [settings.ctime(), settings.ctime_nsec()]);
    let numbers = changed.into_iter().chain([Birth::of(&own).nanoseconds, own.ino() as i64]);
    Some(numbers.fold(Key::default(), |key, number| key.nth(number as u64)).0)
}

fn dot_git(folder: &Path) -> Option<Metadata> {
    let folder = Some(folder).filter(|folder| folder.is_absolute() && folder.is_dir())?.canonicalize().ok()?;
    folder.ancestors().find_map(|above| above.join(".git").metadata().ok())
}

/// A repository's worktrees. It goes on listing those that were deleted, for three months unless told otherwise.
pub fn worktrees(root: &Path) -> Vec<PathBuf> {
    let entries =
        [".git/worktrees", "worktrees"].into_iter().flat_map(|list| fs::read_dir(root.join(list))).flatten().flatten();
    let folder = |entry: fs::DirEntry| {
        let link = fs::read_to_string(entry.path().join("gitdir")).ok()?;
        Some(tidied(entry.path().join(link.trim_end()).parent()?))
    };
    entries.filter_map(folder).collect()
}

/// Without `.` and `..`, worked out from the text alone, as the folders may be gone.
pub fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part != Component::ParentDir || tidy.ends_with("..") || !tidy.pop() {
            tidy.push(part);
        }
    }
    tidy
}

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    // A git hook that runs Hansard has these set to its own repository.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_COMMON_DIR");
    let output = command.arg("-C").arg(folder).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// One spelling for a remote, such as `github.com/example/app`, without the credentials that a URL can hold.
pub fn remote_name(url: &str) -> String {
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    let parts = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => url.split_once(':').filter(|(host, _)| !host.contains('/')),
    };
    let Some((authority, path)) = parts else { return url.to_owned() };
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    format!("{}/{}", host.to_lowercase(), path.trim_start_matches('/'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_a_remote_has_one_name() {
        for url in [
            "git@github.com:example/app.git",
            "https://GitHub.com/example/app/",
            "https://github.com/example/app/.git",
            "https://me:s3cret@github.com/example/app.git",
            "ssh://git@github.com:22/example/app.git",
        ] {
            assert_eq!(super::remote_name(url), "github.com/example/app", "{url}");
        }
        assert_eq!(super::remote_name("/srv/git/app.git"), "/srv/git/app");
    }
}
