//! What the app server sends, as far as it is used.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Notification {
    #[serde(rename = "turn/started")]
    TurnStarted { turn: Identified },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: Turn },
    #[serde(rename = "item/started")]
    ItemStarted { item: Item },
    #[serde(rename = "item/completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "item/agentMessage/delta")]
    Delta { delta: String },
    /// Follows each answer of the model.
    #[serde(rename = "thread/tokenUsage/updated")]
    Usage {},
    #[serde(rename = "serverRequest/resolved")]
    Resolved { request_id: Value },
}

#[derive(Deserialize)]
pub struct Identified {
    pub id: String,
}

#[derive(Deserialize)]
pub struct Started {
    pub turn: Identified,
}

#[derive(Deserialize)]
pub struct Turn {
    pub id: String,
    pub status: String,
    pub error: Option<TurnError>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    /// A name, or an object for the kinds that have details.
    #[serde(default)]
    pub codex_error_info: Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Item {
    UserMessage { client_id: Option<String> },
    AgentMessage { text: String, questions: Option<Vec<AsyncQuestion>> },
    Plan { text: String },
    CommandExecution { command: String },
    FileChange { id: String, changes: Vec<Change> },
    McpToolCall { server: String, tool: String },
    CollabAgentToolCall { tool: String },
    SubAgentActivity { kind: String, agent_path: String },
    WebSearch { query: String },
    ImageView { path: String },
}

#[derive(Deserialize)]
pub struct AsyncQuestion {
    pub title: String,
    pub options: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    /// For a file that is added or deleted, its whole text.
    pub diff: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ChangeKind {
    Add,
    Delete,
    Update { move_path: Option<String> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    pub thread: Identified,
    pub model: String,
    pub service_tier: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelPage {
    pub data: Vec<ListedModel>,
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedModel {
    pub id: String,
    pub display_name: String,
    pub hidden: bool,
    pub is_default: bool,
    pub default_reasoning_effort: Option<String>,
    pub supported_reasoning_efforts: Vec<Effort>,
    pub default_service_tier: Option<String>,
    #[serde(default)]
    pub service_tiers: Vec<Identified>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Effort {
    pub reasoning_effort: String,
}

#[derive(Deserialize)]
pub struct Settings {
    pub config: Config,
}

#[derive(Deserialize)]
pub struct Config {
    pub model: Option<String>,
    pub model_reasoning_effort: Option<String>,
    pub service_tier: Option<String>,
    pub developer_instructions: Option<String>,
}
