//! A driver takes its surroundings from its process, so each test runs again in a process that has a sandbox's.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs, thread};

use hansard_harnesses::Harness;
use hansard_harnesses::headless::{Choice, Driver, End, Error, Event, Opening, Process, Talk, received};
use hansard_harnesses::mcp::Launch;
use hansard_harnesses::process::keep_with;
use hansard_tests::model::{Answer, ScriptedModel, Turn};
use hansard_tests::{Sandbox, run};
use nix::sys::stat::Mode;

const BINARY: &str = "STAGE_BINARY";

/// Runs the current test again in a sandbox, where this returns the home folder. Outside it returns `None`.
pub fn in_sandbox(prepare: impl FnOnce(&Sandbox) -> Vec<(&'static str, String)>) -> Option<PathBuf> {
    if let Some(binary) = env::var_os(BINARY) {
        keep_with(binary.into());
        return env::home_dir();
    }
    let sandbox = Sandbox::new();
    let mut again = sandbox.command(env::current_exe().unwrap());
    again.args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    let printed = run(again.env(BINARY, sandbox.binary()).envs(prepare(&sandbox))).success();
    assert!(printed.contains("1 passed"), "{printed}");
    println!("{printed}");
    None
}

/// The model lives outside the sandbox's process, so `respond` cannot share memory with the test. Files do for that.
pub fn staged(agent: &str, respond: fn(&Turn) -> Answer, test: impl FnOnce(&mut Stage)) {
    let mut model = None;
    let home = in_sandbox(|sandbox| {
        let model = model.insert(ScriptedModel::start());
        let (home, count) = (sandbox.home().to_owned(), Arc::new(Mutex::new(0)));
        model.respond(move |turn| {
            let mut count = count.lock().unwrap();
            *count += 1;
            fs::write(home.join(format!("requests/{count:05}")), &turn.body).unwrap();
            drop(count);
            respond(turn)
        });
        sandbox.write("requests/00000", "");
        sandbox.write("orchard/README", "");
        // As if Hansard had been started from an agent's shell.
        let outer = [("CLAUDECODE", "1"), ("CLAUDE_CODE_CHILD_SESSION", "1"), ("CODEX_THREAD_ID", "outer")];
        model
            .set_up(sandbox, &sandbox.home().join("orchard"))
            .into_iter()
            .chain(outer.map(|(name, value)| (name, value.to_owned())))
            .collect()
    });
    let Some(home) = home else { return };
    let harness = hansard_harnesses::named(agent).unwrap();
    let token = Some(format!("run-{:x}", fastrand::u64(..)));
    let process = Process { folder: home.join("orchard"), umask: Mode::from_bits_truncate(0o022), token };
    let environment = [("HANSARD_HOME".to_owned(), env::var("HANSARD_HOME").ok())].into();
    let recall = Launch { program: env::var(BINARY).unwrap(), environment };
    let opening =
        Opening { resume: None, choice: Choice::default(), instructions: "Mind the frost.".to_owned(), recall };
    test(&mut Stage { harness, driver: harness.driver().unwrap(), home, process, opening });
}

pub struct Stage {
    pub harness: &'static dyn Harness,
    pub driver: &'static dyn Driver,
    pub home: PathBuf,
    pub process: Process,
    pub opening: Opening,
}

impl Stage {
    pub fn is_claude(&self) -> bool {
        self.driver.program() == "claude"
    }

    /// Opens the conversation, which later calls resume, and sends a prompt.
    pub fn begin(&mut self, prompt: &str) -> Box<dyn Talk> {
        let mut talk = self.driver.open(&self.process, &self.opening).unwrap();
        self.opening.resume = Some(talk.session().to_owned());
        talk.send(&[prompt.to_owned()]).unwrap();
        talk
    }

    /// The replies of a turn that must complete.
    pub fn turn(&mut self, prompt: &str) -> Vec<String> {
        replies(self.begin(prompt).as_mut())
    }

    pub fn refusal(&self) -> Error {
        self.driver.open(&self.process, &self.opening).err().expect("it should not open")
    }

    pub fn last_request(&self) -> String {
        let files = fs::read_dir(self.home.join("requests")).unwrap().map(|entry| entry.unwrap().path());
        fs::read_to_string(files.max().unwrap()).unwrap()
    }

    pub fn received(&self, since_ms: Option<i64>, text: &str) -> Option<bool> {
        received(self.harness, self.opening.resume.as_deref().unwrap(), since_ms, text).unwrap()
    }
}

pub fn next(talk: &mut dyn Talk) -> Event {
    let event = talk.next(Duration::from_mins(1)).unwrap().expect("something should happen");
    println!("{:.300}", format!("{event:?}"));
    event
}

/// The events up to and including the first that is wanted.
pub fn until(talk: &mut dyn Talk, is_wanted: impl Fn(&Event) -> bool) -> Vec<Event> {
    let mut events = vec![next(talk)];
    while let Some(last) = events.last().filter(|last| !is_wanted(last)) {
        assert!(!matches!(last, Event::Ended(_) | Event::Asked { request: Some(_), .. }), "unexpected: {events:?}");
        events.push(next(talk));
    }
    events
}

pub fn to_end(talk: &mut dyn Talk) -> Vec<Event> {
    until(talk, |event| matches!(event, Event::Ended(_)))
}

pub fn replies(talk: &mut dyn Talk) -> Vec<String> {
    let events = to_end(talk);
    assert_eq!(events.last(), Some(&Event::Ended(End::Completed)));
    events.into_iter().filter_map(|event| if let Event::Reply(text) = event { Some(text) } else { None }).collect()
}

/// Makes a test for each agent of each function that takes an agent's name.
macro_rules! with_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "needs the pinned claude on PATH, which .ci/run installs"]
            fn claude() {
                super::$test("claude");
            }

            #[test]
            #[ignore = "needs the pinned codex on PATH, which .ci/run installs"]
            fn codex() {
                super::$test("codex");
            }
        }
    )*};
}
pub(super) use with_both;
