use crate::{Error, Reached, Workshop};

pub fn run(_: &mut Workshop) -> Result<Reached, Error> {
    Ok(Reached::End)
}
