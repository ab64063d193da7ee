//! Removes old job history.

use crate::{Error, Reached, Workshop};

pub fn run(workshop: &mut Workshop) -> Result<Reached, Error> {
    workshop.queue.prune()?;
    Ok(Reached::End)
}
