//! Merges the search index's large segments.

use crate::{Error, Pulse, Reached, Workshop};

pub fn run(workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let options = workshop.options();
    Ok(Reached::end_if(workshop.writer()?.compact(options, pulse)?))
}
