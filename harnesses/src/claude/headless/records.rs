//! What Claude Code prints, as far as it is used.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line {
    System(System),
    Assistant {
        message: Message,
        parent_tool_use_id: Option<String>,
    },
    StreamEvent {
        event: Streamed,
        parent_tool_use_id: Option<String>,
    },
    Result(Outcome),
    CommandLifecycle {
        command_uuid: String,
        state: String,
    },
    RateLimitEvent {
        rate_limit_info: Limit,
    },
    ControlRequest {
        request_id: String,
        #[serde(default)]
        request: Value,
    },
    ControlCancelRequest {
        request_id: String,
    },
    ControlResponse {
        response: Response,
    },
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    /// Begins every turn.
    Init,
    SessionStateChanged {
        state: String,
    },
}

#[derive(Deserialize)]
pub struct Message {
    pub model: Option<String>,
    pub content: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    ToolUse {
        name: String,
        input: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Streamed {
    pub delta: Delta,
}

#[derive(Deserialize)]
pub struct Delta {
    pub text: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub is_error: bool,
    pub subtype: String,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub terminal_reason: Option<String>,
    pub api_error_status: Option<u16>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limit {
    pub status: String,
    pub resets_at: Option<i64>,
}

#[derive(Deserialize)]
pub struct Response {
    pub request_id: String,
    #[serde(default)]
    pub response: Value,
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Initialized {
    pub models: Vec<ListedModel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedModel {
    pub value: String,
    pub display_name: String,
    pub resolved_model: Option<String>,
    #[serde(default)]
    pub supported_effort_levels: Vec<String>,
    #[serde(default)]
    pub supports_fast_mode: bool,
}

#[derive(Deserialize)]
pub struct Settings {
    pub applied: Applied,
    pub effective: Effective,
}

#[derive(Deserialize)]
pub struct Applied {
    pub model: Option<String>,
    pub effort: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Effective {
    #[serde(default)]
    pub fast_mode: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    pub mcp_servers: Vec<Server>,
}

#[derive(Deserialize)]
pub struct Server {
    pub name: String,
    pub status: String,
    pub error: Option<String>,
}
