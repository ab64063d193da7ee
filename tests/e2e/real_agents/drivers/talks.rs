//! Prompts, replies and requests.

use std::fs;

use hansard_harnesses::headless::{Ask, Decision, End, Event, Question, Talk};
use hansard_tests::model::{Answer, Turn};
use serde_json::json;

use super::stage::{replies, staged, to_end, until, with_both};

with_both!(text_stays_text, requests_wait_for_the_user, steering_and_interrupting, failures_are_told_apart);

/// Does what the prompt's first word says, and then repeats the result. Any other prompt is repeated itself.
pub fn obey(turn: &Turn) -> Answer {
    match (turn.prompt.split_once(' ').unwrap_or_default(), turn.results.last()) {
        (_, Some(result)) => Answer::say(format!("result: {result}")),
        (("run", command), _) => Answer::run(command),
        (("create", path), _) => Answer::create(path, "one\ntwo\n"),
        (("ask", question), _) => Answer::ask(question, &["Medlar", "Quince"]),
        (("search", query), _) => Answer::call("search", json!({ "query": query })),
        (("fail", status), _) => Answer::fail(status.parse().unwrap()),
        (("stream", text), _) => Answer::stream(text),
        _ => Answer::say(format!("heard: {}", turn.prompt)),
    }
}

pub fn asked(talk: &mut dyn Talk) -> (Option<String>, Ask) {
    match until(talk, |event| matches!(event, Event::Asked { .. })).pop() {
        Some(Event::Asked { request, ask }) => (request, ask),
        _ => unreachable!(),
    }
}

/// The id of the next request, which must show this text.
pub fn approval(talk: &mut dyn Talk, shown: &str) -> String {
    let (request, ask) = asked(talk);
    assert!(matches!(&ask, Ask::Approval { detail, .. } if detail.contains(shown)), "{ask:?}");
    request.unwrap()
}

fn text_stays_text(agent: &str) {
    staged(agent, obey, |stage| {
        stage.opening.instructions = format!("--{} The last instruction.", "Long. ".repeat(30_000));
        fs::write(stage.process.folder.join("private"), "pomander").unwrap();
        for prompt in ["/clear", "!touch made", "--help @private \"日本語\"\n$HOME"] {
            assert_eq!(stage.turn(prompt), [format!("heard: {prompt}")]);
            assert_eq!(stage.received(None, prompt), Some(true));
        }
        let request = stage.last_request();
        assert!(request.contains("The last instruction.") && request.contains("heard: /clear"));
        assert!(!request.contains("pomander") && !stage.process.folder.join("made").exists());

        let mut talk = stage.begin("stream in three pieces");
        let pieces = ["in ", "three ", "pieces"].map(|piece| Event::Writing(piece.to_owned()));
        let rest = [Event::Reply("in three pieces".to_owned()), Event::Ended(End::Completed)];
        assert_eq!(to_end(talk.as_mut()), [&pieces[..], &rest].concat());
        assert!(talk.send(&[" ".to_owned()]).is_err());
        talk.send(&["first".to_owned(), String::new(), "/second".to_owned()]).unwrap();
        assert_eq!(replies(talk.as_mut())[0].split_whitespace().collect::<Vec<_>>(), ["heard:", "first", "/second"]);
    });
}

fn requests_wait_for_the_user(agent: &str) {
    staged(agent, obey, |stage| {
        let folder = stage.process.folder.clone();
        assert!(stage.turn("search medlars")[0].contains("[hansard recall]"));
        for (prompt, shown, file) in [("run touch ran", "touch ran", "ran"), ("create new", "new\n+one\n+two", "new")] {
            for decision in [Decision::Deny(String::new()), Decision::Deny("Too cold.".to_owned()), Decision::Approve] {
                let mut talk = stage.begin(prompt);
                let request = approval(talk.as_mut(), shown);
                assert!(talk.decide(&request, &Decision::Answers(vec!["yes".to_owned()])).is_err());
                talk.decide(&request, &decision).unwrap();
                let said = replies(talk.as_mut()).concat();
                assert_eq!(folder.join(file).exists(), decision == Decision::Approve);
                assert_eq!(said.contains("Too cold."), decision == Decision::Deny("Too cold.".to_owned()));
            }
        }
        assert_eq!(fs::read_to_string(folder.join("new")).unwrap(), "one\ntwo\n");

        let mut talk = stage.begin("ask Which fruit?");
        let (request, ask) = asked(talk.as_mut());
        let options = vec!["Medlar".to_owned(), "Quince".to_owned()];
        assert_eq!(ask, Ask::Questions(vec![Question { text: "Which fruit?".to_owned(), options }]));
        assert_eq!(request.is_some(), stage.is_claude());
        match request {
            Some(request) => talk.decide(&request, &Decision::Answers(vec!["Sorb".to_owned()])).unwrap(),
            None => talk.send(&["Sorb".to_owned()]).unwrap(),
        }
        assert!(replies(talk.as_mut()).last().unwrap().contains("Sorb"));
    });
}

fn steering_and_interrupting(agent: &str) {
    staged(agent, obey, |stage| {
        let mut talk = stage.begin("run touch ran");
        let request = approval(talk.as_mut(), "touch ran");
        talk.send(&["a steer".to_owned(), "in two parts".to_owned()]).unwrap();
        talk.decide(&request, &Decision::Approve).unwrap();
        let said = replies(talk.as_mut()).pop().unwrap();
        assert_eq!(said.split_whitespace().collect::<Vec<_>>().join(" "), "heard: a steer in two parts");
        drop(talk);
        assert_eq!(stage.received(None, "in two parts"), Some(true));

        let mut talk = stage.begin("run touch never");
        let request = approval(talk.as_mut(), "touch never");
        talk.send(&["a prompt that waits".to_owned()]).unwrap();
        talk.interrupt().unwrap();
        assert_eq!(to_end(talk.as_mut()), [Event::Withdrawn(request.clone()), Event::Ended(End::Interrupted)]);
        talk.decide(&request, &Decision::Approve).unwrap();
        drop(talk);
        assert!(!stage.process.folder.join("never").exists());
        assert_eq!(stage.turn("hello"), ["heard: hello"]);

        let mut talk = stage.begin("run touch never");
        talk.interrupt().unwrap();
        let mut events = std::iter::repeat_with(|| super::stage::next(talk.as_mut()));
        assert_eq!(events.find(|event| matches!(event, Event::Ended(_))), Some(Event::Ended(End::Interrupted)));
    });
}

fn failures_are_told_apart(agent: &str) {
    staged(agent, obey, |stage| {
        let events = to_end(stage.begin("fail 429").as_mut());
        assert!(matches!(&events[..], [Event::Ended(End::Limit(_))]), "{events:?}");
        stage.opening.resume = None;
        let events = to_end(stage.begin("fail 400").as_mut());
        assert!(matches!(&events[..], [Event::Ended(End::Failed(words))] if words.contains("Scripted failure 400")));
    });
}
