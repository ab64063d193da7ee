use crate::{Error, Pulse, Reached, Workshop};

pub fn run(_: &[hansard_queue::SourceRoot], _: &mut Workshop, _: &Pulse) -> Result<Reached, Error> {
    Ok(Reached::End)
}
