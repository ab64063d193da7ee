//! Throws derived data away. The index job that follows makes it again, in slices that live imports can run between.

use hansard_queue::{Job, Priority};
use jiff::Timestamp;

use crate::{Error, Reached, Workshop};

pub fn run(since: Option<Timestamp>, workshop: &mut Workshop) -> Result<Reached, Error> {
    match since {
        Some(since) => workshop.writer()?.reset_since(since)?,
        None => workshop.start_afresh()?,
    }
    workshop.queue.push(&Job::Index, Priority::Requested)?;
    Ok(Reached::End)
}
