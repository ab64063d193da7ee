//! Removes sessions and memories for good.

use hansard_queue::Forget;

use crate::{Error, Pulse, Reached, Workshop, cloud};

pub fn run(forget: &Forget, workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let options = workshop.options();
    workshop.writer()?.forget(&forget.ids, &forget.folders, options, pulse)?;
    cloud::tidy_all(workshop)?;
    workshop.follow_up()?;
    Ok(Reached::End)
}
