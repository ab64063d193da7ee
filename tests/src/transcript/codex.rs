//! Codex's rollouts, where most steps appear twice: as an item that the model saw and as an event that the user saw.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::log::Log;
use super::object::{Object, object};
use super::{Edit, Layout, Response};
use crate::records::Tokens;

const MODEL: &str = "gpt-5.5";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum History {
    Paginated,
    Legacy,
}

pub struct Codex {
    history: History,
    ordinal: u64,
    turn_id: String,
    running_total: Tokens,
}

impl Codex {
    pub fn open(log: &mut Log, history: History) -> Self {
        let mut codex = Self { history, ordinal: 0, turn_id: log.uuid(), running_total: Tokens::default() };
        let project = log.cwd.rsplit('/').next().unwrap_or_default();
        let meta = object! {
            "session_id": log.session_id,
            "id": log.session_id,
            "timestamp": format!("{:.3}", log.now()),
            "cwd": log.cwd,
            "originator": "codex-tui",
            "cli_version": "0.177.4",
            "source": "cli",
            "model_provider": "openai",
            "history_mode": history,
            "git": object! { "branch": "main", "repository_url": format!("git@example.com:ada/{project}.git") },
        };
        codex.record(log, "session_meta", meta);
        codex
    }

    fn record(&mut self, log: &mut Log, kind: &str, payload: Object) {
        let mut record = object! { "timestamp": log.tick() };
        if self.history == History::Paginated {
            record = record.with("ordinal", self.ordinal);
            self.ordinal += 1;
        }
        log.push(&record.with("type", kind).with("payload", payload));
    }

    fn item(&mut self, log: &mut Log, payload: Object) {
        self.record(log, "response_item", payload);
    }

    fn event(&mut self, log: &mut Log, payload: Object) {
        self.record(log, "event_msg", payload);
    }

    /// The event by which paginated history shows a step.
    fn completed(&mut self, log: &mut Log, kind: &str, fields: Object) {
        let item = object! { "type": kind, "id": log.uuid() }.and(fields);
        let event =
            object! { "type": "item_completed", "thread_id": log.session_id, "turn_id": self.turn_id, "item": item };
        self.event(log, event);
    }

    fn think(&mut self, log: &mut Log, response: &Response) {
        let Some(text) = &response.thinking else { return };
        match self.history {
            History::Paginated => self.completed(log, "Reasoning", object! { "summary_text": [text] }),
            History::Legacy => self.event(log, object! { "type": "agent_reasoning", "text": text }),
        }
        let summary = [object! { "type": "summary_text", "text": text }];
        let item = object! { "type": "reasoning", "summary": summary, "encrypted_content": log.sealed(text) };
        self.item(log, item);
    }

    /// Usage is written twice as well: a record for the answer, and an event with the running total.
    fn count(&mut self, log: &mut Log, response: &Response) {
        self.running_total += response.usage;
        let record = object! {
            "thread_id": log.session_id,
            "turn_id": self.turn_id,
            "response_id": log.id("resp"),
            "model": MODEL,
            "usage": usage(response.usage),
        };
        self.record(log, "token_usage_record", record);
        let info =
            object! { "total_token_usage": usage(self.running_total), "last_token_usage": usage(response.usage) };
        self.event(log, object! { "type": "token_count", "info": info });
    }

    /// Records a tool call, and gives the id that its output must carry.
    fn call(&mut self, log: &mut Log, response: &Response, call: Object) -> String {
        let call_id = log.id("call");
        self.think(log, response);
        self.item(log, call.with("call_id", &call_id));
        self.count(log, response);
        call_id
    }

    /// Runs one tool from JavaScript. Only the event tells what ran.
    fn script(&mut self, log: &mut Log, response: &Response, call: &str, event: (&str, Object), result: &str) {
        let call_id = self.call(log, response, custom_call("exec", &format!("text(await tools.{call})")));
        self.completed(log, event.0, event.1);
        let output = ["Script completed\nOutput:\n", result].map(input_text);
        self.item(log, object! { "type": "custom_tool_call_output", "call_id": call_id, "output": output });
    }
}

impl Layout for Codex {
    fn path(&self, log: &Log) -> PathBuf {
        let dated = log.now().strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S");
        format!(".codex/sessions/{dated}-{}.jsonl", log.session_id).into()
    }

    fn context(&mut self, log: &mut Log, text: &str) {
        self.item(log, message("developer", &[input_text(text)]));
    }

    fn prompt(&mut self, log: &mut Log, text: &str, image_base64: Option<&str>) {
        self.turn_id = log.uuid();
        self.event(log, object! { "type": "task_started", "turn_id": self.turn_id });
        let context = object! { "turn_id": self.turn_id, "cwd": log.cwd, "model": MODEL, "effort": "medium" };
        self.record(log, "turn_context", context);

        let mut content = vec![input_text(text)];
        if let Some(data) = image_base64 {
            content.push(object! { "type": "input_image", "image_url": format!("data:image/png;base64,{data}") });
        }
        self.item(log, message("user", &content));
        match self.history {
            History::Paginated => {
                self.completed(log, "UserMessage", object! { "content": [object! { "type": "text", "text": text }] });
            }
            History::Legacy => self.event(log, object! { "type": "user_message", "message": text }),
        }
    }

    fn reply(&mut self, log: &mut Log, response: Response, text: &str) {
        self.think(log, &response);
        match self.history {
            History::Paginated => {
                let content = [object! { "type": "Text", "text": text }];
                self.completed(log, "AgentMessage", object! { "content": content, "phase": "final_answer" });
            }
            History::Legacy => self.event(log, object! { "type": "agent_message", "message": text }),
        }
        self.item(log, message("assistant", &[object! { "type": "output_text", "text": text }]));
        self.count(log, &response);
        self.event(log, object! { "type": "task_complete", "turn_id": self.turn_id, "last_agent_message": text });
    }

    fn command(&mut self, log: &mut Log, response: Response, command: &str, output: &str) {
        let arguments = object! { "cmd": command }.encoded();
        match self.history {
            History::Paginated => {
                let event = object! {
                    "command": ["/bin/bash", "-lc", command],
                    "source": "unified_exec_startup",
                    "status": "completed",
                    "aggregated_output": output,
                    "exit_code": 0,
                };
                let result = object! { "exit_code": 0, "output": output }.encoded();
                self.script(
                    log,
                    &response,
                    &format!("exec_command({arguments})"),
                    ("CommandExecution", event),
                    &result,
                );
            }
            History::Legacy => {
                let call = object! { "type": "function_call", "name": "exec_command", "arguments": arguments };
                let call_id = self.call(log, &response, call);
                let output = format!("Process exited with code 0\nOutput:\n{output}");
                self.item(log, object! { "type": "function_call_output", "call_id": call_id, "output": output });
            }
        }
    }

    /// Codex has no tool for this but the shell.
    fn read(&mut self, log: &mut Log, response: Response, file: &str, content: &str) {
        self.command(log, response, &format!("cat {file}"), content);
    }

    fn edit(&mut self, log: &mut Log, response: Response, edit: Edit) {
        let lines = edit.diff_lines().join("\n");
        let patch = format!("*** Begin Patch\n*** Update File: {}\n@@\n{lines}\n*** End Patch", edit.file);
        let hunk = format!("@@ -1,{} +1,{} @@\n{lines}\n", edit.old.lines().count(), edit.new.lines().count());
        let printed = format!("Success. Updated the following files:\nM {}\n", edit.file);
        let change = object! {
            "changes": json!({ edit.file: { "type": "update", "unified_diff": hunk } }),
            "status": "completed",
            "stdout": printed,
        };
        match self.history {
            History::Paginated => {
                self.script(log, &response, &format!("apply_patch({})", json!(patch)), ("FileChange", change), "{}");
            }
            History::Legacy => {
                let call_id = self.call(log, &response, custom_call("apply_patch", &patch));
                self.event(log, object! { "type": "patch_apply_end", "call_id": call_id, "success": true }.and(change));
                let output = format!("Exit code: 0\nOutput:\n{printed}");
                self.item(log, object! { "type": "custom_tool_call_output", "call_id": call_id, "output": output });
            }
        }
    }
}

fn message(role: &str, content: &[Object]) -> Object {
    object! { "type": "message", "role": role, "content": content }
}

fn input_text(text: &str) -> Object {
    object! { "type": "input_text", "text": text }
}

fn custom_call(name: &str, input: &str) -> Object {
    object! { "type": "custom_tool_call", "status": "completed", "name": name, "input": input }
}

/// Codex counts cached tokens inside the input.
fn usage(tokens: Tokens) -> Object {
    let input = tokens.input + tokens.cache_read + tokens.cache_write;
    object! {
        "input_tokens": input,
        "cached_input_tokens": tokens.cache_read,
        "cache_write_input_tokens": tokens.cache_write,
        "output_tokens": tokens.output,
        "reasoning_output_tokens": tokens.output / 4,
        "total_tokens": input + tokens.output,
    }
}
