//! Adds and removes a member of a table in braces, in any of the syntaxes.

use std::ops::Range;

use serde_json::Value;

use super::{Member, Syntax, json, lines, toml};

/// Adds it last, on lines of its own if the others have theirs, and with a trailing comma if they have one.
pub fn add(text: &mut String, syntax: Syntax, table: &Range<usize>, members: &[Member], key: &str, value: &Value) {
    let close = table.end - 1;
    let at = text[..close].trim_end().len();
    let last = members.last().map(|last| last.node.span.end);
    let has_trailing_comma = last.is_some_and(|end| comma_after(text, end).is_some());
    let comma = if has_trailing_comma { "," } else { "" };

    let outer = lines::indent(text, table.start);
    let step = text.lines().map(|line| lines::indent(line, 0)).find(|step| !step.is_empty()).unwrap_or("  ");
    let indent = match members.first() {
        Some(first) if text[table.start..first.start].contains('\n') => lines::indent(text, first.start).to_owned(),
        _ => [outer, step].concat(),
    };
    let is_spread = text[at..close].contains('\n');
    let opens = syntax == Syntax::Json && table.len() == 2;
    let member = match syntax {
        Syntax::Toml => toml::member(key, value),
        Syntax::Json if is_spread || opens => format!("{}: {}", Value::from(key), json::spread(value, step)),
        Syntax::Json | Syntax::Yaml => format!("{}: {value}", Value::from(key)),
    };
    let mut added = match is_spread || opens {
        true => format!("\n{member}{comma}").replace('\n', &format!("\n{indent}")),
        false => format!(" {member}{comma}"),
    };
    if opens {
        added += &format!("\n{outer}");
    }
    text.insert_str(at, &added.replace('\n', lines::line_end(text)));
    if let Some(end) = last.filter(|_| !has_trailing_comma) {
        text.insert(end, ',');
    }
}

pub fn remove(text: &mut String, members: &[Member], index: usize) {
    let (start, end) = (members[index].start, members[index].node.span.end);
    let own_comma = comma_after(text, end);
    if let Some(comma) = own_comma {
        text.remove(comma);
    }
    let space = text[..start].trim_end().len();
    // What follows on the line must not join a comment on the line before.
    let keeps_line =
        text[space..start].contains('\n') && text[end..].lines().next().is_some_and(|rest| !rest.trim().is_empty());
    text.replace_range(if keeps_line { start } else { space }..end, "");
    let previous = members[..index].last().filter(|_| own_comma.is_none());
    if let Some(comma) = previous.and_then(|previous| comma_after(text, previous.node.span.end)) {
        text.remove(comma);
    }
}

fn comma_after(text: &str, offset: usize) -> Option<usize> {
    let mut rest = text[offset..].trim_start();
    while !rest.starts_with(',') {
        rest = match rest.strip_prefix("/*") {
            Some(comment) => comment.split_once("*/")?.1,
            None => rest.strip_prefix("//").or_else(|| rest.strip_prefix('#'))?.split_once('\n')?.1,
        }
        .trim_start();
    }
    Some(text.len() - rest.len())
}
