//! Talks to `hansard mcp` as an agent does.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub struct Recall {
    child: Child,
    answers: BufReader<ChildStdout>,
    requests: u64,
    /// Sent with each call.
    pub meta: Value,
}

impl Recall {
    /// `client` is what the agent calls itself.
    pub fn start(command: &mut Command, client: &str) -> Recall {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the server starts");
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut recall = Recall { child, answers, requests: 0, meta: json!({}) };
        let about = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": client, "version": "1" } });
        recall.request("initialize", about);
        recall.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        recall
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        self.send(&json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }));
        let mut line = String::new();
        self.answers.read_line(&mut line).expect("the server answers");
        let mut answer: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("the server wrote {line:?}"));
        assert!(answer["id"] == self.requests && answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }

    /// The text of an answer, or of an error that the model would see.
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.request("tools/call", json!({ "name": tool, "arguments": arguments, "_meta": self.meta }));
        let text = result["content"][0]["text"].as_str().expect("an answer is text").to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).expect("the tool answers")
    }

    fn send(&mut self, message: &Value) {
        let input = self.child.stdin.as_mut().expect("it is piped");
        input.write_all(format!("{message}\n").as_bytes()).expect("the server reads");
    }
}

impl Drop for Recall {
    fn drop(&mut self) {
        // Waiting closes its input, on which it ends.
        drop(self.child.wait());
    }
}

/// Each value that an answer gives as `name=value`.
pub fn values<'a>(answer: &'a str, name: &str) -> Vec<&'a str> {
    let words = answer.split([' ', '\n', ']', ',']);
    words.filter_map(|word| word.strip_prefix(name)?.strip_prefix('=')).collect()
}
