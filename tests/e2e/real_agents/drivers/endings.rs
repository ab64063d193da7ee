//! When a talk is over, and what is left of it.

use std::time::Duration;
use std::{fs, thread};

use hansard_harnesses::headless::{Decision, End, Error, Event, Talk};
use hansard_harnesses::process::is_in_use;
use hansard_tests::model::{Answer, Turn};
use hansard_tests::wait_until;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::stage::{Stage, next, replies, staged, with_both};
use super::talks::{approval, obey};

with_both!(
    subagents_are_waited_for,
    shells_do_not_hold_the_turn_or_outlive_it,
    a_prompt_is_answered_however_late_it_comes,
    received_tells_what_a_resumed_model_sees,
);

fn in_the_background(turn: &Turn) -> Answer {
    let is_claude = turn.model.starts_with("claude");
    let tool = |name, input| Answer { tool: Some((name, input)), ..Answer::default() };
    let (task, server) = ("create delegated", "env -i sleep 600 & touch up; sleep 600");
    match turn.prompt.as_str() {
        prompt if prompt.contains(task) && !turn.results.is_empty() => Answer::say("From the subagent."),
        "delegate" if !turn.results.is_empty() => {
            // Long enough for the subagent to begin, as with any real model.
            thread::sleep(Duration::from_millis(500));
            Answer::say("Done.")
        }
        _ if !turn.results.is_empty() => Answer::say("Done."),
        "delegate" if is_claude => {
            tool("Agent", json!({"description": "Part", "prompt": task, "run_in_background": true}))
        }
        "delegate" => {
            tool("collaboration.spawn_agent", json!({"task_name": "part", "fork_turns": "none", "message": task}))
        }
        "serve" if is_claude => tool("Bash", json!({"command": server, "run_in_background": true})),
        "serve" => {
            tool("exec", json!(format!("await tools.exec_command({})", json!({"cmd": server, "yield_time_ms": 250}))))
        }
        prompt if prompt.contains(task) => {
            // Until its parent's turn is over.
            thread::sleep(Duration::from_millis(1500));
            Answer::create("delegated", "one\n")
        }
        _ => obey(turn),
    }
}

fn subagents_are_waited_for(agent: &str) {
    staged(agent, in_the_background, |stage| {
        let mut talk = stage.begin("delegate");
        let request = approval(talk.as_mut(), "delegated\n+one");
        talk.decide(&request, &Decision::Approve).unwrap();
        assert!(!replies(talk.as_mut()).contains(&"From the subagent.".to_owned()));
        assert!(stage.process.folder.join("delegated").exists());
        drop(talk);

        stage.opening.resume = None;
        fs::remove_file(stage.process.folder.join("delegated")).unwrap();
        let mut talk = stage.begin("delegate");
        approval(talk.as_mut(), "delegated");
        talk.interrupt().unwrap();
        assert_eq!(end_of(talk.as_mut()), End::Interrupted);
    });
}

/// Approves whatever is asked.
fn end_of(talk: &mut dyn Talk) -> End {
    loop {
        match next(talk) {
            Event::Asked { request: Some(request), .. } => talk.decide(&request, &Decision::Approve).unwrap(),
            Event::Ended(end) => return end,
            _ => {}
        }
    }
}

fn shells_do_not_hold_the_turn_or_outlive_it(agent: &str) {
    staged(agent, in_the_background, |stage| {
        let mut talk = stage.begin("serve");
        assert_eq!(end_of(talk.as_mut()), End::Completed);
        wait_until("the server is up", || stage.process.folder.join("up").exists());
        assert_eq!(talk.next(Duration::from_millis(100)).unwrap(), None);
        drop(talk);
        assert!(!is_in_use(&stage.process.folder));
    });
}

fn a_prompt_is_answered_however_late_it_comes(agent: &str) {
    staged(agent, obey, |stage| {
        let (mut talk, mut random) = (stage.begin("hello"), fastrand::Rng::with_seed(7));
        replies(talk.as_mut());
        for round in 0..60 {
            let words = ["early", "late"].map(|word| format!("{word}-{round}-word"));
            talk.send(&words[..1]).unwrap();
            // A turn ends a moment after its reply.
            if random.bool() {
                while !matches!(next(talk.as_mut()), Event::Reply(_)) {}
            }
            thread::sleep(Duration::from_micros(random.u64(..8000)));
            talk.send(&words[1..]).unwrap();
            assert!(replies(talk.as_mut()).last().unwrap().contains(&words[1]));
            let request = stage.last_request();
            for word in words {
                let echoes = request.matches(&format!("heard: {word}")).count();
                assert_eq!(request.matches(&word).count() - echoes, 1, "{word}");
            }
        }
    });
}

/// Kills the agent's own processes, which are the keeper's child and, for Codex from npm, that one's.
fn crash(stage: &Stage) {
    let table = hansard_tests::run(std::process::Command::new("ps").args(["-A", "-o", "pid=,ppid="])).success();
    let numbers: Vec<i32> = table.split_whitespace().map(|number| number.parse().unwrap()).collect();
    let children = |parents: Vec<i32>| -> Vec<i32> {
        numbers.chunks(2).filter(|row| parents.contains(&row[1])).map(|row| row[0]).collect()
    };
    let agents = children(children(vec![std::process::id() as i32]));
    let inner = if stage.is_claude() { Vec::new() } else { children(agents.clone()) };
    inner.into_iter().chain(agents).for_each(|pid| _ = kill(Pid::from_raw(pid), Signal::SIGKILL));
}

fn received_tells_what_a_resumed_model_sees(agent: &str) {
    staged(agent, obey, |stage| {
        // What has ended is on disk.
        let mut talk = stage.begin("hello");
        replies(talk.as_mut());
        crash(stage);
        drop(talk);
        let now = jiff::Timestamp::now().as_millisecond();
        assert_eq!([None, Some(now)].map(|since| stage.received(since, "hello")), [Some(true), Some(false)]);
        assert_eq!(stage.received(None, "heard: hello"), Some(false));

        let moments = [0, 15, 70, 300].into_iter().flat_map(|wait| [0, 1, 2, 3].map(|how| (wait, how)));
        for (wait, how) in moments {
            let word = format!("delivery-{wait}-{how}-word");
            let mut talk = stage.begin(if how == 0 { &word } else { "run touch ran; sleep 0.02" });
            if how > 0 {
                let request = approval(talk.as_mut(), "touch ran");
                talk.send(std::slice::from_ref(&word)).unwrap();
                match how {
                    1 => talk.decide(&request, &Decision::Approve).unwrap(),
                    2 => talk.interrupt().unwrap(),
                    _ => {}
                }
            }
            thread::sleep(Duration::from_millis(wait));
            if how < 3 {
                crash(stage);
                let error = std::iter::repeat_with(|| talk.next(Duration::from_mins(1))).find_map(Result::err).unwrap();
                assert!(matches!(error, Error::Process(_)) && error.to_string().contains("signal 9"), "{error}");
            }
            drop(talk);
            let received = stage.received(Some(now), &word);
            stage.turn("go on");
            assert_eq!(received, Some(stage.last_request().contains(&word)), "{word}");
        }
    });
}
