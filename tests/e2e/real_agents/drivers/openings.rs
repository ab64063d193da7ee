//! What a conversation is opened with, and why it may not open.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use hansard_harnesses::headless::{Choice, End, Error, Event, is_installed};
use hansard_tests::{files_under, run};
use serde_json::Value;

use super::stage::{Stage, staged, to_end, with_both};
use super::talks::obey;

with_both!(choices_apply_on_resume, refusals_name_the_cause, recall_is_ours_ready_and_marked);

fn choice(model: &str, effort: &str, speed: &str) -> Choice {
    Choice { model: Some(model.to_owned()), effort: Some(effort.to_owned()), speed: Some(speed.to_owned()) }
}

/// The model, the effort and whether it was fast.
fn used(stage: &Stage) -> (String, String, bool) {
    let body: Value = serde_json::from_str(&stage.last_request()).unwrap();
    let effort = body["output_config"]["effort"].as_str().or(body["reasoning"]["effort"].as_str());
    let is_fast = body["speed"] == "fast" || body["service_tier"] == "priority";
    (body["model"].as_str().unwrap().to_owned(), effort.unwrap().to_owned(), is_fast)
}

fn choices_apply_on_resume(agent: &str) {
    staged(agent, obey, |stage| {
        assert!(is_installed(stage.driver));
        let offer = stage.driver.offer(&stage.process).unwrap();
        println!("{:?}", offer.defaults);
        assert!(files_under(&stage.home).keys().all(|path| path.extension().is_none_or(|ending| ending != "jsonl")));
        stage.turn("hello");
        let defaults = offer.defaults;
        assert_eq!(used(stage), (defaults.model.unwrap(), defaults.effort.unwrap(), defaults.speed.unwrap() == "fast"));

        let fast = offer.models.iter().find(|model| model.speeds.iter().any(|speed| speed == "fast")).unwrap();
        let other = offer.models.iter().find(|model| model.id.contains("sonnet") || model.id.contains("sol")).unwrap();
        for (model, effort, speed) in [(other, "low", "standard"), (fast, "high", "fast"), (fast, "low", "standard")] {
            stage.opening.choice = choice(&model.id, effort, speed);
            stage.opening.instructions = format!("Now it is {effort} and {speed}.");
            stage.turn("again");
            let name = model.resolves_to.clone().unwrap_or(model.id.clone());
            assert_eq!(used(stage), (name, effort.to_owned(), speed == "fast"));
            assert!(!stage.is_claude() || stage.last_request().contains(&stage.opening.instructions));
        }

        stage.opening.choice = choice(&fast.id, "low", "ultrafast");
        assert!(matches!(stage.refusal(), Error::Refused(words) if words.contains("ultrafast")));
        stage.opening.resume = None;
        stage.opening.choice = Choice { model: Some("--version".to_owned()), ..Choice::default() };
        assert_eq!(to_end(stage.begin("hello").as_mut()).pop(), Some(Event::Ended(End::Completed)));
        assert!(stage.last_request().contains(r#""model":"--version""#));
    });
}

fn refusals_name_the_cause(agent: &str) {
    staged(agent, obey, |stage| {
        for unknown in ["0199c1de-1111-4222-8333-444455556666", "--version"] {
            stage.opening.resume = Some(unknown.to_owned());
            let refusal = stage.refusal();
            assert!(matches!(&refusal, Error::NoSuchSession(id) if id == unknown), "{refusal}");
            assert_eq!(stage.received(None, "hello"), None);
        }
        stage.opening.resume = None;
        let mut talk = stage.begin("hello");
        to_end(talk.as_mut());
        let session = talk.session().to_owned();
        if !stage.is_claude() {
            assert!(stage.refusal().to_string().contains("already has an active writer"));
            drop(talk);
            run(Command::new("codex").args(["archive", &session])).success();
            assert!(stage.refusal().to_string().contains("archived"));
            run(Command::new("codex").args(["unarchive", &session])).success();
        } else {
            drop(talk);
        }
        stage.process.folder = stage.home.join("elsewhere");
        assert!(stage.refusal().to_string().ends_with("elsewhere does not exist"));
        fs::create_dir(&stage.process.folder).unwrap();
        stage.turn("moved");
        assert!(stage.last_request().contains("heard: hello"));

        let is_transcript = |path: &std::path::PathBuf| path.to_str().unwrap().ends_with(&format!("{session}.jsonl"));
        files_under(&stage.home).into_keys().filter(is_transcript).for_each(|path| fs::remove_file(path).unwrap());
        let refusal = stage.refusal();
        assert!(matches!(refusal, Error::NoSuchSession(_)), "{refusal}");

        stage.opening.resume = None;
        stage.opening.recall.program = "/no/such/hansard".to_owned();
        let refusal = stage.refusal();
        assert!(matches!(&refusal, Error::Refused(words) if words.contains("hansard")), "{refusal}");
    });
}

fn recall_is_ours_ready_and_marked(agent: &str) {
    staged(agent, obey, |stage| {
        let (hansard, slow) = (stage.opening.recall.program.clone(), stage.home.join("slow"));
        run(Command::new(&hansard).args(["recall", "install"])).success();
        let seen = stage.home.join("seen");
        let script = format!("#!/bin/sh\necho $HANSARD_RUN > {}\nsleep 2\nexec {hansard} \"$@\"\n", seen.display());
        fs::write(&slow, script).unwrap();
        fs::set_permissions(&slow, fs::Permissions::from_mode(0o755)).unwrap();
        stage.opening.recall.program = slow.to_str().unwrap().to_owned();

        let mut talk = stage.begin("search medlars");
        assert!(super::stage::replies(talk.as_mut())[0].contains("[hansard recall]"));
        let token = stage.process.token.as_deref().unwrap();
        assert_eq!(fs::read_to_string(&seen).unwrap().trim(), token);
        assert!(!run(Command::new("ps").args(["-Aww", "-o", "args"])).success().contains(token));
        drop(talk);
        let holders: Vec<_> = files_under(&stage.home)
            .into_iter()
            .filter(|(_, bytes)| memchr::memmem::find(bytes, token.as_bytes()).is_some())
            .map(|(path, _)| path)
            .collect();
        assert_eq!(holders, [seen]);
    });
}
