//! Calls `codex app-server`, which speaks JSON-RPC a line at a time.

use std::time::Instant;

use serde_json::{Value, json};

use crate::process::{Child, Error};

pub const PROGRAM: &str = "codex";

pub struct Server {
    pub child: Child,
    /// What it has said besides its answers.
    pub early: Vec<Value>,
    deadline: Instant,
}

/// A result, or the server's words for why there is none.
pub type Answer = Result<Value, String>;

impl Server {
    /// Every call must be answered by `deadline`.
    pub fn greet(child: Child, deadline: Instant) -> Result<Result<Server, String>, Error> {
        let mut server = Server { child, early: Vec::new(), deadline };
        let client = json!({"name": "hansard", "version": env!("CARGO_PKG_VERSION")});
        let answer =
            server.call("initialize", json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}))?;
        server.child.send(&json!({"method": "initialized"}));
        Ok(answer.map(|_| server))
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Answer, Error> {
        self.child.send(&request(method, method, params));
        loop {
            let mut message = self.child.receive(self.deadline, Value::is_object)?;
            // The server's own requests have ids too.
            if message["id"] == method && message["method"].is_null() {
                return Ok(answer(&mut message));
            }
            self.early.push(message);
        }
    }
}

pub fn request(id: &str, method: &str, params: Value) -> Value {
    json!({"id": id, "method": method, "params": params})
}

pub fn answer(response: &mut Value) -> Answer {
    match &response["error"] {
        Value::Null => Ok(response["result"].take()),
        error => Err(error["message"].as_str().unwrap_or_default().to_owned()),
    }
}
