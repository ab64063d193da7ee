//! Drives the real programs, with a made-up key and nobody to talk to but the scripted model.

use std::fs;
use std::process::Command;

use hansard_tests::model::ScriptedModel;
use hansard_tests::{Sandbox, run};
use serde::Deserialize;
use serde_json::{Value, json};

pub trait Agent {
    const PROGRAM: &str;
    const PACKAGE: &str;
    /// What it says when told to resume a session that it does not have.
    const NO_SUCH_SESSION: &str;

    /// One turn with no terminal, in a new session or an earlier one.
    fn turn(sandbox: &Sandbox, model: &ScriptedModel, resume: Option<&str>, prompt: &str) -> Command;

    /// The session's id, from what a turn printed.
    fn session_id(stdout: &str) -> String;

    /// Leaves the agent with nothing of the session.
    fn lose(sandbox: &Sandbox, model: &ScriptedModel, id: &str);

    fn assert_pinned_version(sandbox: &Sandbox, model: &ScriptedModel) {
        let pins: Value = serde_json::from_str(include_str!("package.json")).expect("package.json is JSON");
        let pinned = pins["dependencies"][Self::PACKAGE].as_str().expect("package.json pins the agent");
        let printed = run(Self::command(sandbox, model).arg("--version")).success();
        assert!(printed.split_whitespace().any(|word| word == pinned), "need {} {pinned}: {printed}", Self::PACKAGE);
    }

    /// The bare program, in a project folder.
    fn command(sandbox: &Sandbox, model: &ScriptedModel) -> Command {
        let project = sandbox.home().join("orchard");
        fs::create_dir_all(&project).expect("the home folder is writable");
        let mut command = sandbox.command(Self::PROGRAM);
        command.current_dir(project).envs(model.proxy_variables());
        command
    }
}

pub struct Claude;

impl Agent for Claude {
    const PROGRAM: &str = "claude";
    const PACKAGE: &str = "@anthropic-ai/claude-code";
    const NO_SUCH_SESSION: &str = "No conversation found";

    fn turn(sandbox: &Sandbox, model: &ScriptedModel, resume: Option<&str>, prompt: &str) -> Command {
        let mut command = Self::command(sandbox, model);
        command
            .env("ANTHROPIC_BASE_URL", model.url())
            .env("ANTHROPIC_API_KEY", "made-up")
            // Turns off update checks, telemetry and error reports.
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .args(["--print", prompt, "--output-format", "json", "--allowedTools", "Bash,mcp__hansard"]);
        if let Some(id) = resume {
            command.args(["--resume", id]);
        }
        command
    }

    fn session_id(stdout: &str) -> String {
        #[derive(Deserialize)]
        struct Outcome {
            session_id: String,
        }
        serde_json::from_str::<Outcome>(stdout).expect("the agent prints its outcome").session_id
    }

    fn lose(sandbox: &Sandbox, _: &ScriptedModel, _: &str) {
        delete(sandbox, ".claude");
    }
}

pub struct Codex;

impl Agent for Codex {
    const PROGRAM: &str = "codex";
    const PACKAGE: &str = "@openai/codex";
    const NO_SUCH_SESSION: &str = "no rollout found";

    fn turn(sandbox: &Sandbox, model: &ScriptedModel, resume: Option<&str>, prompt: &str) -> Command {
        // Settings go on the command line, because the test deletes the folder that would hold them.
        let provider = format!("{{ name = 'scripted', base_url = '{}/v1', wire_api = 'responses' }}", model.url());
        let settings = [
            "model_provider='scripted'",
            &format!("model_providers.scripted={provider}"),
            "check_for_update_on_startup=false",
            "analytics.enabled=false",
            "feedback.enabled=false",
            "features.plugins=false",
        ];
        let mut command = Self::command(sandbox, model);
        command.args(["exec", "--json", "--skip-git-repo-check"]);
        command.args(settings.iter().flat_map(|setting| ["--config", setting]));
        if let Some(id) = resume {
            command.args(["resume", id]);
        }
        command.arg(prompt);
        command
    }

    fn session_id(stdout: &str) -> String {
        #[derive(Deserialize)]
        struct Started {
            thread_id: String,
        }
        let first = stdout.lines().next().unwrap_or_default();
        serde_json::from_str::<Started>(first).expect("codex prints its thread first").thread_id
    }

    /// The whole folder goes, with the databases in which Codex keeps a second copy of its threads.
    fn lose(sandbox: &Sandbox, _: &ScriptedModel, _: &str) {
        delete(sandbox, ".codex");
    }
}

pub struct Gemini;

impl Agent for Gemini {
    const PROGRAM: &str = "gemini";
    const PACKAGE: &str = "@google/gemini-cli";
    const NO_SUCH_SESSION: &str = "No previous sessions found";

    fn turn(sandbox: &Sandbox, model: &ScriptedModel, resume: Option<&str>, prompt: &str) -> Command {
        let settings = json!({
            "general": { "enableAutoUpdate": false },
            "privacy": { "usageStatisticsEnabled": false },
            "security": { "auth": { "selectedType": "gemini-api-key" } },
        });
        sandbox.write(".gemini/settings.json", settings.to_string());
        let mut command = Self::command(sandbox, model);
        command
            .env("GOOGLE_GEMINI_BASE_URL", model.url())
            .env("GEMINI_API_KEY", "made-up")
            // With a model named, no request is spent on choosing one.
            .args([
                "--model",
                "gemini-2.5-pro",
                "--skip-trust",
                "--yolo",
                "--output-format",
                "json",
                "--prompt",
                prompt,
            ]);
        if let Some(id) = resume {
            command.args(["--resume", id]);
        }
        command
    }

    fn session_id(stdout: &str) -> String {
        Claude::session_id(stdout)
    }

    fn lose(sandbox: &Sandbox, _: &ScriptedModel, _: &str) {
        delete(sandbox, ".gemini/tmp/orchard/chats");
    }
}

pub struct OpenCode;

impl Agent for OpenCode {
    const PROGRAM: &str = "opencode";
    const PACKAGE: &str = "opencode-ai";
    const NO_SUCH_SESSION: &str = "Session not found";

    fn turn(sandbox: &Sandbox, model: &ScriptedModel, resume: Option<&str>, prompt: &str) -> Command {
        let mut command = Self::offline(sandbox, model);
        command.args(["run", "--format", "json"]);
        // With a title given, no request is spent on making one.
        command.args(resume.map_or(["--title", "Fruit"], |id| ["--session", id])).arg(prompt);
        command
    }

    fn session_id(stdout: &str) -> String {
        #[derive(Deserialize)]
        struct Event {
            #[serde(rename = "sessionID")]
            session_id: String,
        }
        let first = stdout.lines().next().unwrap_or_default();
        serde_json::from_str::<Event>(first).expect("opencode prints its events").session_id
    }

    /// The database stays, so a restore has to put the rows back into it.
    fn lose(sandbox: &Sandbox, model: &ScriptedModel, id: &str) {
        run(Self::offline(sandbox, model).args(["session", "delete", id])).success();
    }
}

impl OpenCode {
    fn offline(sandbox: &Sandbox, model: &ScriptedModel) -> Command {
        let options = json!({ "baseURL": format!("{}/v1", model.url()), "apiKey": "made-up" });
        let provider = json!({ "npm": "@ai-sdk/anthropic", "options": options, "models": { "model": {} } });
        let settings = json!({ "model": "scripted/model", "autoupdate": false, "provider": { "scripted": provider } });
        let mut command = Self::command(sandbox, model);
        command.env("OPENCODE_CONFIG_CONTENT", settings.to_string()).env("OPENCODE_DISABLE_MODELS_FETCH", "1");
        // It would otherwise fetch its package for plugins.
        command.env("npm_config_offline", "true");
        command
    }
}

fn delete(sandbox: &Sandbox, folder: &str) {
    fs::remove_dir_all(sandbox.home().join(folder)).expect("the agent made its folder");
}
