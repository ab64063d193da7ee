//! Agents that run on their vendors' machines.

use crate::Harness;

pub fn harnesses() -> impl Iterator<Item = &'static dyn Harness> {
    std::iter::empty()
}
