//! Parses and indexes what is archived but not searchable: after a pause, a crash, a rebuild or an upgrade.

use crate::{Error, Pulse, Reached, Workshop};

pub fn run(workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let options = workshop.options();
    let outcome = workshop.writer()?.catch_up(options, pulse)?;
    workshop.note(outcome.work)?;
    if outcome.finished {
        workshop.follow_up()?;
    }
    Ok(Reached::end_if(outcome.finished))
}
