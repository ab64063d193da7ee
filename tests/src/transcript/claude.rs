//! Claude Code's records: a chain linked by `parentUuid`, with one record for each block of an answer.

use std::fmt::Write;
use std::path::PathBuf;

use super::log::Log;
use super::object::{Object, object};
use super::{Edit, Layout, Response};

#[derive(Default)]
pub struct Claude {
    last_uuid: Option<String>,
}

struct Tool<'a> {
    name: &'a str,
    input: Object,
    /// What the model is told.
    result: &'a str,
    /// What the program keeps for itself.
    details: Object,
}

impl Claude {
    fn record(&mut self, log: &mut Log, body: Object) {
        let uuid = log.uuid();
        let head = object! { "parentUuid": self.last_uuid, "isSidechain": false };
        let tail = object! {
            "uuid": uuid,
            "timestamp": log.tick(),
            "userType": "external",
            "entrypoint": "cli",
            "cwd": log.cwd,
            "sessionId": log.session_id,
            "version": "2.1.358",
            "gitBranch": "main",
        };
        log.push(&head.and(body).and(tail));
        self.last_uuid = Some(uuid);
    }

    fn answer(&mut self, log: &mut Log, response: Response, block: Object, stop_reason: &str) {
        let (message_id, request_id) = (log.id("msg"), log.id("req"));
        let usage = object! {
            "input_tokens": response.usage.input,
            "cache_creation_input_tokens": response.usage.cache_write,
            "cache_read_input_tokens": response.usage.cache_read,
            "output_tokens": response.usage.output,
            "service_tier": "standard",
        };
        let thinking = response
            .thinking
            .map(|text| object! { "type": "thinking", "thinking": text, "signature": log.sealed(&text) });
        // Every block repeats the usage of the whole answer.
        for block in thinking.into_iter().chain([block]) {
            let message = object! {
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "model": "claude-sonnet-4-5",
                "content": [block],
                "stop_reason": stop_reason,
                "usage": usage,
            };
            self.record(log, object! { "message": message, "requestId": request_id, "type": "assistant" });
        }
    }

    fn use_tool(&mut self, log: &mut Log, response: Response, tool: Tool) {
        let id = log.id("toolu");
        let call = object! { "type": "tool_use", "id": id, "name": tool.name, "input": tool.input };
        self.answer(log, response, call, "tool_use");
        let result = object! { "tool_use_id": id, "type": "tool_result", "content": tool.result };
        let message = object! { "role": "user", "content": [result] };
        self.record(log, object! { "type": "user", "message": message, "toolUseResult": tool.details });
    }
}

impl Layout for Claude {
    fn path(&self, log: &Log) -> PathBuf {
        let slug = log.cwd.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        format!(".claude/projects/{slug}/{}.jsonl", log.session_id).into()
    }

    fn context(&mut self, log: &mut Log, text: &str) {
        let attachment = object! { "type": "prompt_snapshot", "systemPrompt": [text] };
        self.record(log, object! { "attachment": attachment, "type": "attachment" });
    }

    fn prompt(&mut self, log: &mut Log, text: &str, image_base64: Option<&str>) {
        let message = match image_base64 {
            None => object! { "role": "user", "content": text },
            Some(data) => {
                let source = object! { "type": "base64", "media_type": "image/png", "data": data };
                let blocks = [object! { "type": "text", "text": text }, object! { "type": "image", "source": source }];
                object! { "role": "user", "content": blocks }
            }
        };
        self.record(log, object! { "type": "user", "message": message, "promptSource": "typed" });
    }

    fn reply(&mut self, log: &mut Log, response: Response, text: &str) {
        self.answer(log, response, object! { "type": "text", "text": text }, "end_turn");
    }

    fn command(&mut self, log: &mut Log, response: Response, command: &str, output: &str) {
        let input = object! { "command": command };
        let details = object! { "stdout": output, "stderr": "", "interrupted": false };
        self.use_tool(log, response, Tool { name: "Bash", input, result: output, details });
    }

    fn read(&mut self, log: &mut Log, response: Response, file: &str, content: &str) {
        let mut numbered = String::new();
        for (number, line) in (1..).zip(content.lines()) {
            writeln!(numbered, "{number}\t{line}").expect("a string takes any text");
        }
        let input = object! { "file_path": file };
        let details = object! { "type": "text", "file": object! { "filePath": file, "content": content } };
        self.use_tool(log, response, Tool { name: "Read", input, result: &numbered, details });
    }

    fn edit(&mut self, log: &mut Log, response: Response, edit: Edit) {
        let input = object! { "file_path": edit.file, "old_string": edit.old, "new_string": edit.new };
        let hunk = object! {
            "oldStart": 1,
            "oldLines": edit.old.lines().count(),
            "newStart": 1,
            "newLines": edit.new.lines().count(),
            "lines": edit.diff_lines(),
        };
        let details = object! {
            "filePath": edit.file,
            "oldString": edit.old,
            "newString": edit.new,
            "originalFile": edit.old,
            "structuredPatch": [hunk],
        };
        let result = format!("The file {} has been updated successfully.", edit.file);
        self.use_tool(log, response, Tool { name: "Edit", input, result: &result, details });
    }
}
