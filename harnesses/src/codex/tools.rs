//! Tool calls, their output and the edits that they make.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::records::{Payload, flatten, is_readable};
use crate::json::{self, Arguments, Field};
use crate::lines::OpenEdits;
use crate::{EditedFile, Fact, Key, Kind, LineCount, Message};

const PATCH_APPLIED: &str = "Success. Updated the following files";

#[derive(Default, Serialize, Deserialize)]
pub struct Tools {
    /// Patches that no event has reported on. Releases up to 0.120 write no such events.
    edits: OpenEdits,
    /// The call whose whole output an event has just given. The model's copy, which may be cut short, adds nothing.
    reported: Option<Key>,
    /// Calls that start a subagent with a readable task, until an event names that subagent.
    spawns: Vec<Key>,
}

/// Older releases wrap a command's output in JSON inside the string.
#[derive(Deserialize)]
struct WrappedOutput {
    output: String,
    metadata: Exit,
}

#[derive(Deserialize)]
struct Exit {
    exit_code: i64,
}

impl Tools {
    /// `fallback` is the key for a call that has no id.
    pub fn call<'a>(&mut self, payload: Payload<'a>, fallback: Key) -> Message<'a> {
        let text = payload.input.text().unwrap_or_else(|| match payload.arguments.0 {
            Field::Text(json) => {
                serde_json::from_str(&json).map_or(json.clone(), |all: Arguments| all.readable().into())
            }
            Field::Absent => payload.action.readable().into(),
            other => Arguments(other).readable().into(),
        });
        let call_id = payload.call_id.text();
        if let (Some(id), Some(lines)) = (&call_id, patch_lines(payload.name.str(), &text)) {
            self.edits.open(id, lines);
        }
        let key = call_id.as_deref().map_or(fallback, |id| Key::of(id).with("call"));
        let task = text.lines().find_map(|line| line.strip_prefix("message: "));
        if payload.name.str() == "spawn_agent" && task.is_some_and(is_readable) {
            self.spawns.push(key);
        }
        let tool = payload.name.text().or_else(|| Some(payload.kind.str().trim_end_matches("_call").to_owned().into()));
        Message { tool, call_id, ..Message::new(key, Kind::ToolCall, text) }.with_files(&Arguments::default())
    }

    pub fn assignment(&mut self, item: &Payload) -> Option<Fact> {
        let call = Key::of(item.id.str()).with("call");
        self.spawns.extract_if(.., |spawn| *spawn == call).next()?;
        Some(Fact::Assigns { call, subagent: item.agent_thread_id.str().to_owned() })
    }

    pub fn output<'a>(&mut self, payload: Payload<'a>) -> Option<Message<'a>> {
        let id = Key::of(payload.call_id.str());
        let asked = self.edits.close(payload.call_id.str());
        if self.reported.take() == Some(id) {
            return None;
        }
        let (mut text, images) = flatten(match payload.output {
            Field::Text(text) => Field::Text(text),
            Field::Object(wrapped) => wrapped.content,
            list => Field::List(list.list()),
        });
        let mut failed = false;
        if text.starts_with('{')
            && let Ok(wrapped) = serde_json::from_str::<WrappedOutput>(&text)
        {
            (text, failed) = (wrapped.output.into(), wrapped.metadata.exit_code != 0);
        }
        let lines = asked.filter(|_| text.contains(PATCH_APPLIED)).unwrap_or_default();
        // A script that outlasts its first wait has several outputs with one call id.
        let result = Message::new(id.with("output").with(&text), Kind::ToolResult, text);
        Some(Message { call_id: payload.call_id.text(), failed, images, lines, ..result })
    }

    /// A command's event. Where the model ran it from a script, this is the only record of what ran.
    pub fn command<'a>(&mut self, item: Payload<'a>) -> Vec<Message<'a>> {
        let key = Key::of(item.id.str());
        self.reported = Some(key);
        let command = match item.command.items() {
            [_shell, flag, script] if matches!(flag.0.str(), "-c" | "-lc") => script.readable(),
            _ => item.command.readable(),
        };
        let output = item.aggregated_output.text().unwrap_or_default();
        let result = Message {
            call_id: item.id.text(),
            failed: item.status.str() != "completed",
            ..Message::new(key.with("ran"), Kind::ToolResult, output)
        };
        if item.source.0.str() == "user_shell" {
            return vec![Message::new(key.with("typed"), Kind::UserCommand, format!("! {command}")), result];
        }
        vec![Message { text: json::join([format!("$ {command}").into(), result.text]), ..result }]
    }

    pub fn file_change<'a>(&mut self, id: Field<'a>, item: Payload<'a>) -> Message<'a> {
        self.edits.close(id.str());
        let applied = item.status.str() == "completed" || (!item.status.is_present() && item.success.is_true());
        let (mut texts, mut files, mut lines) = (Vec::new(), Vec::new(), LineCount::default());
        for (path, change) in item.changes.object().map_or(Vec::new(), |changes| changes.0) {
            let change = change.object().unwrap_or_default();
            let own = match change.kind.str() {
                "add" => LineCount::of_new_file(change.content.str()),
                "delete" => LineCount::of_deleted_file(change.content.str()),
                _ => LineCount::of_hunks(change.unified_diff.str().lines().skip_while(|line| !line.starts_with("@@"))),
            };
            lines += own;
            files.push(EditedFile { lines: Some(own), ..EditedFile::new(path.str()) });
            texts.push(Cow::Owned(format!("{} {}", change.kind.str(), path.str())));
            texts.extend(change.unified_diff.text().or(change.content.text()));
        }
        let result = Message::new(Key::of(id.str()).with("changed"), Kind::ToolResult, json::join(texts));
        let lines = if applied { lines } else { LineCount::default() };
        Message { tool: Some("apply_patch".into()), call_id: id.text(), failed: !applied, lines, files, ..result }
    }

    pub fn mcp_result<'a>(&mut self, item: Payload<'a>) -> Message<'a> {
        let key = Key::of(item.id.str());
        self.reported = Some(key);
        let (text, images) = flatten(item.result.object().unwrap_or_default().content);
        let text = json::join([text, item.error.str("message").to_owned().into()]);
        Message {
            tool: Some(format!("mcp__{}__{}", item.server.str(), item.tool.str()).into()),
            call_id: item.id.text(),
            failed: item.status.str() != "completed",
            images,
            ..Message::new(key.with("ran"), Kind::ToolResult, text)
        }
    }
}

/// The lines of the patch in a call's text, if it has one. Scripts are left out: their edits always have events.
fn patch_lines(tool: &str, text: &str) -> Option<LineCount> {
    let (_, patch) = text.split_once("*** Begin Patch").filter(|_| tool != "exec")?;
    Some(LineCount::of_hunks(patch.lines().take_while(|line| !line.starts_with("*** End Patch"))))
}
