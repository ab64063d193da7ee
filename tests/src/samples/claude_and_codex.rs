use std::path::{Path, PathBuf};

use super::{Chat, Records, SECRET, Sample, TOKENS, put};
use crate::{Format, Opening, Tokens, Transcript};

pub const SAMPLES: &[Sample] = &[
    Sample {
        source: "claude",
        form: "transcript",
        write: |home, chat| write(home, chat, Format::Claude, ".claude/.credentials.json"),
        records: Records::ALL,
    },
    Sample {
        source: "codex-cli",
        form: "rollout",
        write: |home, chat| write(home, chat, Format::Codex, ".codex/auth.json"),
        records: Records::ALL,
    },
];

fn write(home: &Path, chat: &Chat, format: Format, credentials: &str) -> PathBuf {
    put(home.join(credentials), format!(r#"{{"token":"{SECRET}"}}"#));
    let opening = Opening { format, cwd: chat.cwd.clone(), started: Some(chat.started()), seed: chat.number.into() };
    let mut transcript = Transcript::new(home, opening);
    let Tokens { input, cache_read, output, .. } = TOKENS;
    // The turn's three requests.
    let share = |tenths| Tokens {
        input: input * tenths / 10,
        cache_read: cache_read * tenths / 10,
        cache_write: 0,
        output: output * tenths / 10,
    };
    for turn in &chat.turns {
        transcript.prompt(&turn.prompt).usage(share(2)).command(&turn.command, &turn.output);
        transcript.usage(share(3)).edit("notes.txt", "old\n", "new\nnewer\n").usage(share(5)).reply(&turn.reply);
    }
    put(transcript.path().to_owned(), transcript.take_unsaved())
}
