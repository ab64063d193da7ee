//! Asks the CLI, since Anthropic reserves the login for its own programs.

use serde_json::{Value, json};

use super::HOME_VARIABLE;
use super::headless::{IN_JSON, ONLY_ASKING, PROGRAM, control_request};
use crate::limits::{DAY, Gap, Meter, Probe, Reading, WEEK, Window, number, text, time, token};

pub struct Limits;

impl Meter for Limits {
    fn read(&self, probe: &mut Probe) -> Result<Reading, Gap> {
        probe.require_home()?;
        // On macOS the login is in the keychain instead.
        let login = &token::read_json(&probe.home.join(".credentials.json"))?.unwrap_or_default()["claudeAiOauth"];
        if let Some(token) = login["accessToken"].as_str() {
            probe.is_about_to_use(token, time(&login["expiresAt"]))?;
        }
        let status = status(probe)?;
        if status["loggedIn"] != true {
            return Err(Gap::SignedOut);
        }
        if status["authMethod"].as_str().is_some_and(|method| method.starts_with("api_key")) {
            return Err(Gap::NoPlan);
        }
        // One address can have a plan of its own and a seat in a team.
        let (email, organization) = (text(&status["email"]), text(&status["orgId"]).unwrap_or_default());
        let person = email.clone().unwrap_or_else(|| probe.home.display().to_string());
        probe.belongs_to(format!("{person}/{organization}"), email);

        let mut claude = probe.start(command(probe).args(IN_JSON).args(ONLY_ASKING))?;
        let request = json!({"subtype": "get_usage", "skip_behaviors": true});
        claude.send(&control_request("usage", request));
        let reply = claude.receive(probe.deadline, |message| message["response"]["request_id"] == "usage")?;
        if reply["response"]["subtype"] != "success" {
            return Err(Gap::Failed("this version of `claude` does not tell its limits".to_owned()));
        }
        reading(&reply["response"]["response"])
    }
}

fn command(probe: &Probe) -> std::process::Command {
    let mut command = probe.command_at_home(PROGRAM, HOME_VARIABLE, ".claude");
    command.envs(["DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"].map(|name| (name, "1")));
    command
}

/// A version without this command would take its words for a prompt, but stops at the option that it does not know.
fn status(probe: &Probe) -> Result<Value, Gap> {
    let printed = probe.run(command(probe).args(["auth", "status", "--json"]))?;
    serde_json::from_str(&printed.output).map_err(|_| Gap::Failed("`claude auth status` gave no answer".to_owned()))
}

fn reading(usage: &Value) -> Result<Reading, Gap> {
    if usage["rate_limits_available"] == false {
        return Err(Gap::NoPlan);
    }
    let limits = &usage["rate_limits"];
    if !limits.is_object() {
        return Err(Gap::Withheld);
    }
    let window = |minutes, scope: Option<&str>, limit: &Value| {
        Window::new(Some(minutes), scope, number(&limit["utilization"]), time(&limit["resets_at"]))
    };
    let named = [
        window(5 * 60, None, &limits["five_hour"]),
        window(WEEK, None, &limits["seven_day"]),
        window(WEEK, Some("Opus"), &limits["seven_day_opus"]),
        window(WEEK, Some("Sonnet"), &limits["seven_day_sonnet"]),
    ];
    let by_model = limits["model_scoped"].as_array().into_iter().flatten();
    let by_model = by_model.map(|limit| window(WEEK, Some(&text(&limit["display_name"])?), limit));
    let extra = &limits["extra_usage"];
    let extra = window(30 * DAY, Some("extra usage"), extra).filter(|_| extra["is_enabled"] == true);
    Reading::new(text(&usage["subscription_type"]), named.into_iter().chain(by_model).chain([extra]).flatten())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::tests::{figures, survives_odd_values};

    #[test]
    fn absent_windows_are_left_out_and_a_failed_fetch_is_a_gap() {
        let usage = json!({"subscription_type": "max", "rate_limits_available": true, "rate_limits": {
            "five_hour": {"utilization": 0, "resets_at": null},
            "seven_day": {"utilization": 34.5, "resets_at": "2027-01-06T10:00:00.123+00:00"},
            "seven_day_opus": null, "seven_day_sonnet": {"utilization": null},
            "model_scoped": [{"display_name": "Haiku", "utilization": 7}],
            "extra_usage": {"is_enabled": false, "utilization": 3}}});
        assert_eq!(figures(reading(&usage)), ["5-hour 0", "weekly 34.5", "weekly (Haiku) 7"]);
        assert_eq!(reading(&json!({"rate_limits_available": true, "rate_limits": null})), Err(Gap::Withheld));
        assert_eq!(reading(&json!({"rate_limits_available": false})), Err(Gap::NoPlan));
        survives_odd_values(&usage, reading);
    }
}
