//! What the records of any agent are made from: the session's identity, a clock, fresh ids and a buffer of lines.

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::object::Object;

pub struct Log {
    pub session_id: String,
    pub cwd: String,
    /// The time of the last record of a session that is set in the past. Other sessions follow the wall clock.
    pub clock: Option<Timestamp>,
    pub unsaved: Vec<u8>,
    rng: Rng,
}

impl Log {
    /// How far each record moves a set clock.
    pub const STEP: SignedDuration = SignedDuration::from_millis(250);

    pub fn new(cwd: String, clock: Option<Timestamp>, seed: u64) -> Self {
        let mut log = Self { session_id: String::new(), cwd, clock, unsaved: Vec::new(), rng: Rng::with_seed(seed) };
        log.session_id = log.uuid();
        log
    }

    pub fn now(&self) -> Timestamp {
        self.clock.unwrap_or_else(Timestamp::now)
    }

    /// The time of the next record, to the millisecond as both agents write it.
    pub fn tick(&mut self) -> String {
        self.clock = self.clock.map(|clock| clock + Self::STEP);
        format!("{:.3}", self.now())
    }

    pub fn push(&mut self, record: &Object) {
        serde_json::to_writer(&mut self.unsaved, record).expect("a record's values are JSON");
        self.unsaved.push(b'\n');
    }

    pub fn uuid(&mut self) -> String {
        let hex = format!("{:032x}", self.rng.u128(..));
        format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
    }

    /// An id as the model APIs make them, such as `msg_` and 24 digits.
    pub fn id(&mut self, prefix: &str) -> String {
        format!("{prefix}_{:024x}", self.rng.u128(..) >> 32)
    }

    /// Stands for the signed or encrypted copy of the model's reasoning, which does not compress.
    pub fn sealed(&mut self, thinking: &str) -> String {
        let mut bytes = vec![0; 500 + 2 * thinking.len()];
        self.rng.fill(&mut bytes);
        BASE64_STANDARD.encode(bytes)
    }
}
