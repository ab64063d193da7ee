//! The files that tell systemd and launchd how to run the watcher.

use std::collections::BTreeMap;
use std::path::Path;

pub const SYSTEMD_UNIT: &str = "hansard.service";
pub const LAUNCHD_LABEL: &str = "dev.hansard.watcher";
pub const WATCHER_ARGUMENTS: [&str; 3] = ["watcher", "start", "--foreground"];
/// Longer than a worker takes to give up on a job that hangs.
const STOP_SECONDS: u32 = 90;

#[derive(Debug, thiserror::Error)]
#[error("{0} cannot go into a service file, as it holds a control character or is not UTF-8")]
pub struct NotPlainText(String);

/// A service gets no shell profile, so whatever the watcher needs from the environment is written down.
pub struct ServiceFile<'a> {
    program: &'a str,
    environment: &'a BTreeMap<String, String>,
}

impl<'a> ServiceFile<'a> {
    pub fn new(program: &'a Path, environment: &'a BTreeMap<String, String>) -> Result<Self, NotPlainText> {
        let is_plain = |text: &&str| !text.contains(char::is_control);
        if let Some((name, _)) = environment.iter().find(|(_, value)| !is_plain(&value.as_str())) {
            return Err(NotPlainText(format!("${name}")));
        }
        let text = program.to_str().filter(is_plain).ok_or_else(|| NotPlainText(format!("{program:?}")))?;
        Ok(ServiceFile { program: text, environment })
    }

    /// The priority is left alone: workers lower their own, and a child cannot raise what it inherits.
    pub fn systemd(&self) -> String {
        // systemd takes no executable whose path has these in it, but passes them in an argument.
        let program = match self.program.contains(['"', '\'', '\\', '$']) {
            true => format!(r#"/bin/sh -c 'exec "$$0" "$$@"' {}"#, quoted(self.program).replace('$', "$$")),
            false => quoted(self.program),
        };
        let variables: String = self.environment.iter().map(|(name, value)| systemd_variable(name, value)).collect();
        format!(
            "# Written by Hansard, which replaces it. See `hansard watcher login --help`.\n\
             [Unit]\n\
             Description=Hansard: archives conversations with coding agents\n\
             StartLimitIntervalSec=0\n\n\
             [Service]\n\
             Type=exec\n\
             ExecStart={program} {}\n\
             {variables}\
             Restart=on-failure\n\
             RestartSec=10\n\
             KillMode=mixed\n\
             OOMPolicy=continue\n\
             TimeoutStopSec={STOP_SECONDS}\n\n\
             [Install]\n\
             WantedBy=default.target\n",
            WATCHER_ARGUMENTS.join(" ")
        )
    }

    pub fn launchd(&self) -> String {
        let arguments = [self.program].into_iter().chain(WATCHER_ARGUMENTS);
        let arguments: String =
            arguments.map(|argument| format!("    <string>{}</string>\n", escaped(argument))).collect();
        let variables: String = self.environment.iter().map(|(name, value)| launchd_variable(name, value)).collect();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LAUNCHD_LABEL}</string>
  <key>ProgramArguments</key>
  <array>
{arguments}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>{STOP_SECONDS}</integer>
</dict>
</plist>
"#
        )
    }

    /// Whether `text`, of either kind, runs the watcher of the same `HANSARD_HOME`. A user has one service file.
    pub fn is_for_same_home(&self, text: &str) -> bool {
        const HOME: &str = "HANSARD_HOME";
        match self.environment.get(HOME) {
            Some(home) => text.contains(&systemd_variable(HOME, home)) || text.contains(&launchd_variable(HOME, home)),
            None => !text.contains(HOME),
        }
    }
}

fn systemd_variable(name: &str, value: &str) -> String {
    format!("Environment={}\n", quoted(&format!("{name}={value}")))
}

fn launchd_variable(name: &str, value: &str) -> String {
    format!("    <key>{name}</key><string>{}</string>\n", escaped(value))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
