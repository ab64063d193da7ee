//! The agents whose limits are read over HTTP.

use hansard_tests::samples::{app_data, database};
use hansard_tests::{Sandbox, run};
use serde_json::{Value, json};

use super::server::Server;
use super::{SECRET, assert_gap, history, in_hours, jwt, refresh, summary, tracking};

const STATUS: &str = "SeatManagementService/GetUserStatus";

fn refresh_at(sandbox: &Sandbox, server: &Server) -> Value {
    let variables = ["GROK_CLI_CHAT_PROXY_BASE_URL", "CURSOR_API_ENDPOINT"].map(|name| (name, &server.url));
    run(sandbox.hansard(&["usage", "--refresh", "--json"]).envs(variables)).json()
}

fn sign_in_to_devin(sandbox: &Sandbox, server: &Server, key: &str) {
    let login = format!("\u{feff}windsurf_api_key = \"{key}\"\r\napi_server_url = \"{}\"\r\n", server.url);
    sandbox.write(".local/share/devin/credentials.toml", login);
}

fn serve_devin(server: &Server, left: u32, reset: i64) {
    let plan = json!({"planInfo": {"planName": "Pro"}, "weeklyQuotaRemainingPercent": left,
        "weeklyQuotaResetAtUnix": reset.to_string()});
    server.answer(STATUS, 200, json!({"userStatus": {"email": "ann@example.com", "planStatus": plan}}));
}

/// With one reading taken.
fn devin() -> (Sandbox, Server) {
    let (sandbox, server) = (tracking(), Server::start());
    sign_in_to_devin(&sandbox, &server, SECRET);
    serve_devin(&server, 70, in_hours(9).as_second());
    assert_eq!(summary(&refresh(&sandbox)), ["devin, ann@example.com, Pro, weekly 30.0"]);
    assert!(server.take_requests()[0].contains(&format!(r#""apiKey":"{SECRET}""#)));
    (sandbox, server)
}

#[test]
fn grok_and_cursor_are_read_with_their_tokens_until_those_expire() {
    let (sandbox, server) = (tracking(), Server::start());
    let editor = app_data(sandbox.home()).join("Cursor/User/globalStorage/state.vscdb");
    let editor = database(&editor, "CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE, value BLOB)");
    let sign_in = |hours| {
        let login = json!({"key": SECRET, "email": "ann@example.com", "user_id": "u1", "expires_at": in_hours(hours)});
        let logins = json!({"xai::api_key": {"key": "other"}, "https://auth.x.ai::cli": login});
        sandbox.write(".grok/auth.json", logins.to_string());
        let token = jwt(json!({"sub": "auth0|u2", "exp": in_hours(hours).as_second()}));
        sandbox.write(".config/cursor/auth.json", json!({"accessToken": token}).to_string());
        let items = "('cursorAuth/accessToken', ?), ('cursorAuth/cachedEmail', 'bob@example.com')";
        editor.execute(&format!("INSERT OR REPLACE INTO ItemTable VALUES {items}"), [token]).unwrap();
    };
    let config = json!({"creditUsagePercent": 12.5, "currentPeriod": {"type": "USAGE_PERIOD_TYPE_WEEKLY"}});
    server.answer("/billing?format=credits", 200, json!({"config": config}));
    server.answer("/settings", 200, json!({"subscription_tier_display": "Heavy"}));
    server.answer("/GetCurrentPeriodUsage", 200, json!({"planUsage": {"totalPercentUsed": 25}}));
    let read = ["cursor, bob@example.com, -, monthly 25.0", "grok, ann@example.com, Heavy, weekly 12.5"];

    sign_in(1);
    assert_eq!(summary(&refresh_at(&sandbox, &server)), read);
    assert!(server.take_requests().iter().all(|request| request.contains("Bearer ") && request.contains(SECRET)));
    assert_eq!(summary(&sandbox.run(&["usage", "--source", "grok-build", "--json"]).json()), read[1..]);

    sign_in(-1);
    let report = refresh_at(&sandbox, &server);
    assert_eq!(summary(&report), read.map(|line| format!("{line}, stale")));
    assert_gap(&report, "expired");
    assert_eq!((server.take_requests(), sandbox.places_that_hold(SECRET)), (vec![], vec![]));
}

#[test]
fn a_refused_key_is_not_sent_again_until_it_changes() {
    for status in [401, 403] {
        let (sandbox, server) = devin();
        server.answer(STATUS, status, Value::Null);
        (0..2).for_each(|_| assert_gap(&refresh(&sandbox), "refused"));
        assert_eq!((server.take_requests().len(), sandbox.places_that_hold(SECRET)), (1, vec![]));
        serve_devin(&server, 60, in_hours(9).as_second());
        sign_in_to_devin(&sandbox, &server, "another-key");
        assert_eq!(summary(&refresh(&sandbox)), ["devin, ann@example.com, Pro, weekly 40.0"]);
        let gaps: Vec<_> = history(&sandbox).iter().map(|sample| sample["gap"].is_string()).collect();
        assert_eq!(gaps, [false, true, true, false]);
    }
}

#[test]
fn trouble_is_a_gap_that_tells_no_key_and_throttling_stops_the_requests() {
    let (sandbox, server) = devin();
    for (status, words) in [(500, "HTTP 500"), (307, "no redirect"), (200, "no figures"), (429, "fewer requests")] {
        server.answer(STATUS, status, Value::Null);
        assert_gap(&refresh(&sandbox), words);
        assert_eq!(server.take_requests().len(), 1);
    }
    assert_gap(&refresh(&sandbox), "not asked again before");
    assert_eq!((server.take_requests(), sandbox.places_that_hold(SECRET)), (vec![], vec![]));
    let shown = sandbox.run(&["usage"]).success();
    assert!(shown.contains("stale") && shown.contains("30%"), "{shown}");
}

#[test]
fn a_damaged_login_is_not_quoted() {
    let sandbox = tracking();
    sandbox.write(".local/share/devin/credentials.toml", format!("windsurf_api_key = {SECRET}"));
    assert_gap(&refresh(&sandbox), "credentials.toml is not of the expected form");
    assert_eq!((history(&sandbox).len(), sandbox.places_that_hold(SECRET)), (1, vec![]));
}

#[test]
fn a_nearly_spent_limit_has_one_notice_key_for_each_period() {
    let ((sandbox, server), reset) = (devin(), in_hours(9).as_second());
    for notifier in ["notify-send", "gdbus", "osascript"] {
        sandbox.install(notifier, "#!/bin/sh\n");
    }
    let keys_after = |left, reset| {
        serve_devin(&server, left, reset);
        refresh(&sandbox);
        let queue = rusqlite::Connection::open(sandbox.hansard_home().join("queue/jobs.db")).unwrap();
        let sql = "SELECT count(DISTINCT payload ->> '$.notify.key') FROM job_details";
        queue.query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap()
    };
    assert_eq!([keys_after(11, reset), keys_after(10, reset), keys_after(2, reset + 3)], [0, 1, 1]);
    assert_eq!(keys_after(2, in_hours(-1).as_second()), 1);
    assert!(sandbox.run(&["usage"]).success().contains("was reset"));
    assert_eq!(keys_after(2, reset + 7 * 86_400), 2);
    assert!(sandbox.jobs().iter().all(|job| job.attempts > 0), "a notice waits for a watcher");
}
