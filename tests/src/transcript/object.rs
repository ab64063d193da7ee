//! JSON objects that keep their keys in the order given.
//!
//! The agents write keys in a fixed order and parsers lean on it, but `json!` sorts them. Turning on serde_json's
//! `preserve_order` would turn it on in the binary under test as well.

use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

#[derive(Default)]
pub struct Object(Vec<(&'static str, Box<RawValue>)>);

impl Object {
    pub fn with(mut self, key: &'static str, value: impl Serialize) -> Self {
        self.0.push((key, to_raw_value(&value).expect("a record's values are JSON")));
        self
    }

    /// These fields, then those of `rest`.
    pub fn and(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    /// As text, for the places where an agent puts JSON inside a string.
    pub fn encoded(&self) -> String {
        serde_json::to_string(self).expect("a record's values are JSON")
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::transcript::object::Object::default()$(.with($key, &$value))*
    };
}

pub(super) use object;
