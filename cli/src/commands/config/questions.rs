//! Asks in the terminal. Questions go to standard error, so that they are seen when the output is redirected.

use std::io::{IsTerminal, Write, stderr, stdin};

use anyhow::{bail, ensure};

pub fn require_terminal(instead: &str) -> anyhow::Result<()> {
    ensure!(stdin().is_terminal(), "there is no terminal to ask in; pass your choices instead:\n  {instead}");
    Ok(())
}

/// Asks until `parse` accepts the answer. An empty one means `default`.
pub fn ask<T>(question: &str, default: &str, parse: impl Fn(&str) -> anyhow::Result<T>) -> anyhow::Result<T> {
    loop {
        write!(stderr(), "{question} [{default}] ")?;
        let mut line = String::new();
        ensure!(stdin().read_line(&mut line)? > 0, "no answer; nothing was changed");
        match parse(if line.trim().is_empty() { default } else { line.trim() }) {
            Ok(answer) => return Ok(answer),
            Err(error) => writeln!(stderr(), "{error}")?,
        }
    }
}

pub fn ask_yes_or_no(question: &str, default: bool) -> anyhow::Result<bool> {
    ask(question, if default { "yes" } else { "no" }, |answer| match answer.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => bail!("answer yes or no"),
    })
}
