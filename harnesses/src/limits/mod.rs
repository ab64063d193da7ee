//! Reads the limits of an account's plan, without sending a prompt.

pub trait Meter: Sync {}
