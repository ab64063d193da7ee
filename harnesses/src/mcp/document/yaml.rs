//! YAML. Aliases and tagged values are passed over as text.

use serde_json::Value;
use yaml_edit::{Mapping, YamlFile, YamlNode};

use super::{Member, Node, Shape, lines};

/// Fails with the offset of the mistake.
pub fn parse(text: &str) -> Result<Node, usize> {
    let parsed = YamlFile::parse(text);
    if parsed.has_errors() {
        return Err(parsed.positioned_errors().first().map_or(0, |error| error.range.start as usize));
    }
    let document = parsed.tree().document();
    let top = document.and_then(|document| {
        let other = || document.as_sequence().map(YamlNode::Sequence).or(document.as_scalar().map(YamlNode::Scalar));
        document.as_mapping().map(YamlNode::Mapping).or_else(other)
    });
    Ok(node(text, top, 0))
}

/// A key with nothing after it is an empty table, whose header ends at `key_end`.
fn node(text: &str, value: Option<YamlNode>, key_end: usize) -> Node {
    let written = value.map(|value| (value.byte_range(), value)).map(|(range, value)| {
        let start = range.start as usize;
        (start..start + text[start..range.end as usize].trim_end().len(), value)
    });
    let Some((span, value)) = written.filter(|(span, _)| !span.is_empty()) else {
        return Node { span: key_end..key_end, shape: Shape::Lines(Vec::new()) };
    };
    match value {
        YamlNode::Mapping(table) if table.is_flow_style() => Node { span, shape: Shape::Braces(members(text, &table)) },
        YamlNode::Mapping(table) => Node { span: key_end..key_end, shape: Shape::Lines(members(text, &table)) },
        YamlNode::Sequence(list) => {
            let items: Vec<_> = list.values().map(|item| node(text, Some(item), span.start)).collect();
            let last = items.last().filter(|_| !list.is_flow_style()).map_or(span.end, end);
            Node { span: span.start..last, shape: Shape::Plain(items.iter().map(Node::value).collect()) }
        }
        YamlNode::Scalar(scalar) => {
            let typed = || scalar.as_bool().map(Value::from).or_else(|| scalar.as_i64().map(Value::from));
            let typed = if scalar.is_quoted() { None } else { typed() };
            Node { span, shape: Shape::Plain(typed.unwrap_or_else(|| scalar.as_string().into())) }
        }
        YamlNode::Alias(_) | YamlNode::TaggedNode(_) => Node { shape: Shape::Plain(text[span.clone()].into()), span },
    }
}

fn members(text: &str, table: &Mapping) -> Vec<Member> {
    let members = table.entries().filter_map(|entry| {
        let key = entry.key_node()?;
        let range = key.byte_range();
        let node = node(text, entry.value_node(), range.end as usize);
        Some(Member { key: key.as_scalar()?.as_string(), start: range.start as usize, node })
    });
    members.collect()
}

/// Where a value ends, before any comments that follow it.
pub fn end(node: &Node) -> usize {
    match &node.shape {
        Shape::Lines(members) => members.last().map_or(node.span.end, |last| end(&last.node)),
        _ => node.span.end,
    }
}

pub fn add(text: &mut String, table: &Node, key: &str, value: &Value) {
    match table.members().and_then(<[Member]>::first) {
        Some(first) => {
            let added = block(lines::indent(text, first.start), key, value);
            lines::add_below(text, end(table), &added);
        }
        None if table.span.end == 0 => lines::append(text, &block("", key, value)),
        None => {
            let added = block(&format!("{}  ", lines::indent(text, table.span.end)), key, value);
            lines::add_below(text, table.span.end, &added);
        }
    }
}

/// The keys are Hansard's own, and need no quotes.
fn block(indent: &str, key: &str, value: &Value) -> String {
    let Some(table) = value.as_object().filter(|table| !table.is_empty()) else {
        return format!("{indent}{key}: {value}");
    };
    let members: Vec<_> = table.iter().map(|(key, value)| block(&format!("{indent}  "), key, value)).collect();
    format!("{indent}{key}:\n{}", members.join("\n"))
}
