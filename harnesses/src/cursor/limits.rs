//! Asks the service with the editor's or the CLI's token. The keychain is not read, as that would bring up a dialog.

use std::path::Path;

use rusqlite::OptionalExtension;
use serde_json::{Value, json};

use crate::limits::{DAY, Gap, Meter, Probe, Reading, Window, number, text, time, token};
use crate::store::Opened;

const SERVICE: (&str, &str) = ("CURSOR_API_ENDPOINT", "https://api2.cursor.sh");
const DASHBOARD: &str = "aiserver.v1.DashboardService";

pub struct Limits;

impl Meter for Limits {
    fn read(&self, probe: &mut Probe) -> Result<Reading, Gap> {
        let (token, email) = login(probe.home)?;
        let token = token.as_deref().map(|token| token.trim().trim_matches('"')).filter(|token| !token.is_empty());
        let token = token.ok_or(Gap::SignedOut)?;
        let claims = token::claims(token);
        // The subject is the provider, a bar, and the user.
        let user = claims["sub"].as_str().and_then(|subject| subject.rsplit('|').next()).unwrap_or_default();
        probe.belongs_to(user.to_owned(), email.or_else(|| text(&claims["email"])));
        probe.is_about_to_use(token, time(&claims["exp"]))?;

        let http = probe.client(SERVICE, token, ("connect-protocol-version", "1"))?;
        let call = |name| probe.ask(&http, &[DASHBOARD, name], &[], Some(json!({})));
        let found = reading(&call("GetCurrentPeriodUsage")?)?;
        Ok(Reading { plan: text(&call("GetPlanInfo").unwrap_or_default()["planInfo"]["planName"]), ..found })
    }
}

/// The token and the email address.
fn login(home: &Path) -> Result<(Option<String>, Option<String>), Gap> {
    if let Some(login) = token::read_json(&home.join("auth.json"))? {
        return Ok((login["accessToken"].as_str().map(str::to_owned), None));
    }
    let path = home.join("state.vscdb");
    if !path.is_file() {
        return Err(Gap::Absent);
    }
    let read = Opened::read_other(path.clone(), |store| {
        let (db, sql) = (store.db()?, "SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = ?");
        let item = |key| db.query_row(sql, [key], |row| row.get(0)).optional().map(Option::flatten);
        Ok((item("cursorAuth/accessToken")?, item("cursorAuth/cachedEmail")?))
    });
    read.map_err(|error| Gap::Failed(format!("{}: {error}", path.display())))
}

fn reading(period: &Value) -> Result<Reading, Gap> {
    let (usage, end) = (&period["planUsage"], time(&period["billingCycleEnd"]));
    let minutes = Window::minutes_between(time(&period["billingCycleStart"]), end).or(Some(30 * DAY));
    let spent = || Some(number(&usage["totalSpend"])? / number(&usage["limit"])? * 100.0);
    // The total blends two pools, either of which can run out alone.
    let figures = [
        (None, number(&usage["totalPercentUsed"]).or_else(spent)),
        (Some("Auto"), number(&usage["autoPercentUsed"])),
        (Some("API"), number(&usage["apiPercentUsed"])),
    ];
    Reading::new(None, figures.into_iter().filter_map(|(scope, used)| Window::new(minutes, scope, used, end)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::tests::{figures, survives_odd_values};

    #[test]
    fn each_pool_is_a_window() {
        let usage = json!({"limit": "2000", "totalSpend": 500, "apiPercentUsed": "60"});
        let period =
            json!({"billingCycleStart": "1788220800000", "billingCycleEnd": "1790812800000", "planUsage": usage});
        assert_eq!(figures(reading(&period)), ["monthly 25", "monthly (API) 60"]);
        assert_eq!(reading(&period).unwrap().windows[0].resets_at.unwrap().as_second(), 1790812800);
        assert_eq!(reading(&json!({"enabled": true})), Err(Gap::NoFigures));
        survives_odd_values(&period, reading);
    }
}
