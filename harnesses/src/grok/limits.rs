//! Asks the service with the CLI's token. Starting the agent would make it delete its old sessions.

use serde_json::Value;

use crate::limits::{DAY, Gap, Meter, Probe, Reading, WEEK, Window, number, text, time, token};

const SERVICE: (&str, &str) = ("GROK_CLI_CHAT_PROXY_BASE_URL", "https://cli-chat-proxy.grok.com/v1");
/// How the names of logins start, the newer first.
const SCOPES: [&str; 2] = ["https://auth.x.ai::", "https://accounts.x.ai/sign-in"];

pub struct Limits;

impl Meter for Limits {
    fn read(&self, probe: &mut Probe) -> Result<Reading, Gap> {
        probe.require_home()?;
        let logins = token::read_json(&probe.home.join("auth.json"))?.unwrap_or_default();
        let login = SCOPES.iter().find_map(|scope| {
            let named = logins.as_object()?.iter().filter(|(name, _)| name.starts_with(scope));
            let usable =
                named.filter_map(|(_, login)| Some((login, login["key"].as_str().filter(|key| !key.is_empty())?)));
            usable.max_by_key(|(login, _)| time(&login["expires_at"]))
        });
        let Some((login, key)) = login else {
            return Err(if logins["xai::api_key"].is_null() { Gap::SignedOut } else { Gap::NoPlan });
        };
        let email = text(&login["email"]);
        probe.belongs_to(text(&login["user_id"]).or(email.clone()).unwrap_or_default(), email);
        probe.is_about_to_use(key, time(&login["expires_at"]))?;

        let http = probe.client(SERVICE, key, ("x-xai-token-auth", "xai-grok-cli"))?;
        let found = reading(&probe.ask(&http, &["billing"], &[("format", "credits")], None)?["config"])?;
        let settings = probe.ask(&http, &["settings"], &[], None).unwrap_or_default();
        Ok(Reading { plan: text(&settings["subscription_tier_display"]), ..found })
    }
}

fn reading(config: &Value) -> Result<Reading, Gap> {
    let period = &config["currentPeriod"];
    // Zeros are left out.
    let or_zero = |value: &Value| if value.is_null() { Some(0.0) } else { number(value) };
    let window = if period.is_object() || !config["creditUsagePercent"].is_null() {
        let end = time(&period["end"]);
        let minutes = match period["type"].as_str() {
            Some("USAGE_PERIOD_TYPE_WEEKLY") => Some(WEEK),
            _ => Window::minutes_between(time(&period["start"]), end),
        };
        Window::new(minutes, None, or_zero(&config["creditUsagePercent"]), end)
    } else {
        let cents = or_zero(&config["used"]["val"]).zip(number(&config["monthlyLimit"]["val"]));
        let used = cents.map(|(used, limit)| used / limit * 100.0);
        Window::new(Some(30 * DAY), None, used, time(&config["billingPeriodEnd"]))
    };
    Reading::new(None, window)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::limits::tests::{figures, survives_odd_values};

    #[test]
    fn a_period_alone_means_unused_and_legacy_plans_count_cents() {
        let config = json!({"currentPeriod": {"start": "2026-09-01T00:00:00Z", "end": "2026-10-01T00:00:00Z"}});
        assert_eq!(figures(reading(&config)), ["monthly 0"]);
        let legacy = json!({"monthlyLimit": {"val": "4000"}, "used": {"val": 500}});
        assert_eq!(figures(reading(&legacy)), ["monthly 12.5"]);
        assert_eq!(reading(&json!({"monthlyLimit": {}, "used": {}})), Err(Gap::NoFigures));
        [config, legacy].iter().for_each(|config| survives_odd_values(config, reading));
    }
}
