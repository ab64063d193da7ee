//! Points the real Claude Code and Codex at the scripted model.

use std::path::Path;

use super::ScriptedModel;
use crate::Sandbox;

impl ScriptedModel {
    /// Makes bare `claude` and `codex` talk to this model, in any process that is given the returned variables.
    ///
    /// In the folder `project` both then ask before an edit, and before a command that changes something, such as `touch`.
    #[must_use]
    pub fn set_up(&self, sandbox: &Sandbox, project: &Path) -> Vec<(&'static str, String)> {
        let url = self.url();
        // Codex's own sandbox does not work in every container, nor with its home in the temporary folder.
        let codex = format!(
            "model_provider = 'scripted'
sandbox_mode = 'danger-full-access'
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = 'scripted'
base_url = '{url}/v1'
wire_api = 'responses'
request_max_retries = 0
stream_max_retries = 0

[projects.'{}']
trust_level = 'untrusted'
",
            project.display()
        );
        sandbox.write(".codex/config.toml", codex);
        sandbox.write(".claude/settings.json", r#"{"permissions": {"defaultMode": "default"}}"#);
        let claude = [
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "made-up".to_owned()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()),
            ("CLAUDE_CODE_MAX_RETRIES", "0".to_owned()),
        ];
        claude.into_iter().chain(self.proxy_variables()).collect()
    }
}
