use std::fs;
use std::path::{Path, PathBuf};

use super::{Chat, Records, SECRET, Sample, put};

const RECORDS: Records = Records { cwd: false, tool_calls: true, tool_output: false, lines: false, tokens: false };
const RUN_STARTS: &str = "\n# aider chat started at ";

pub const SAMPLES: &[Sample] = &[Sample { source: "aider", form: "history", write, records: RECORDS }];

fn write(home: &Path, chat: &Chat) -> PathBuf {
    let project = home.join("project");
    put(project.join(".aider.conf.yml"), format!("openai-api-key: {SECRET}\n"));
    put(project.join(".env"), format!("OPENAI_API_KEY={SECRET}\n"));

    let started = chat.started().strftime("%Y-%m-%d %H:%M:%S").to_string();
    let mut run = format!("{started}\n\n> aider --api-key gemini={SECRET}  \n> Aider v0.86.2  \n");
    for turn in &chat.turns {
        let prompt = turn.prompt.replace('\n', "  \n#### ");
        run += &format!("\n#### {prompt}  \n\n{}\n\n> Tokens: 1.1k sent, 50 received.  \n", turn.reply);
        run += &format!("> Applied edit to notes.txt  \n> Applied edit to {}.sh  \n", turn.command);
    }

    let path = project.join(".aider.chat.history.md");
    let before = fs::read_to_string(&path).unwrap_or_default();
    let mut runs: Vec<_> = before.split(RUN_STARTS).collect();
    match runs.iter_mut().find(|other| other.starts_with(&started)) {
        Some(own) => *own = &run,
        None => runs.push(&run),
    }
    put(path, runs.join(RUN_STARTS))
}
