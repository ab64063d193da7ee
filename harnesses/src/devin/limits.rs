//! Asks the service with the CLI's key, which never needs renewing.

use serde_json::{Value, json};

use crate::cloud::Http;
use crate::limits::{DAY, Gap, Meter, Probe, Reading, WEEK, Window, number, text, time, token};

const URL: &str = "https://server.codeium.com";
const CALL: [&str; 2] = ["exa.seat_management_pb.SeatManagementService", "GetUserStatus"];
const CLIENT_VERSION: &str = "1.108.2";

pub struct Limits;

impl Meter for Limits {
    fn read(&self, probe: &mut Probe) -> Result<Reading, Gap> {
        let path = probe.home.with_file_name("credentials.toml");
        let Some(login) = token::read_text(&path)? else { return probe.require_home().and(Err(Gap::SignedOut)) };
        let login: toml_edit::DocumentMut = login.parse().map_err(|_| token::malformed(&path))?;
        let setting = |name| Some(login.get(name)?.as_str()?.trim()).filter(|value| !value.is_empty());
        let key = setting("windsurf_api_key").ok_or(Gap::SignedOut)?;
        probe.is_about_to_use(key, None)?;

        let headers = vec![("connect-protocol-version", "1".to_owned())];
        let http = Http::new(setting("api_server_url").unwrap_or(URL), key, headers)?;
        let metadata = json!({
            "apiKey": key, "locale": "en", "ideName": "devin", "ideVersion": CLIENT_VERSION,
            "extensionName": "devin", "extensionVersion": CLIENT_VERSION,
        });
        let user = &probe.ask(&http, &CALL, &[], Some(json!({"metadata": metadata})))?["userStatus"];
        if user.is_object() {
            let email = text(&user["email"]);
            probe.belongs_to(email.clone().unwrap_or_else(|| token::digest(key)), email);
        }
        reading(&user["planStatus"])
    }
}

fn reading(status: &Value) -> Result<Reading, Gap> {
    let window = |minutes, name: &str| {
        let reset = time(&status[format!("{name}QuotaResetAtUnix")]);
        // Zeros are left out, so a reset time alone means that nothing is left.
        let left = match &status[format!("{name}QuotaRemainingPercent")] {
            Value::Null => reset.map(|_| 0.0),
            left => number(left),
        };
        Window::new(Some(minutes), None, left.map(|left| 100.0 - left), reset)
    };
    let daily = window(DAY, "daily").filter(|_| status["planInfo"]["hideDailyQuota"] != true);
    Reading::new(text(&status["planInfo"]["planName"]), daily.into_iter().chain(window(WEEK, "weekly")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::tests::{figures, survives_odd_values};

    #[test]
    fn a_reset_time_alone_means_spent() {
        let mut status = json!({"dailyQuotaRemainingPercent": 70, "weeklyQuotaResetAtUnix": "1790400000"});
        assert_eq!(figures(reading(&status)), ["daily 30", "weekly 100"]);
        status["planInfo"] = json!({"hideDailyQuota": true});
        assert_eq!(figures(reading(&status)), ["weekly 100"]);
        assert_eq!(reading(&json!({"weeklyQuotaResetAtUnix": "0"})), Err(Gap::NoFigures));
        survives_odd_values(&status, reading);
    }
}
