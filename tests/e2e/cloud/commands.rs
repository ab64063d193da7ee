//! Turning services on and off.

use super::*;

#[test]
fn every_service_is_off_until_it_is_turned_on() {
    let sandbox = Sandbox::new();
    for service in Service::ALL {
        let row = listed(&sandbox, service);
        assert_eq!((&row["enabled"], &row["last_refresh"]), (&false.into(), &Value::Null));
        assert_eq!(row["every_seconds"], if service == Service::Cursor { 60 } else { 6 * 3600 });
        let advice = format!("is off; to turn it on, run: hansard cloud enable {}", service.name());
        assert!(sandbox.run(&["import", "--source", &service.source()]).failure().contains(&advice));
        assert!(sandbox.run(&["cloud", "refresh", &service.name()]).failure().contains(&advice));
    }
    assert!(refresh(&sandbox).failure().contains("no cloud service is on"));
    assert!(!sandbox.hansard_home().exists());
}

#[test]
fn import_and_jobs_run_refresh_a_service_until_it_is_turned_off() {
    let (sandbox, server) = archived(Service::Cursor, 1);
    assert!(listed(&sandbox, Service::Cursor)["last_refresh"].is_string());
    server.take_fetched();
    sandbox.import();
    assert_eq!(
        sandbox.run(&["import", "--source", "cursor-cloud", "--dry-run"]).success(),
        "Would refresh cursor-cloud.\n"
    );
    assert!(server.state().requests.is_empty());

    for (command, messages) in [(["import", "--source", "cursor-cloud"], 4), (["jobs", "run", "cloud"], 6)] {
        server.state().conversations[0].add_turn();
        assert_eq!(sandbox.run(&command).success(), "cursor-cloud: imported 1 conversation.\n");
        assert_eq!(said(&sandbox, "talk000").len(), messages);
    }
    assert_eq!(sessions(&sandbox)[0]["git_remote"], "github.com/example/app");

    sandbox.run(&["cloud", "disable", "cursor"]).success();
    assert_eq!(listed(&sandbox, Service::Cursor)["enabled"], false);
    assert!(sandbox.run(&["jobs", "run", "cloud"]).failure().contains("no cloud service is on"));
    assert_eq!(ids(&sandbox), ["talk000"]);
}

#[test]
fn one_service_that_fails_does_not_stop_another() {
    let (sandbox, cursor) = archived(Service::Cursor, 1);
    let jules = serve(Service::Jules, 0);
    enable(&sandbox, &jules, KEY).success();
    cursor.state().key = "another-key".to_owned();
    jules.state().conversations.push(Conversation::new(1));
    let finished = refresh(&sandbox);
    assert_eq!((finished.status.code(), &*finished.stdout), (Some(3), "jules: imported 1 conversation.\n"));
}

#[test]
fn a_key_comes_from_a_file_or_standard_input_and_slips_turn_nothing_on() {
    let (sandbox, server) = (Sandbox::new(), serve(Service::Jules, 1));
    let url = server.url();
    let start = ["cloud", "enable", "jules", "--url", &url];
    for (more, input, complaint) in [
        (&[KEY][..], KEY, "never an argument"),
        (&["--key-file", KEY], "", "cannot read the file"),
        (&["--user", "ada"], KEY, "takes no --user"),
        (&[], "", "that is no key"),
        (&[], &format!("Bearer {KEY}"), "that is no key"),
    ] {
        let error = with_input(&sandbox, &[&start, more].concat(), input).failure();
        assert!(error.contains(complaint) && !error.contains(KEY), "{error}");
    }
    let with_password = url.replace("//", "//ada:secret@");
    let error = with_input(&sandbox, &["cloud", "enable", "jules", "--url", &with_password], KEY).failure();
    assert!(error.contains("no user, password") && !error.contains("secret"), "{error}");
    assert_eq!(listed(&sandbox, Service::Jules)["enabled"], false);

    let file = sandbox.write("key.txt", format!("\u{feff}{KEY}\r\n\r\n"));
    sandbox.run(&[&start[..], &["--key-file", file.to_str().unwrap()]].concat()).success();
    assert_eq!(ids(&sandbox), ["talk000"]);
}
