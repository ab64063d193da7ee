use crate::limits::Meter;

pub struct Limits;

impl Meter for Limits {}
