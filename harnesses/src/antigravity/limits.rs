//! Asks `agy`. Its Google token is left alone, as accounts have been suspended for other programs' use of it.

use std::process::Command;

use serde_json::Value;

use super::ROOTS;
use crate::limits::{DAY, Gap, Meter, Probe, Reading, WEEK, Window, number, text, time};
use crate::places;

/// Earlier ones send `/usage` to the model.
const FIRST_VERSION: [u32; 3] = [1, 1, 11];
const SIGNED_OUT: [&str; 6] = ["sign in", "signed in", "log in", "logged in", "login", "authenticat"];

pub struct Limits;

impl Meter for Limits {
    fn read(&self, probe: &mut Probe) -> Result<Reading, Gap> {
        // `agy` has one login, and cannot be pointed at another home.
        if places::in_home(ROOTS[0]).as_deref() != Some(probe.home) {
            return Err(Gap::Absent);
        }
        probe.require_home()?;
        if !is_new_enough(&probe.run(agy().arg("--version"))?.output) {
            return Err(Gap::Failed("only `agy` 1.1.11 or later can be asked without a prompt".to_owned()));
        }
        // One that is late may be waiting for a sign-in or a model, so it is given a rest.
        let printed = probe.run(agy().args(["-p", "/usage", "--output-format", "json"])).map_err(|_| Gap::Withheld)?;
        let found = reading(&printed.output, &printed.errors)?;
        // The report names no account.
        probe.belongs_to(String::new(), None);
        Ok(found)
    }
}

/// It must neither update itself nor open a page to sign in.
fn agy() -> Command {
    let mut command = Command::new("agy");
    command.envs([("AGY_CLI_DISABLE_AUTO_UPDATE", "true"), ("BROWSER", "true")]);
    command
}

/// Only the first word that starts with a digit counts, since a later one may name an update.
fn is_new_enough(printed: &str) -> bool {
    let mut words = printed.split_whitespace().map(|word| word.trim_start_matches('v'));
    let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit())).unwrap_or_default();
    let parts: Result<Vec<u32>, _> = version.split('.').map(str::parse).collect();
    parts.is_ok_and(|parts| parts.len() == 3 && parts[..] >= FIRST_VERSION[..])
}

fn reading(output: &str, errors: &str) -> Result<Reading, Gap> {
    let mut texts = std::iter::once(output).chain(output.lines().rev());
    let reply = texts.find_map(|text| serde_json::from_str(text).ok().filter(Value::is_object)).unwrap_or_default();
    if !reply["command"].is_object() {
        let made_no_turn = output.trim().is_empty() || reply["num_turns"] == 0 && reply["status"] != "SUCCESS";
        let said = format!("{output}{errors}").to_lowercase();
        return Err(match made_no_turn {
            true if SIGNED_OUT.iter().any(|words| said.contains(words)) => Gap::SignedOut,
            true if output.trim().is_empty() => Gap::Withheld,
            _ => Gap::Misunderstood,
        });
    }
    let groups = reply["command"]["data"]["groups"].as_array().into_iter().flatten();
    let windows = groups.flat_map(|group| {
        group["buckets"].as_array().into_iter().flatten().filter_map(|bucket| {
            let minutes = minutes(bucket["window"].as_str().unwrap_or_default());
            let scope = minutes.and_then(|_| text(&group["name"])).or_else(|| text(&bucket["id"]));
            let used = number(&bucket["remaining_fraction"]).map(|left| (1.0 - left) * 100.0);
            Window::new(minutes, scope.as_deref(), used, time(&bucket["reset_time"]))
        })
    });
    Reading::new(None, windows)
}

fn minutes(window: &str) -> Option<u32> {
    match window {
        "daily" => Some(DAY),
        "weekly" => Some(WEEK),
        _ => window.strip_suffix('h')?.parse::<u32>().ok()?.checked_mul(60),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::limits::tests::{figures, survives_odd_values};

    #[test]
    fn only_a_version_that_is_surely_new_enough_passes() {
        assert!(["1.1.11", "agy v1.2.0\r\n", "2.0.0 (abc)"].into_iter().all(is_new_enough));
        assert!(!["1.1.9", "1.0.20 (1.2.0 is out)", "1.1.11-rc1", "2", "dev", ""].into_iter().any(is_new_enough));
    }

    #[test]
    fn fractions_are_what_is_left_and_a_reply_without_a_command_is_taken_for_a_turn() {
        let buckets = json!([{"id": "g-5h", "window": "5h", "remaining_fraction": 0.88}, {"window": "weekly"}]);
        let reply = json!({"command": {"data": {"groups": [{"name": "Gemini", "buckets": buckets}]}}});
        assert_eq!(figures(reading(&format!("A notice\n{reply}\n"), "")), ["5-hour (Gemini) 12"]);
        assert_eq!(reading("", "Please sign in"), Err(Gap::SignedOut));
        assert_eq!(reading(r#"{"num_turns":0,"status":"ERROR","error":"Not logged in"}"#, ""), Err(Gap::SignedOut));
        for answer in [r#"{"num_turns":1,"response":"Log in to see it"}"#, "Log in to see it", "{}"] {
            assert_eq!(reading(answer, ""), Err(Gap::Misunderstood));
        }
        survives_odd_values(&reply, |reply| reading(&reply.to_string(), ""));
    }
}
