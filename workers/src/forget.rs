//! Removes sessions and memories for good.

use hansard_archive::Exclusions;
use hansard_queue::Forget;

use crate::{Error, Pulse, Reached, Workshop, cloud};

pub fn run(forget: &Forget, workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let options = workshop.options();
    workshop.writer()?.forget(&forget.ids, &Exclusions::new(forget.project.as_slice()), options, pulse)?;
    cloud::tidy_all(workshop)?;
    workshop.queue.erase_notice_texts()?;
    workshop.follow_up()?;
    Ok(Reached::End)
}
