//! Drives the real programs, with a made-up key and nobody to talk to but the scripted model.

use std::fs;
use std::process::Command;

use hansard_tests::model::ScriptedModel;
use hansard_tests::{Sandbox, run};
use serde::Deserialize;
use serde_json::Value;

pub trait Agent {
    const PROGRAM: &str;
    const PACKAGE: &str;
    /// Its folder under the home folder, with its sessions and whatever else it remembers of them.
    const FOLDER: &str;

    /// One turn with no terminal, in a new session or an earlier one.
    fn turn(sandbox: &Sandbox, model: &ScriptedModel, resume: Option<&str>, prompt: &str) -> Command;

    /// The session's id, from what a turn printed.
    fn session_id(stdout: &str) -> String;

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
    const FOLDER: &str = ".claude";

    fn turn(sandbox: &Sandbox, model: &ScriptedModel, resume: Option<&str>, prompt: &str) -> Command {
        let mut command = Self::command(sandbox, model);
        command
            .env("ANTHROPIC_BASE_URL", model.url())
            .env("ANTHROPIC_API_KEY", "made-up")
            // Turns off update checks, telemetry and error reports.
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .args(["--print", prompt, "--output-format", "json", "--allowedTools", "Bash"]);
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
        serde_json::from_str::<Outcome>(stdout).expect("claude prints its outcome").session_id
    }
}

pub struct Codex;

impl Agent for Codex {
    const PROGRAM: &str = "codex";
    const PACKAGE: &str = "@openai/codex";
    const FOLDER: &str = ".codex";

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
}
