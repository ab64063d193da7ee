//! What Codex asks of the user, and how it wants to be answered.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::records::{Change, ChangeKind};
use crate::headless::{Ask, Decision, Error, Form, Question, answers, objection, signed_lines};

pub const SHELL: &str = "Shell";
pub const EDIT: &str = "Edit";

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Request {
    #[serde(rename = "item/commandExecution/requestApproval")]
    Command {
        command: Option<String>,
        cwd: Option<String>,
        reason: Option<String>,
        network_approval_context: Option<Network>,
        additional_permissions: Option<Value>,
    },
    #[serde(rename = "item/fileChange/requestApproval")]
    Edit { item_id: String, reason: Option<String>, grant_root: Option<String> },
    #[serde(rename = "item/permissions/requestApproval")]
    Permissions { permissions: Value, reason: Option<String> },
    #[serde(rename = "item/tool/requestUserInput")]
    Questions { questions: Vec<Asked> },
    #[serde(rename = "mcpServer/elicitation/request")]
    Form(Form),
}

#[derive(Deserialize)]
pub struct Network {
    host: String,
}

#[derive(Deserialize)]
pub struct Asked {
    id: String,
    question: String,
    options: Option<Vec<Labelled>>,
}

#[derive(Deserialize)]
struct Labelled {
    label: String,
}

impl Request {
    /// `None` if the user could not be shown what is asked. `edits` has the changes of each edit under way.
    pub fn ask(&self, edits: &HashMap<String, Vec<Change>>) -> Option<Ask> {
        let labelled = |label, text: Option<&String>| text.map(|text| format!("({label}: {text})"));
        let (tool, lines) = match self {
            Request::Command { command: None, network_approval_context: None, .. } => return None,
            Request::Command { command, cwd, reason, network_approval_context: network, additional_permissions } => {
                let lines = vec![
                    command.clone(),
                    labelled("in", cwd.as_ref()),
                    labelled("network access to", network.as_ref().map(|network| &network.host)),
                    labelled("with permissions", additional_permissions.as_ref().map(Value::to_string).as_ref()),
                    labelled("reason", reason.as_ref()),
                ];
                (SHELL, lines)
            }
            Request::Edit { item_id, reason, grant_root } => {
                let notes =
                    [labelled("further writes under", grant_root.as_ref()), labelled("reason", reason.as_ref())];
                (EDIT, edits.get(item_id)?.iter().map(diff).map(Some).chain(notes).collect())
            }
            Request::Permissions { permissions, reason } => {
                ("Permissions", vec![Some(format!("{permissions:#}")), labelled("reason", reason.as_ref())])
            }
            Request::Questions { questions } => {
                let question = |asked: &Asked| Question {
                    text: asked.question.clone(),
                    options: asked.options.iter().flatten().map(|option| option.label.clone()).collect(),
                };
                return (!questions.is_empty()).then(|| Ask::Questions(questions.iter().map(question).collect()));
            }
            Request::Form(form) => return Some(form.ask()),
        };
        let detail = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
        Some(Ask::Approval { tool: tool.to_owned(), detail })
    }

    pub fn reply(&self, decision: &Decision) -> Result<Value, Error> {
        Ok(match self {
            Request::Command { .. } | Request::Edit { .. } => {
                json!({"decision": objection(decision)?.map_or("accept", |_| "decline")})
            }
            Request::Permissions { permissions, .. } => {
                json!({"permissions": objection(decision)?.map_or(permissions.clone(), |_| json!({})), "scope": "turn"})
            }
            Request::Questions { questions } => {
                let given = questions.iter().zip(answers(decision, questions.len())?.unwrap_or_default());
                let by_id = given.map(|(asked, answer)| (asked.id.clone(), json!({"answers": [answer]})));
                json!({"answers": by_id.collect::<Map<_, _>>()})
            }
            Request::Form(form) => form.reply(decision)?,
        })
    }
}

fn diff(Change { path, kind, diff }: &Change) -> String {
    match kind {
        ChangeKind::Add => format!("{path}\n{}", signed_lines('+', diff)),
        ChangeKind::Delete => format!("{path} (deleted)\n{}", signed_lines('-', diff)),
        ChangeKind::Update { move_path: Some(to) } => format!("{path} (moved to {to})\n{}", diff.trim_end()),
        ChangeKind::Update { move_path: None } => format!("{path}\n{}", diff.trim_end()),
    }
}
