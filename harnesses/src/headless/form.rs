//! What an MCP server asks of the user, which both agents pass on as it is.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::conversation::{answers, objection};
use super::{Ask, Decision, Error, Question};

#[derive(Deserialize)]
pub struct Form {
    #[serde(rename = "serverName", alias = "mcp_server_name")]
    server: String,
    message: String,
    /// A page that the user is to open.
    url: Option<String>,
    #[serde(rename = "requestedSchema", alias = "requested_schema")]
    schema: Option<Schema>,
    #[serde(default, rename = "_meta")]
    meta: Value,
}

#[derive(Deserialize)]
struct Schema {
    #[serde(default)]
    properties: BTreeMap<String, Field>,
    required: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Field {
    #[serde(rename = "type")]
    kind: Option<Kind>,
    title: Option<String>,
    description: Option<String>,
    #[serde(default, rename = "enum")]
    values: Vec<String>,
    #[serde(default, rename = "oneOf", alias = "anyOf")]
    titled: Vec<Titled>,
    items: Option<Box<Field>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    String,
    Number,
    Integer,
    Boolean,
    Array,
}

#[derive(Deserialize)]
struct Titled {
    #[serde(rename = "const")]
    value: String,
}

impl Form {
    pub fn declined() -> Value {
        json!({"action": "decline"})
    }

    pub fn ask(&self) -> Ask {
        if self.fields().next().is_none() {
            // Codex asks in this way whether a tool may be called.
            let arguments = self.meta.get("tool_params").map(|arguments| format!("{arguments:#}"));
            let lines: Vec<_> =
                [Some(self.message.clone()), self.url.clone(), arguments].into_iter().flatten().collect();
            return Ask::Approval { tool: format!("MCP server {}", self.server), detail: lines.join("\n") };
        }
        let question = |(name, field): (&String, &Field)| {
            let about = field.description.as_ref().map(|about| format!(" ({about})")).unwrap_or_default();
            let text = format!("{}: {} {}{about}", self.server, self.message, field.title.as_ref().unwrap_or(name));
            Question { text, options: field.options() }
        };
        Ask::Questions(self.fields().map(question).collect())
    }

    pub fn reply(&self, decision: &Decision) -> Result<Value, Error> {
        let given = match self.fields().count() {
            0 => objection(decision)?.is_none().then_some(&[][..]),
            count => answers(decision, count)?,
        };
        let Some(given) = given else { return Ok(Form::declined()) };
        let is_required = |name| self.schema.iter().flat_map(|schema| &schema.required).any(|all| all.contains(name));
        let mut content = Map::new();
        for ((name, field), answer) in self.fields().zip(given) {
            if !answer.is_empty() || is_required(name) {
                let unfit = || Error::Refused(format!("{answer:?} is not a value that {name} can take"));
                content.insert(name.clone(), field.value(answer).ok_or_else(unfit)?);
            }
        }
        Ok(json!({"action": "accept", "content": content}))
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Field)> {
        self.schema.iter().flat_map(|schema| &schema.properties)
    }
}

impl Field {
    fn options(&self) -> Vec<String> {
        match (&self.kind, &self.items) {
            (Some(Kind::Boolean), _) => vec!["yes".to_owned(), "no".to_owned()],
            (_, Some(items)) => items.options(),
            _ => self.values.iter().chain(self.titled.iter().map(|titled| &titled.value)).cloned().collect(),
        }
    }

    fn value(&self, answer: &str) -> Option<Value> {
        match self.kind {
            None | Some(Kind::String) => Some(answer.into()),
            Some(Kind::Number) => answer.trim().parse().ok().map(Value::Number),
            Some(Kind::Integer) => answer.trim().parse::<i64>().ok().map(Value::from),
            Some(Kind::Array) => Some(answer.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()),
            Some(Kind::Boolean) => match answer.trim().to_lowercase().as_str() {
                "yes" | "true" => Some(true.into()),
                "no" | "false" => Some(false.into()),
                _ => None,
            },
        }
    }
}
