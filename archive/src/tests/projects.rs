use std::collections::BTreeMap;
use std::process::Command;

use proptest::prelude::*;

use super::*;
use crate::{Portfolio, Project, Regroup};

/// Checkouts, folders in and beside them, and folders that do not exist.
const FOLDERS: [&str; 12] = [
    "app",
    "app/src",
    "app/gone",
    "app.worktrees/gone",
    "beside",
    "listed/src",
    "clone",
    "second",
    "plain",
    "plain/gone",
    "lost",
    "lost/deep",
];

fn checkouts() -> TempDir {
    let root = TempDir::new().unwrap();
    for command in [
        "init -q app",
        "-C app -c user.name=A -c user.email=a@example.com commit -qm Start --allow-empty",
        "-C app remote add origin git@example.com:Ada/App.git",
        "-C app worktree add -q ../beside",
        "-C app worktree add -q ../listed",
        "clone -q app clone",
        "init -q second",
        "-C second remote add origin git@example.com-work:ada/app",
        "init -q plain",
    ] {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        assert!(git.current_dir(root.path()).args(command.split(' ')).status().unwrap().success(), "{command}");
    }
    fs::create_dir(root.path().join("app/src")).unwrap();
    fs::remove_dir_all(root.path().join("listed")).unwrap();
    root
}

fn session_in(scratch: &Scratch, cwd: String, format: Format, seed: u64) {
    Transcript::new(&scratch.home(), Opening { cwd, seed, ..Opening::new(format) }).prompt(&prose(seed, 5)).save();
}

fn placed(archive: &Archive) -> BTreeMap<String, Option<String>> {
    let sessions = archive.sessions(&Filter::default(), true, None).unwrap();
    sessions.into_iter().map(|session| (session.id, session.project)).collect()
}

#[test]
fn a_session_s_project_does_not_depend_on_the_order_of_import() {
    let root = checkouts();
    // Codex reports a remote, and Claude Code none.
    let session = (prop::sample::select(&FOLDERS[..]), prop::bool::weighted(0.25));
    let sessions = prop::collection::vec(session, 2..7).prop_map(|all| Vec::from_iter((1..).zip(all)));
    proptest!(seeded(16), |(sessions in sessions.prop_shuffle())| {
        let (mut at_once, mut in_turn) = (Scratch::new(), Scratch::new());
        for (seed, (folder, reports)) in sessions {
            let format = if reports { Format::Codex } else { Format::Claude };
            for scratch in [&at_once, &in_turn] {
                session_in(scratch, root.path().join(folder).to_str().unwrap().to_owned(), format, seed);
            }
            in_turn.import();
        }
        at_once.import();
        prop_assert_eq!(placed(&in_turn.archive()), placed(&at_once.archive()));
        in_turn.rebuild();
        prop_assert_eq!(placed(&in_turn.archive()), placed(&at_once.archive()));
    });
}

fn regroupings() -> impl Strategy<Value = Regroup> {
    let of = |all: &'static [&'static str]| prop::sample::select(all).prop_map(str::to_owned);
    let (name, pattern) = (|| of(&["Oak", "Elm", "Ash"]), || of(&["/w/a", "/w/a/x", "/w/?", "/w/c"]));
    let project = || of(&["/w/a", "/w/a/x", "/w/b", "/w/c", "Oak", "Elm"]);
    let projects = |count| prop::collection::vec(project(), count);
    prop_oneof![
        (project(), name()).prop_map(|(project, name)| Regroup::Rename { project, name }),
        (projects(2..4), prop::option::of(name())).prop_map(|(projects, name)| Regroup::Combine { projects, name }),
        project().prop_map(|part| Regroup::Detach { part }),
        project().prop_map(|project| Regroup::Remove { project }),
        (pattern(), project()).prop_map(|(pattern, project)| Regroup::AddRule { pattern, project }),
        pattern().prop_map(|pattern| Regroup::RemoveRule { pattern }),
        (name(), projects(1..3)).prop_map(|(portfolio, projects)| Regroup::AddToPortfolio { portfolio, projects }),
        (name(), projects(0..2)).prop_map(|(portfolio, projects)| Regroup::RemoveFromPortfolio { portfolio, projects }),
    ]
}

/// Checks that no two projects have one name, and that each counts just the conversations that are said to be in it.
fn grouped(archive: &Archive) -> (Vec<Project>, Vec<Portfolio>) {
    let (projects, mut counted) = (archive.projects(None).unwrap(), BTreeMap::new());
    placed(archive).into_values().for_each(|name| *counted.entry(name.unwrap()).or_insert(0) += 1);
    for project in &projects {
        assert_eq!(projects.iter().filter(|other| other.name == project.name).count(), 1, "{projects:#?}");
        assert_eq!(counted.remove(&project.name).unwrap_or(0), project.conversations, "{projects:#?}");
        let shown = archive.projects(Some(&archive.subject(&project.id).unwrap())).unwrap();
        assert_eq!(shown, std::slice::from_ref(project));
    }
    assert_eq!(counted, BTreeMap::new());
    (projects, archive.portfolios().unwrap())
}

#[test]
fn any_regrouping_keeps_each_conversation_in_one_project_and_is_undone_exactly() {
    let mut scratch = Scratch::new();
    for (seed, folder) in (1..).zip(["/w/a", "/w/a", "/w/a/x", "/w/b", "/w/c"]) {
        session_in(&scratch, folder.to_owned(), Format::Claude, seed);
    }
    scratch.import();
    let archive = scratch.archive();
    proptest!(seeded(60), |(changes in prop::collection::vec(regroupings(), 1..14))| {
        while archive.undo_regroup().is_ok() {}
        let mut states = vec![grouped(&archive)];
        for change in &changes {
            let is_made = archive.regroup(change).is_ok();
            let state = grouped(&archive);
            prop_assert!(is_made || states.last() == Some(&state));
            states.push(state);
        }
        // A change that is refused, or changes nothing, is no step.
        let mut undone = vec![grouped(&archive)];
        while archive.undo_regroup().is_ok() {
            undone.push(grouped(&archive));
        }
        undone.reverse();
        undone.dedup();
        states.dedup();
        prop_assert_eq!(undone, states);
    });
}
