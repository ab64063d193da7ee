//! Backs up the agents' memory and instruction files.

use hansard_queue::SourceRoot;

use crate::{Error, Pulse, Reached, Workshop, import};

pub fn run(roots: &[SourceRoot], workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let (homes, exclusions, options) = (import::homes(roots)?, workshop.exclusions(), workshop.options());
    let outcome = workshop.writer()?.back_up_memories(&homes, &exclusions, options, pulse)?;
    outcome.failures.iter().for_each(|failure| tracing::warn!("{}: {}", failure.path.display(), failure.error));
    workshop.follow_up()?;
    import::push_for_projects(workshop, pulse)?;
    Ok(Reached::end_if(outcome.finished))
}
