//! Asks git which repository a folder is in.

use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Repository {
    /// The main checkout, also for a folder in a worktree.
    pub root: Option<String>,
    pub remote: Option<String>,
}

/// `None` when the folder is gone, is in no repository, or git is not installed.
pub fn repository(folder: &Path) -> Option<Repository> {
    if !folder.is_absolute() || !folder.is_dir() || !folder.ancestors().any(|above| above.join(".git").exists()) {
        return None;
    }
    let common = git(folder, &["rev-parse", "--path-format=absolute", "--git-common-dir"])?;
    let root = common.trim_end().trim_end_matches("/.git").to_owned();
    let listing = git(folder, &["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
    let remotes: Vec<_> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
    let chosen = remotes.iter().find(|(name, _)| *name == "remote.origin.url").or(remotes.first());
    Some(Repository { root: Some(root), remote: chosen.map(|(_, url)| remote_name(url)) })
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
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git");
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
            "https://me:s3cret@github.com/example/app.git",
            "ssh://git@github.com:22/example/app.git",
        ] {
            assert_eq!(super::remote_name(url), "github.com/example/app", "{url}");
        }
        assert_eq!(super::remote_name("/srv/git/app.git"), "/srv/git/app");
    }
}
