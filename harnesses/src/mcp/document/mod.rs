//! A settings file, changed by cutting and adding text at the places that its parser reports.
//!
//! The parsers' own editors print the whole file again, which changes line ends and spacing.

mod braces;
mod json;
mod lines;
mod toml;
mod yaml;

use std::ops::Range;

use serde_json::{Value, json};

use super::Error;

const BOM: &str = "\u{feff}";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// With comments and trailing commas.
    Json,
    Toml,
    Yaml,
}

pub struct Document {
    syntax: Syntax,
    mark: &'static str,
    text: String,
    root: Node,
}

struct Node {
    /// For a table without braces, only its header if it has one.
    span: Range<usize>,
    shape: Shape,
}

enum Shape {
    Plain(Value),
    Braces(Vec<Member>),
    /// A table with a line for each member.
    Lines(Vec<Member>),
}

struct Member {
    key: String,
    start: usize,
    node: Node,
}

impl Node {
    fn members(&self) -> Option<&[Member]> {
        match &self.shape {
            Shape::Plain(_) => None,
            Shape::Braces(members) | Shape::Lines(members) => Some(members),
        }
    }

    fn find(&self, keys: &[&str]) -> Option<&Node> {
        // Of two members with one key, the agents take the last.
        keys.iter().try_fold(self, |node, key| Some(&node.members()?.iter().rfind(|member| member.key == *key)?.node))
    }

    fn value(&self) -> Value {
        match &self.shape {
            Shape::Plain(value) => value.clone(),
            Shape::Braces(members) | Shape::Lines(members) => {
                Value::Object(members.iter().map(|member| (member.key.clone(), member.node.value())).collect())
            }
        }
    }
}

impl Document {
    pub fn parse(syntax: Syntax, file: &str) -> Result<Document, Error> {
        let mark = if file.starts_with(BOM) { BOM } else { "" };
        let text = &file[mark.len()..];
        let (name, parsed) = match syntax {
            Syntax::Json => ("JSON", json::parse(text)),
            Syntax::Toml => ("TOML", toml::parse(text)),
            Syntax::Yaml => ("YAML", yaml::parse(text)),
        };
        let line = |offset| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        let root = parsed.map_err(|offset| Error::Invalid { syntax: name, line: line(offset) })?;
        Ok(Document { syntax, mark, text: text.to_owned(), root })
    }

    pub fn text(&self) -> String {
        [self.mark, &self.text].concat()
    }

    pub fn get(&self, keys: &[&str]) -> Option<Value> {
        self.root.find(keys).map(Node::value)
    }

    /// The keys up to the last table that is there on the way to a value.
    pub fn nearest_table<'k, 's>(&self, keys: &'k [&'s str]) -> Result<&'k [&'s str], Error> {
        let depth = (1..keys.len()).take_while(|&depth| self.root.find(&keys[..depth]).is_some()).count();
        match self.root.find(&keys[..depth]).and_then(Node::members) {
            Some(_) => Ok(&keys[..depth]),
            None if depth == 0 => Err(Error::NoTable("at the top".to_owned())),
            None => Err(Error::NoTable(format!("under {}", keys[..depth].join(".")))),
        }
    }

    /// Whether it is a JSON file without even its outer braces.
    pub fn lacks_root(&self) -> bool {
        self.syntax == Syntax::Json && matches!(self.root.shape, Shape::Lines(_))
    }

    /// Whether a table is written `{}`.
    pub fn is_closed(&self, keys: &[&str]) -> bool {
        self.root.find(keys).is_some_and(|table| &self.text[table.span.clone()] == "{}")
    }

    /// Whether a table has no members, and no comments between its braces.
    pub fn is_blank(&self, keys: &[&str]) -> bool {
        self.root.find(keys).is_some_and(|table| match &table.shape {
            Shape::Plain(_) => false,
            Shape::Braces(_) => self.text[table.span.start + 1..table.span.end - 1].trim().is_empty(),
            Shape::Lines(members) => members.is_empty(),
        })
    }

    /// Adds or replaces a value, and adds the tables that lead to it.
    pub fn set(&mut self, keys: &[&str], value: &Value) -> Result<(), Error> {
        let mut text = self.text.clone();
        let (known, new) = keys.split_at(self.nearest_table(keys)?.len());
        let table = self.root.find(known).ok_or(Error::Layout)?;
        let (key, inner) = (new[0], nested(&new[1..], value));
        match (self.root.find(keys), &table.shape, self.syntax) {
            (Some(old), ..) => text.replace_range(old.span.clone(), &self.syntax.inline(value)),
            (None, Shape::Braces(members), _) => braces::add(&mut text, self.syntax, &table.span, members, key, &inner),
            // A line end after it would turn a lone carriage return into part of that.
            _ if text.ends_with('\r') => return Err(Error::Layout),
            (None, _, Syntax::Json) => lines::append(&mut text, &json::spread(&nested(keys, value), "  ")),
            (None, _, Syntax::Toml) => toml::add(&mut text, table, keys, new, value),
            (None, _, Syntax::Yaml) => yaml::add(&mut text, table, key, &inner),
        }
        self.accept(text, keys, Some(value))
    }

    /// With no keys, removes the outer braces.
    pub fn remove(&mut self, keys: &[&str]) -> Result<(), Error> {
        let mut text = self.text.clone();
        match keys.split_last() {
            None => lines::cut(&mut text, self.root.span.clone()),
            Some((key, above)) => {
                let Some(table) = self.root.find(above) else { return Ok(()) };
                let members = table.members().unwrap_or_default();
                let Some(index) = members.iter().rposition(|member| member.key == *key) else { return Ok(()) };
                match (&table.shape, self.syntax) {
                    (Shape::Braces(_), _) => braces::remove(&mut text, members, index),
                    (_, Syntax::Toml) => toml::remove(&mut text, &members[index]),
                    _ => lines::cut(&mut text, members[index].start..yaml::end(&members[index].node)),
                }
            }
        }
        self.accept(text, keys, None)
    }

    /// Writes a blank table as `{}`.
    pub fn close(&mut self, keys: &[&str]) -> Result<(), Error> {
        let mut text = self.text.clone();
        if let Some(Node { span, shape: Shape::Braces(_) }) = self.root.find(keys) {
            text.replace_range(span.clone(), "{}");
        }
        self.accept(text, keys, self.get(keys).as_ref())
    }

    /// Takes the new text only if it reads as the old one does with just this change.
    fn accept(&mut self, text: String, keys: &[&str], value: Option<&Value>) -> Result<(), Error> {
        let changed = Document::parse(self.syntax, &text).map_err(|_| Error::Layout)?;
        let is_done = keys.is_empty() || changed.get(keys).as_ref() == value;
        if !is_done || without(changed.root.value(), keys) != without(self.root.value(), keys) {
            return Err(Error::Layout);
        }
        *self = Document { mark: self.mark, ..changed };
        Ok(())
    }
}

impl Syntax {
    /// On one line. YAML reads JSON.
    fn inline(self, value: &Value) -> String {
        match self {
            Syntax::Json | Syntax::Yaml => value.to_string(),
            Syntax::Toml => toml::inline(value),
        }
    }
}

fn nested(keys: &[&str], value: &Value) -> Value {
    keys.iter().rfold(value.clone(), |inner, key| json!({ *key: inner }))
}

/// Also without the tables that this leaves empty, as TOML has some only for as long as they have members.
fn without(mut value: Value, keys: &[&str]) -> Value {
    if let (Some(table), [key, rest @ ..]) = (value.as_object_mut(), keys) {
        let kept = table.remove(*key).filter(|_| !rest.is_empty()).map(|inner| without(inner, rest));
        table.extend(kept.filter(|inner| *inner != json!({})).map(|inner| ((*key).to_owned(), inner)));
    }
    value
}
