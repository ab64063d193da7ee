//! Services that refuse, limit, fail or mislead.

use std::fs;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::server::{Response, echo};
use super::*;

/// How many seconds the one unfinished job has yet to wait.
fn wait_of_the_job(sandbox: &Sandbox) -> i64 {
    let [job] = &sandbox.jobs()[..] else { panic!("{:?}", sandbox.jobs()) };
    job.run_at.as_second() - Timestamp::now().as_second()
}

#[test]
fn a_refused_key_stops_the_service_until_a_new_one_is_given() {
    for service in Service::ALL {
        let (sandbox, server) = archived(service, 1);
        server.take_fetched();
        server.state().key = "another-key".to_owned();
        server.state().conversations[0].add_turn();
        let advice =
            format!("(HTTP 401, unauthorized); to give a new key, run: hansard cloud enable {}", service.name());
        assert!(refresh(&sandbox).failure().contains(&advice));
        assert_eq!(server.state().requests.len(), 1);
        assert!(listed(&sandbox, service)["last_error"].as_str().unwrap().contains(&advice));
        assert!(sandbox.run(&["status", "--json"]).success().contains(&advice));
        assert!(wait_of_the_job(&sandbox) > 23 * 3600);

        // The address and the rest are remembered.
        assert_eq!(listed(&sandbox, service)["url"], server.url());
        with_input(&sandbox, &["cloud", "enable", &service.name(), "--url", &server.url()], "another-key").success();
        assert_eq!(said(&sandbox, "talk000").len(), 4);
        assert_eq!((&listed(&sandbox, service)["last_error"], sandbox.jobs().len()), (&Value::Null, 0));
    }
}

#[test]
fn a_short_retry_after_is_waited_out() {
    for service in Service::ALL {
        let (sandbox, server) = (Sandbox::new(), serve(service, 3));
        let mut limit = Some(Response::new(429, "").with("Retry-After", "2"));
        server.interfere(move |request| limit.take_if(|_| request.path.contains("talk001")));
        enable(&sandbox, &server, KEY).success();
        assert_eq!(ids(&sandbox).len(), 3);
        let requests = server.state().requests.clone();
        let limited = requests.iter().position(|request| request.path.contains("talk001")).unwrap();
        assert!(requests[limited + 1].at - requests[limited].at >= Duration::from_secs(2), "{service:?}");
    }
}

#[test]
fn a_long_retry_after_is_waited_for_in_the_queue_and_what_came_before_is_kept() {
    for (number, service) in Service::ALL.into_iter().enumerate() {
        let (sandbox, server) = (Sandbox::new(), serve(service, 3));
        server.interfere(move |request| {
            let date = || (Timestamp::now() + 1.hour()).strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
            let wait = if number % 2 == 0 { "3600".to_owned() } else { date() };
            request.path.contains("talk001").then(|| Response::new(429, "").with("Retry-After", &wait))
        });
        assert!(enable(&sandbox, &server, KEY).failure().contains("too many requests"));
        assert_eq!((ids(&sandbox), spooled(&sandbox).len()), (vec!["talk002".to_owned()], 0));
        assert!((3500..=3602).contains(&wait_of_the_job(&sandbox)), "{service:?}");

        let asked = server.state().requests.len();
        assert!(refresh(&sandbox).failure().contains("too many requests"));
        assert_eq!(server.state().requests.len(), asked);
    }
}

#[test]
fn one_conversation_that_fails_does_not_cost_the_others() {
    for (service, (status, body)) in Service::ALL.into_iter().zip([
        (500, ""),
        (403, ""),
        (200, "{\"activities\":[{"),
        (200, "<html>"),
        (200, "<html>"),
    ]) {
        let (sandbox, server) = (Sandbox::new(), serve(service, 3));
        server.interfere(move |request| request.path.contains("talk001").then(|| Response::new(status, body)));
        let error = enable(&sandbox, &server, KEY).failure();
        assert!(error.contains("1 could not be fetched; the first was talk001"), "{error}");
        assert_eq!(ids(&sandbox), ["talk000", "talk002"]);
        server.interfere(|_| None);
        server.take_fetched();
        refresh(&sandbox).success();
        assert_eq!((server.take_fetched(), ids(&sandbox).len()), (vec!["talk001".to_owned()], 3));
    }
}

#[test]
fn pages_that_go_round_are_given_up() {
    for service in Service::ALL {
        let (sandbox, server) = (Sandbox::new(), serve(service, 1));
        let (items, mut cursor) = (vec![service.entry(&Conversation::new(0)); 50], 0);
        server.interfere(move |request| {
            cursor += 1;
            let next = cursor.to_string();
            let page = json!({"items": items, "sessions": items, "nextCursor": next, "end_cursor": next,
                "nextPageToken": next, "cursor": next});
            (!request.path.contains("talk")).then(|| Response::json(page))
        });
        assert!(enable(&sandbox, &server, KEY).failure().contains("do not come to an end"), "{service:?}");
        assert_eq!(ids(&sandbox), ["talk000"]);
    }
}

#[test]
fn a_key_follows_no_redirect_and_no_proxy_sees_it_in_the_clear() {
    let (sandbox, server) = archived(Service::Jules, 1);
    let elsewhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    elsewhere.set_nonblocking(true).unwrap();
    let address = format!("http://{}", elsewhere.local_addr().unwrap());
    run(sandbox.hansard(&["cloud", "refresh"]).envs([("http_proxy", &address), ("ALL_PROXY", &address)])).success();
    server.interfere(move |_| Some(Response::new(307, "").with("Location", &address)));
    assert!(refresh(&sandbox).failure().contains("HTTP 307"));
    assert!(elsewhere.accept().is_err());
}

#[test]
fn the_key_is_in_its_own_file_and_nowhere_else() {
    for service in Service::ALL {
        let (sandbox, server) = (Sandbox::new(), serve(service, 1));
        server.state().conversations[0].messages[1] = format!("It is {KEY}.");
        let mut printed = vec![enable(&sandbox, &server, KEY).to_string()];
        assert_eq!(said(&sandbox, "talk000")[1], "It is [key].");
        for (status, code) in [(500, "internal"), (400, KEY), (400, &KEY[..12]), (200, ""), (401, "unauthorized")] {
            server.interfere(move |request| Some(Response::new(status, echo(request, code))));
            printed.push(refresh(&sandbox).failure());
        }
        let restored = sandbox.home().join("restored");
        sandbox.run(&["restore", "--all", "--to", restored.to_str().unwrap()]).success();
        let commands = ["config list", "cloud list", "cloud list --json", "jobs list --all --json", "jobs stats"];
        for command in commands.into_iter().chain(["status", "status --json", "doctor", "watcher logs"]) {
            printed.push(sandbox.run(&command.split(' ').collect::<Vec<_>>()).to_string());
        }
        assert!(printed.last().unwrap().contains("HTTP 500, internal"));

        let own = sandbox.hansard_home().join(format!("keys/{}.toml", service.source()));
        assert_eq!((mode(&own), mode(own.parent().unwrap())), (0o600, 0o700));
        fs::write(&own, format!("key = \"{KEY}")).unwrap();
        printed.extend([refresh(&sandbox).failure(), sandbox.run(&["cloud", "list"]).success()]);
        assert!(printed.last().unwrap().contains("is damaged"));
        sandbox.run(&["cloud", "disable", &service.name()]).success();

        let files =
            [sandbox.hansard_home(), &restored].map(|folder| Vec::from_iter(files_under(folder).into_keys())).concat();
        printed.extend(files.iter().map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()));
        assert!(printed.iter().any(|text| text.contains("It is [key].")));
        for spelling in [&KEY[..12], &BASE64_STANDARD.encode(&KEY[..12])] {
            assert_eq!(printed.iter().find(|text| text.contains(spelling)), None, "{service:?}");
        }
    }
}

#[test]
#[ignore = "takes a minute"]
fn a_minute_of_silence_ends_a_refresh_and_what_came_before_is_kept() {
    let (sandbox, server) = (Sandbox::new(), serve(Service::Jules, 3));
    let silence = Duration::from_secs(100);
    server.interfere(move |request| request.path.contains("talk001").then(|| Response::new(200, "").after(silence)));
    assert!(enable(&sandbox, &server, KEY).failure().contains("jules: no progress for 60 seconds"));
    assert_eq!(ids(&sandbox), ["talk002"]);
}

#[test]
fn only_an_outage_stops_a_refresh_after_many_failures() {
    for (status, expected, archived) in [(400, "12 could not be fetched", 1), (500, "HTTP 500", 0)] {
        let (sandbox, server) = (Sandbox::new(), serve(Service::Jules, 13));
        // On one page, as an answer to the list would end the row.
        let all: Vec<_> = server.state().conversations.iter().rev().map(|one| Service::Jules.entry(one)).collect();
        server.interfere(move |request| match request.path.as_str() {
            "sessions" => Some(Response::json(json!({"sessions": all}))),
            path => (!path.contains("talk000")).then(|| Response::new(status, "")),
        });
        let error = enable(&sandbox, &server, KEY).failure();
        assert!(error.contains(expected), "{error}");
        assert_eq!(server.take_fetched().contains(&"talk000".to_owned()), archived == 1);
        assert_eq!(sandbox.search("answer0talk000").native_ids().len(), archived);
    }
}

#[test]
fn a_finished_cursor_agent_whose_messages_are_not_found_is_named() {
    let (sandbox, server) = (Sandbox::new(), serve(Service::Cursor, 2));
    server.state().conversations[1].is_running = true;
    server.interfere(|request| request.path.starts_with("v0").then(|| Response::new(404, "")));
    let error = enable(&sandbox, &server, KEY).failure();
    assert!(error.contains("1 could not be fetched; the first was talk000: the service lists it as"), "{error}");
}

#[test]
fn a_rate_limit_inside_a_conversation_costs_none_of_its_pages() {
    let (sandbox, server) = (Sandbox::new(), serve(Service::Devin, 1));
    (0..4).for_each(|_| server.state().conversations[0].add_turn());
    let mut count = 0;
    server.interfere(move |_| {
        count += 1;
        (count % 2 == 0).then(|| Response::new(429, "").with("Retry-After", "1"))
    });
    enable(&sandbox, &server, KEY).success();
    let expected = server.state().conversations[0].messages.clone();
    assert_eq!(said(&sandbox, "talk000"), expected);
    // The list, and each of five pages refused once.
    assert_eq!(server.state().requests.len(), 11);
}
