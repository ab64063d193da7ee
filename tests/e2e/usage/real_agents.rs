//! The real programs, with made-up logins and nobody to talk to but loopback.

use std::fs;

use hansard_tests::model::ScriptedModel;
use hansard_tests::{Sandbox, run};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::server::Server;
use super::{SECRET, assert_gap, in_hours, jwt, summary, tracking};

fn refresh(sandbox: &Sandbox, model: &ScriptedModel, key: Option<&str>) -> Value {
    let mut command = sandbox.hansard(&["usage", "--refresh", "--json"]);
    command.envs(model.proxy_variables()).env("ANTHROPIC_BASE_URL", model.url());
    run(command.envs(key.map(|key| ("ANTHROPIC_API_KEY", key)))).json()
}

#[track_caller]
fn assert_no_conversation(sandbox: &Sandbox, model: &ScriptedModel) {
    let requests = model.take_requests();
    assert!(!requests.iter().any(|request| request.target.starts_with("/v1/")), "{requests:?}");
    let files = walkdir::WalkDir::new(sandbox.home()).into_iter().flatten();
    let logs: Vec<_> = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "jsonl")).collect();
    assert!(logs.is_empty(), "{logs:?}");
    assert!(sandbox.places_that_hold(SECRET).is_empty());
}

#[test]
#[ignore = "needs the pinned codex on PATH, which .ci/run installs"]
fn codex_is_sampled_without_a_prompt_a_rollout_or_a_new_token() {
    let (sandbox, model, server) = (tracking(), ScriptedModel::start(), Server::start());
    let settings = format!("chatgpt_base_url = '{}/backend-api'\nopenai_base_url = '{}/v1'\n", server.url, model.url());
    sandbox.write(".codex/config.toml", settings);
    assert_gap(&refresh(&sandbox, &model, None), "not signed in");

    let plan = json!({"chatgpt_plan_type": "plus", "chatgpt_account_id": "acct"});
    let claims =
        json!({"email": "ann@example.com", "exp": in_hours(48).as_second(), "https://api.openai.com/auth": plan});
    let token = jwt(claims);
    let tokens = json!({"id_token": token, "access_token": token, "refresh_token": SECRET, "account_id": "acct"});
    let login = json!({"auth_mode": "chatgpt", "last_refresh": Timestamp::now(), "tokens": tokens}).to_string();
    let path = sandbox.write(".codex/auth.json", &login);
    let window = |used, seconds: i64| {
        let reset = Timestamp::now().as_second() + seconds;
        json!({"used_percent": used, "limit_window_seconds": seconds, "reset_after_seconds": seconds, "reset_at": reset})
    };
    let limit = json!({"allowed": true, "limit_reached": false, "primary_window": window(23, 18_000),
        "secondary_window": window(41, 604_800)});
    server.answer("/wham/usage", 200, json!({"plan_type": "plus", "rate_limit": limit}));
    let origin = server.url.replace("http:", "https:");
    let account =
        json!({"id": "acct", "workspace_backend_origin": origin, "account_routing_override": "NO_CONSTRAINT"});
    server.answer("/wham/accounts/check", 200, json!({"accounts": [account]}));
    let report = refresh(&sandbox, &model, None);
    assert_eq!(summary(&report), ["codex-cli, ann@example.com, plus, 5-hour 23.0, weekly 41.0"], "{report:#}");

    // A refusal is when Codex would renew its token.
    for path in ["/wham/usage", "/wham/accounts/check"] {
        server.answer(path, 401, Value::Null);
    }
    assert_gap(&refresh(&sandbox, &model, None), "refused");
    assert!(server.take_requests().iter().all(|request| request.starts_with("GET ")));
    assert_gap(&refresh(&sandbox, &model, None), "refused");
    assert!(server.take_requests().is_empty());
    let requests = model.take_requests();
    assert!(requests.iter().all(|request| request.target.ends_with("/models")), "{requests:?}");
    assert_eq!(fs::read_to_string(path).unwrap(), login);
    assert_no_conversation(&sandbox, &model);
}

#[test]
#[ignore = "needs the pinned claude on PATH, which .ci/run installs"]
fn claude_is_asked_without_a_prompt_or_a_transcript() {
    let (sandbox, model) = (tracking(), ScriptedModel::start());
    sandbox.write(".claude/settings.json", "{}");
    assert_gap(&refresh(&sandbox, &model, None), "not signed in");
    assert_gap(&refresh(&sandbox, &model, Some(SECRET)), "no plan limits");

    // The address of its limits cannot be moved, so the proxy refuses the request for them.
    let login = json!({"claudeAiOauth": {"accessToken": SECRET, "refreshToken": SECRET, "subscriptionType": "max",
        "expiresAt": in_hours(5).as_millisecond(), "scopes": ["user:inference", "user:profile"]}});
    let path = sandbox.write(".claude/.credentials.json", login.to_string());
    assert_gap(&refresh(&sandbox, &model, None), "could not fetch");
    assert_eq!(fs::read_to_string(path).unwrap(), login.to_string());
    assert!(!sandbox.home().join(".claude/.claude.json").exists());
    assert_no_conversation(&sandbox, &model);
}
