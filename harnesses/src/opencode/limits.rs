//! OpenCode has no plan. Its `stats` command is not run: in 1.x it rounds, and in 2.x it migrates the database.

use crate::limits::{Gap, Meter, Probe, Reading};

pub struct Limits;

impl Meter for Limits {
    fn read(&self, probe: &mut Probe) -> Result<Reading, Gap> {
        probe.require_home()?;
        probe.belongs_to(String::new(), None);
        Ok(Reading::default())
    }

    fn counts_activity(&self) -> bool {
        true
    }
}
