//! The brief, the settings, and going on in another agent.

use std::fs;
use std::sync::{Arc, Mutex};

use hansard_tests::crew::Crew;
use hansard_tests::model::{Answer, Turn};
use serde_json::Value;

use super::{crew, with_each_agent};

with_each_agent!(
    changes_apply_from_the_next_message_and_a_deleted_conversation_comes_back,
    work_goes_on_in_the_other_agent
);

/// Gives a function that returns the turns that the model has been asked since its last call.
fn listen(crew: &Crew) -> impl Fn() -> Vec<Turn> + use<> {
    let turns = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&turns);
    crew.model.respond(move |turn| {
        heard.lock().unwrap().push(turn.clone());
        Answer::say("We settled on medlars.")
    });
    move || std::mem::take(&mut *turns.lock().unwrap())
}

fn changes_apply_from_the_next_message_and_a_deleted_conversation_comes_back(source: &str) {
    let crew = crew(source);
    let (heard, _watcher) = (listen(&crew), crew.start_watcher());
    let say = |text: &str| {
        assert!(heard().is_empty(), "a change sent something");
        crew.coordinator(&["send", "--wait", text]);
        heard().pop().expect("the model was asked")
    };
    crew.coordinator(&["brief", "Prefer old varieties"]);
    let first = say("Which tree?");
    assert!(first.body.contains("Prefer old varieties") && first.prompt == "Which tree?");

    let offer: Value = crew.run(&["coordinator", "settings", "--json"]).json();
    let name = |model: &Value| model["resolves_to"].as_str().or(model["id"].as_str()).unwrap().to_owned();
    let other = offer["models"]
        .as_array()
        .unwrap()
        .iter()
        .find(|model| !name(model).starts_with(&first.model) && model["efforts"][0] == "low")
        .unwrap();
    assert!(offer["defaults"]["model"].as_str().unwrap().starts_with(&first.model));
    crew.run(&["config", "set", "coordinator.model", other["id"].as_str().unwrap()]).success();
    crew.run(&["config", "set", "coordinator.effort", "low"]).success();
    assert!(crew.run(&["config", "set", "coordinator.effort", "heroic"]).failure().contains("it offers low"));
    assert!(crew.run(&["config", "set", "coordinator.speed", "ultrafast"]).failure().contains("has no speed"));
    crew.coordinator(&["brief", "Prefer dwarf stock"]);
    let second = say("And then?");
    assert!(name(other).starts_with(&second.model) && second.body.contains(r#""effort":"low""#), "{}", second.model);
    assert!(second.prompt.contains("Prefer dwarf stock") && second.body.contains("Which tree?"));

    ["coordinator.model", "coordinator.effort"]
        .iter()
        .for_each(|key| drop(crew.run(&["config", "unset", key]).success()));
    crew.sandbox.import();
    [".claude/projects", ".codex/sessions"]
        .iter()
        .for_each(|folder| drop(fs::remove_dir_all(crew.sandbox.home().join(folder))));
    let third = say("Go on");
    assert!(
        third.model == first.model && third.prompt == "Go on" && third.body.contains("And then?"),
        "{} {}",
        third.model,
        third.prompt
    );
    assert_eq!(crew.sandbox.sessions().len(), 1);

    crew.run(&["forget", "--yes", &crew.sandbox.sessions()[0].id]).success();
    assert!(crew.sandbox.places_that_hold("Which tree?").is_empty() && !say("Afresh").body.contains("Which tree?"));
}

fn work_goes_on_in_the_other_agent(source: &str) {
    let (crew, other) = (crew(source), if source == "claude" { "codex" } else { "claude" });
    let (heard, watcher) = (listen(&crew), crew.start_watcher());
    crew.coordinator(&["send", "--wait", "Which tree?"]);
    let first = crew.status()["native_id"].as_str().unwrap().to_owned();
    crew.run(&["config", "set", "coordinator.model", "only-of-that-agent"]).success();
    crew.run(&["config", "set", "coordinator.harness", other]).success();
    crew.coordinator(&["send", "--wait", "And then?"]);
    let (turn, earlier) = (heard().pop().unwrap(), crew.sandbox.session(&first).expect("it was archived first").id);
    let knows_all =
        |turn: &Turn| ["Which tree?", "We settled on medlars.", &earlier].iter().all(|part| turn.prompt.contains(part));
    assert!(
        knows_all(&turn) && turn.prompt.ends_with("And then?") && turn.model != "only-of-that-agent",
        "{}",
        turn.prompt
    );
    assert_eq!(crew.said("user"), ["Which tree?", "And then?"]);

    assert!(watcher.stop().success());
    let handed: Value = crew.run(&["handoff", &earlier[..8], "--to", other, "--json"]).json();
    assert!(knows_all(&heard().pop().unwrap()));
    crew.sandbox.import();
    let sessions: Vec<Value> = crew.run(&["sessions", "list", "--source", other, "--json"]).json();
    assert_eq!(
        Vec::from_iter(sessions.iter().map(|session| (&session["continues"], session["user_messages"].as_u64()))),
        [(&handed["continues"], Some(0)), (&handed["continues"], Some(1))]
    );
    assert_eq!(crew.run(&["show", &earlier]).success().matches("Continued in").count(), 2);
}
