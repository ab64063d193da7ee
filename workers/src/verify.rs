//! Checks every original, and mends damage while the agent's own file still exists.

use crate::{Error, Pulse, Reached, Workshop};

pub fn run(workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let finished = workshop.writer()?.mend(pulse)?;
    workshop.follow_up()?;
    Ok(Reached::end_if(finished))
}
