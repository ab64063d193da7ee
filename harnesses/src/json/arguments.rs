//! JSON of any shape, which is looked into by name and printed for people.

use std::fmt::{self, Write};

use super::{Field, Members};

/// A tool's arguments, whose shape only the tool knows.
#[derive(Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Arguments<'a>(#[serde(borrow)] pub Field<'a, Arguments<'a>, Members<'a, Arguments<'a>>>);

/// Arguments that speak for themselves. Printing their names would put the same few words in every session.
const UNLABELLED: [&str; 7] = ["command", "cmd", "file_path", "path", "content", "prompt", "input"];

impl<'a> Arguments<'a> {
    /// Arguments that were written into a string. If that is no JSON, it stands for itself.
    pub fn written(text: &'a str) -> Arguments<'a> {
        serde_json::from_str(text).unwrap_or(Arguments(Field::Text(text.into())))
    }

    pub fn get(&self, name: &str) -> Option<&Arguments<'a>> {
        let Field::Object(members) = &self.0 else { return None };
        members.0.iter().find(|(key, _)| key.str() == name).map(|(_, value)| value)
    }

    pub fn str(&self, name: &str) -> &str {
        self.get(name).map_or("", |value| value.0.str())
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|flag| flag.0.is_true())
    }

    pub fn is_false(&self, name: &str) -> bool {
        matches!(self.get(name), Some(Arguments(Field::Flag(false))))
    }

    pub fn count(&self, name: &str) -> i64 {
        self.get(name).map_or(0, |count| count.0.count())
    }

    /// Whether this is the result of a command whose `exitCode` is not 0.
    pub fn exited_badly(&self) -> bool {
        self.get("exitCode").and_then(|code| code.0.number()).is_some_and(|code| code != 0)
    }

    pub fn items(&self) -> &[Arguments<'a>] {
        match &self.0 {
            Field::List(items) => items,
            _ => &[],
        }
    }

    /// The arguments as a person would read them: one a line, with no quoting or escapes.
    pub fn readable(&self) -> String {
        let mut text = String::new();
        self.write(&mut text).expect("a string accepts every write");
        text
    }

    fn write(&self, out: &mut String) -> fmt::Result {
        match &self.0 {
            Field::Absent => Ok(()),
            Field::Flag(flag) => write!(out, "{flag}"),
            Field::Number(number) => write!(out, "{number}"),
            Field::Text(text) => out.write_str(text),
            Field::List(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                if index > 0 {
                    out.push(if matches!(item.0, Field::Object(_)) { '\n' } else { ' ' });
                }
                item.write(out)
            }),
            Field::Object(members) => members.0.iter().enumerate().try_for_each(|(index, (name, value))| {
                if index > 0 {
                    out.push('\n');
                }
                if !UNLABELLED.contains(&name.str()) {
                    write!(out, "{}: ", name.str())?;
                }
                value.write(out)
            }),
        }
    }
}
