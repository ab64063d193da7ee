//! TOML, in which the members of one table can be all over the file.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Item, Key, TableLike};

use super::{Member, Node, Shape, lines, nested};

/// Fails with the offset of the mistake.
pub fn parse(text: &str) -> Result<Node, usize> {
    let document = toml_edit::Document::parse(text).map_err(|error| error.span().unwrap_or_default().start)?;
    Ok(Node { span: 0..0, shape: Shape::Lines(members(document.as_table())) })
}

fn members(table: &dyn TableLike) -> Vec<Member> {
    let member = |(key, item): (&str, &Item)| Member {
        key: key.to_owned(),
        start: table.key(key).and_then(Key::span).unwrap_or_default().start,
        node: node(item),
    };
    table.iter().map(member).collect()
}

fn node(item: &Item) -> Node {
    let span = item.span().unwrap_or_default();
    match item {
        Item::Table(table) => {
            let header = if table.is_implicit() || table.is_dotted() { 0..0 } else { span.start..span.start + 1 };
            Node { span: header, shape: Shape::Lines(members(table)) }
        }
        Item::Value(toml_edit::Value::InlineTable(table)) if table.is_dotted() => {
            let members = members(table);
            let end = members.iter().map(|member| member.node.span.end).max().unwrap_or_default();
            Node { span: end..end, shape: Shape::Lines(members) }
        }
        Item::Value(toml_edit::Value::InlineTable(table)) => Node { span, shape: Shape::Braces(members(table)) },
        Item::Value(value) => Node { span, shape: Shape::Plain(plain(value)) },
        Item::ArrayOfTables(tables) => {
            let values = tables.iter().map(|table| Node { span: 0..0, shape: Shape::Lines(members(table)) }.value());
            Node { span, shape: Shape::Plain(values.collect()) }
        }
        Item::None => Node { span, shape: Shape::Plain(Value::Null) },
    }
}

fn plain(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
        toml_edit::Value::Array(values) => values.iter().map(plain).collect(),
        toml_edit::Value::InlineTable(table) => table.iter().map(|(key, value)| (key, plain(value))).collect(),
    }
}

pub fn inline(value: &Value) -> String {
    match value {
        Value::Array(values) => format!("[{}]", values.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(table) => {
            format!("{{ {} }}", table.iter().map(|(key, value)| member(key, value)).collect::<Vec<_>>().join(", "))
        }
        // JSON's escapes are TOML's too, and keep a string on one line.
        _ => value.to_string(),
    }
}

pub fn member(key: &str, value: &Value) -> String {
    format!("{} = {}", Key::new(key), inline(value))
}

/// A table gets a header at the end of the file, and any other value a line in `table`, which lacks the keys `new`.
pub fn add(text: &mut String, table: &Node, keys: &[&str], new: &[&str], value: &Value) {
    if let Some(members) = value.as_object() {
        let header: Vec<_> = keys.iter().map(|key| Key::new(*key).to_string()).collect();
        let members: Vec<_> = members.iter().map(|(key, value)| member(key, value)).collect();
        let gap = if text.is_empty() { "" } else { "\n" };
        return lines::append(text, &format!("{gap}[{}]\n{}", header.join("."), members.join("\n")));
    }
    let last = table.members().unwrap_or_default().iter().rfind(|member| !matches!(member.node.shape, Shape::Lines(_)));
    // The start of a neighbour's line has the indent, and the dotted keys that lead to the table.
    let lead = last.map_or("", |last| &text[lines::start_of_line(text, last.start)..last.start]);
    let line = format!("{lead}{}", member(new[0], &nested(&new[1..], value)));
    lines::add_below(text, last.map_or(table.span.end, |last| last.node.span.end), &line);
}

pub fn remove(text: &mut String, member: &Member) {
    let mut spans = Vec::new();
    gather(text, member, &mut spans);
    spans.sort_by_key(|span| span.start);
    spans.into_iter().rev().for_each(|span| lines::cut(text, span));
}

fn gather(text: &str, member: &Member, spans: &mut Vec<Range<usize>>) {
    let span = &member.node.span;
    let Shape::Lines(members) = &member.node.shape else { return spans.push(member.start..span.end) };
    if !span.is_empty() {
        // A header takes the empty line above it along.
        let above = lines::without_line_end(&text[..lines::start_of_line(text, span.start)]);
        spans.push(if above.ends_with('\n') { above.len() } else { span.start }..span.end);
    }
    members.iter().for_each(|member| gather(text, member, spans));
}
