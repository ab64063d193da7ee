//! A project with a coordinator, whose agents talk to the scripted model.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex};

use serde_json::Value;

use crate::model::ScriptedModel;
use crate::wait::DEADLINE;
use crate::{Background, Finished, Sandbox, run, wait_for};

pub struct Crew {
    pub model: ScriptedModel,
    pub folder: PathBuf,
    pub gates: Gates,
    variables: Vec<(&'static str, String)>,
    pub sandbox: Sandbox,
}

/// Lets a test hold the model's answer back, and know that it was asked for.
#[derive(Clone, Default)]
pub struct Gates(Arc<(Mutex<BTreeSet<Sign>>, Condvar)>);

/// A gate's name, and whether it was opened or only reached.
type Sign = (&'static str, bool);

impl Crew {
    /// The project is a repository with one commit.
    pub fn new(sandbox: Sandbox, source: &str) -> Crew {
        let (model, folder) = (ScriptedModel::start(), sandbox.repository("orchard", None));
        let crew = Crew { variables: model.set_up(&sandbox, &folder), model, folder, gates: Gates::default(), sandbox };
        crew.run(&["config", "set", "coordinator.harness", source]).success();
        crew
    }

    #[track_caller]
    pub fn start_watcher(&self) -> Background {
        let mut command = self.sandbox.hansard(&["watcher", "start", "--foreground"]);
        let watcher = Background::start(command.envs(self.variables.iter().cloned()));
        crate::wait_until("the watcher runs", || self.sandbox.watcher_status().pid == Some(watcher.pid()));
        watcher
    }

    /// In the project's folder.
    #[must_use]
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Finished {
        run(self.sandbox.hansard(arguments).current_dir(&self.folder).envs(self.variables.iter().cloned()))
    }

    #[track_caller]
    pub fn coordinator(&self, arguments: &[&str]) -> String {
        self.run(&[&["coordinator"], arguments].concat()).success()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.run(&["coordinator", "status", "--json"]).json()
    }

    #[track_caller]
    pub fn wait_for_state(&self, state: &str) -> Value {
        wait_for(&format!("the coordinator is {state}"), || {
            Some(self.status()).filter(|status| status["state"] == state)
        })
    }

    /// The one whose task starts so.
    #[track_caller]
    pub fn wait_for_thread(&self, task: &str, state: &str) -> Value {
        let is_meant = |thread: &Value| {
            thread["task"].as_str().is_some_and(|own| own.starts_with(task)) && thread["state"] == state
        };
        wait_for(&format!("{task:?} is {state}"), || {
            self.run(&["threads", "list", "--json"]).json::<Vec<Value>>().into_iter().find(is_meant)
        })
    }

    /// The texts of the coordinator's entries of one kind.
    #[track_caller]
    pub fn said(&self, kind: &str) -> Vec<String> {
        let entries: Vec<Value> = self.run(&["coordinator", "log", "--json"]).json();
        entries
            .iter()
            .filter(|entry| entry["kind"] == kind)
            .filter_map(|entry| entry["text"].as_str().map(str::to_owned))
            .collect()
    }

    #[track_caller]
    pub fn wait_for_reply(&self, part: &str) {
        crate::wait_until(&format!("the coordinator says {part:?}"), || {
            self.said("reply").iter().any(|reply| reply.contains(part))
        });
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        for arguments in [&["coordinator", "status"][..], &["coordinator", "log"], &["threads"]]
            .iter()
            .filter(|_| std::thread::panicking())
        {
            eprintln!("{}", self.run(arguments));
        }
    }
}

impl Gates {
    /// For the model: blocks until the test opens this gate.
    pub fn pass(&self, name: &'static str) {
        self.note(name, false);
        self.wait(name, true);
    }

    pub fn open(&self, name: &'static str) {
        self.note(name, true);
    }

    #[track_caller]
    pub fn wait_until_reached(&self, name: &'static str) {
        assert!(self.wait(name, false), "the model was never asked for {name}");
    }

    fn note(&self, name: &'static str, is_open: bool) {
        self.0.0.lock().expect("no thread panics with it").insert((name, is_open));
        self.0.1.notify_all();
    }

    fn wait(&self, name: &'static str, is_open: bool) -> bool {
        let seen = self.0.0.lock().expect("no thread panics with it");
        self.0
            .1
            .wait_timeout_while(seen, DEADLINE, |seen| !seen.contains(&(name, is_open)))
            .is_ok_and(|(_, wait)| !wait.timed_out())
    }
}
