use crate::{Pulse, Reached, Workshop};

#[derive(Debug, thiserror::Error)]
pub enum Error {}

pub(crate) fn run(_: &hansard_queue::Notice, _: &mut Workshop, _: &Pulse) -> Result<Reached, crate::Error> {
    Ok(Reached::End)
}
