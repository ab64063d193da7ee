//! JSON, with the comments and trailing commas that editors allow in their settings.

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::Value;

use super::{Member, Node, Shape};

const STRICTNESS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Fails with the offset of the mistake.
pub fn parse(text: &str) -> Result<Node, usize> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), &STRICTNESS).map_err(|error| error.range().start)?;
    Ok(parsed.value.map_or(Node { span: 0..0, shape: Shape::Lines(Vec::new()) }, node))
}

fn node(value: ast::Value) -> Node {
    let span = value.start()..value.end();
    let ast::Value::Object(object) = value else { return Node { span, shape: Shape::Plain(value.into()) } };
    let members = object.properties.into_iter().map(|property| Member {
        start: property.name.start(),
        key: property.name.into_string(),
        node: node(property.value),
    });
    Node { span, shape: Shape::Braces(members.collect()) }
}

/// With a line for each member of a table, each level indented by `step`.
pub fn spread(value: &Value, step: &str) -> String {
    let Some(table) = value.as_object().filter(|table| !table.is_empty()) else { return value.to_string() };
    let members: Vec<_> =
        table.iter().map(|(key, value)| format!("\n{}: {}", Value::from(key.as_str()), spread(value, step))).collect();
    format!("{{{}\n}}", members.join(",").replace('\n', &format!("\n{step}")))
}
