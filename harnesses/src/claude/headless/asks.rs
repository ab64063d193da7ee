//! What Claude Code asks of the user, and how it wants to be answered.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::claude::text::describe_call;
use crate::headless::{Ask, Decision, Error, Form, Question, answers, objection, signed_lines};
use crate::json::Arguments;

pub enum Request {
    Tool(Call),
    Questions(Call, Vec<Asked>),
    Form(Form),
}

#[derive(Deserialize)]
pub struct Call {
    tool_name: String,
    input: Value,
}

#[derive(Deserialize)]
pub struct Asked {
    question: String,
    #[serde(default)]
    options: Vec<Labelled>,
}

#[derive(Deserialize)]
struct Labelled {
    label: String,
}

impl Request {
    /// The error is the reply that declines a request which is not understood, if there is one for its kind.
    pub fn read(request: &Value) -> Result<Request, Option<Value>> {
        match request["subtype"].as_str() {
            Some("can_use_tool") => {
                Request::of_call(request).ok_or_else(|| Some(denial("This request cannot be shown to the user.")))
            }
            Some("elicitation") => Form::deserialize(request).map(Request::Form).map_err(|_| Some(Form::declined())),
            _ => Err(None),
        }
    }

    fn of_call(request: &Value) -> Option<Request> {
        let call = Call::deserialize(request).ok().filter(|call| call.input.is_object())?;
        if call.tool_name != "AskUserQuestion" {
            return Some(Request::Tool(call));
        }
        let questions = Vec::deserialize(&call.input["questions"]).ok().filter(|all| !all.is_empty())?;
        Some(Request::Questions(call, questions))
    }

    pub fn ask(&self) -> Ask {
        let question = |asked: &Asked| Question {
            text: asked.question.clone(),
            options: asked.options.iter().map(|option| option.label.clone()).collect(),
        };
        match self {
            Request::Tool(call) => Ask::Approval { tool: call.tool_name.clone(), detail: call.detail() },
            Request::Questions(_, questions) => Ask::Questions(questions.iter().map(question).collect()),
            Request::Form(form) => form.ask(),
        }
    }

    pub fn reply(&self, decision: &Decision) -> Result<Value, Error> {
        let input = match self {
            Request::Form(form) => return form.reply(decision),
            Request::Tool(call) => objection(decision)?.is_none().then(|| call.input.clone()),
            Request::Questions(call, questions) => answers(decision, questions.len())?.map(|given| {
                let pairs = questions.iter().zip(given).map(|(asked, answer)| (asked.question.clone(), json!(answer)));
                let mut input = call.input.clone();
                input["answers"] = pairs.collect::<Map<_, _>>().into();
                input
            }),
        };
        Ok(match (input, decision) {
            (Some(input), _) => json!({"behavior": "allow", "updatedInput": input}),
            (None, Decision::Deny(reason)) => denial(format!("The user declined. {reason}").trim_end()),
            (None, _) => denial("The user declined."),
        })
    }
}

impl Call {
    fn detail(&self) -> String {
        let text = |name: &str| self.input[name].as_str().unwrap_or_default();
        let note = |flag: &str, note| if self.input[flag] == true { note } else { "" };
        match self.tool_name.as_str() {
            "Bash" => format!("{}{}", text("command"), note("dangerouslyDisableSandbox", "\n(outside the sandbox)")),
            "Write" => format!("{}\n{}", text("file_path"), signed_lines('+', text("content"))),
            "ExitPlanMode" if !text("plan").is_empty() => text("plan").to_owned(),
            tool => {
                let (described, _) = describe_call(tool, &Arguments::written(&self.input.to_string()));
                described + note("replace_all", "\n(wherever it occurs in the file)")
            }
        }
    }
}

fn denial(message: &str) -> Value {
    json!({"behavior": "deny", "message": message})
}
