//! Asks the CLI's app server, without starting a thread.

use serde_json::{Value, json};

use super::HOME_VARIABLE;
use super::server::{PROGRAM, Server};
use crate::limits::{Gap, Meter, Probe, Reading, Window, number, text, time, token};

/// With plugins on, each start would fetch their catalogue.
const SERVER: [&str; 9] =
    ["-s", "read-only", "-a", "never", "-c", "features.plugins=false", "-c", "analytics.enabled=false", "app-server"];
const READ_LIMITS: &str = "account/rateLimits/read";
/// The bucket that every model draws on.
const MAIN_LIMIT: &str = "codex";

pub struct Limits;

impl Meter for Limits {
    fn read(&self, probe: &mut Probe) -> Result<Reading, Gap> {
        probe.require_home()?;
        // The login can be in the keychain instead.
        let tokens = &token::read_json(&probe.home.join("auth.json"))?.unwrap_or_default()["tokens"];
        if let Some(token) = tokens["access_token"].as_str() {
            probe.is_about_to_use(token, time(&token::claims(token)["exp"]))?;
        }
        let mut command = probe.command_at_home(PROGRAM, HOME_VARIABLE, ".codex");
        // Codex answers a 401 by spending its refresh token, unless it has no address to send that to.
        let child = probe.start(command.args(SERVER).env("CODEX_REFRESH_TOKEN_URL_OVERRIDE", "none"))?;
        let codex = &mut Server::greet(child, probe.deadline)?.map_err(|words| gap("initialize", &words))?;

        // Of the two requests, only that for the limits tells the service's status when it fails.
        let login = call(codex, "account/read", json!({"refreshToken": false}))
            .or_else(|gap| call(codex, READ_LIMITS, json!({})).and(Err(gap)))?;
        match login["account"]["type"].as_str() {
            Some("chatgpt") => {}
            None if login["requiresOpenaiAuth"] != false => return Err(Gap::SignedOut),
            _ => return Err(Gap::NoPlan),
        }
        let workspace = text(&tokens["account_id"]).or_else(|| text(&login["workspaceRouting"]["chatgptAccountId"]));
        let email = text(&login["account"]["email"]);
        probe.belongs_to(format!("{}/{}", email.as_deref().unwrap_or_default(), workspace.unwrap_or_default()), email);

        let found = reading(&call(codex, READ_LIMITS, json!({}))?)?;
        Ok(Reading { plan: found.plan.or_else(|| text(&login["account"]["planType"])), ..found })
    }
}

fn call(codex: &mut Server, method: &str, params: Value) -> Result<Value, Gap> {
    codex.call(method, params)?.map_err(|words| gap(method, &words))
}

fn gap(method: &str, message: &str) -> Gap {
    // As in "GET https://… failed: 401 Unauthorized; body=…".
    let status = message.split(" failed: ").skip(1).find_map(|rest| rest.get(..3)?.parse::<u16>().ok());
    match status {
        Some(401 | 403) => Gap::Refused,
        Some(429) => Gap::Throttled(None),
        Some(status) => Gap::Failed(format!("the service answered HTTP {status}")),
        None => Gap::Failed(format!("`codex` could not answer {method}")),
    }
}

fn reading(result: &Value) -> Result<Reading, Gap> {
    let by_id = result["rateLimitsByLimitId"].as_object().into_iter().flatten();
    let mut buckets: Vec<_> = by_id.map(|(id, bucket)| (id.as_str(), bucket)).collect();
    if buckets.is_empty() {
        buckets.push((MAIN_LIMIT, &result["rateLimits"]));
    }
    buckets.sort_by_key(|(id, _)| *id != MAIN_LIMIT);
    let windows = buckets.into_iter().flat_map(|(id, bucket)| {
        let scope = (id != MAIN_LIMIT).then(|| text(&bucket["limitName"]).unwrap_or(id.to_owned()));
        [&bucket["primary"], &bucket["secondary"]].map(|window| {
            let minutes = number(&window["windowDurationMins"]).map(|minutes| minutes as u32);
            Window::new(minutes, scope.as_deref(), number(&window["usedPercent"]), time(&window["resetsAt"]))
        })
    });
    Reading::new(text(&result["rateLimits"]["planType"]), windows.flatten())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::tests::{figures, survives_odd_values};

    #[test]
    fn windows_are_named_by_length_whichever_slot_they_are_in() {
        let window =
            |used, minutes| json!({"usedPercent": used, "windowDurationMins": minutes, "resetsAt": 1790010000});
        let main = json!({"primary": window(40, 10080), "secondary": null});
        assert_eq!(figures(reading(&json!({"rateLimits": main}))), ["weekly 40"]);
        let other = json!({"limitName": "Spark", "primary": window(1, 299)});
        let result = json!({"rateLimits": main, "rateLimitsByLimitId": {"a": other, "codex": main}});
        assert_eq!(figures(reading(&result)), ["weekly 40", "5-hour (Spark) 1"]);
        survives_odd_values(&result, reading);
    }
}
