//! `hansard export`

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::Context;
use hansard_archive::{Archive, ModelTokens, Session};
use hansard_config::Paths;
use hansard_harnesses::Kind;
use hansard_harnesses::Tokens;
use serde::Serialize;

use super::show::{details, heading};
use crate::output::{plain, plain_lines, stdout};

#[derive(clap::Args)]
pub struct Args {
    /// Our id, the agent's own, or the start of either
    id: String,
    /// [default: json for a file that ends in .json, else markdown]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write to this file, which must not exist yet
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave secrets in instead of masking them
    #[arg(long)]
    reveal: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "md")]
    Markdown,
    Json,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let archive = Archive::open(&paths.archive_dir())?;
    let session = archive.session(&args.id)?;
    let mut out: Box<dyn Write> = match &args.output {
        Some(path) => {
            let file = File::options().write(true).create_new(true).mode(0o600).open(path);
            Box::new(BufWriter::new(file.with_context(|| format!("cannot create {}", path.display()))?))
        }
        None => Box::new(stdout()),
    };
    let is_named_json = args
        .output
        .as_ref()
        .and_then(|path| path.extension())
        .is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let write = if args.format.map_or(args.json || is_named_json, |format| format == Format::Json) {
        write_json
    } else {
        write_markdown
    };
    write(&archive, &session, args.reveal, &mut out)?;
    Ok(out.flush()?)
}

#[derive(Serialize)]
struct About<'a> {
    #[serde(flatten)]
    session: &'a Session,
    models: Vec<Used>,
}

#[derive(Serialize)]
struct Used {
    model: Option<String>,
    requests: u64,
    tokens: Tokens,
}

/// Writes a message at a time, as a conversation can be larger than memory.
pub fn write_json(archive: &Archive, session: &Session, reveal: bool, out: &mut dyn Write) -> anyhow::Result<()> {
    let models = archive
        .tokens_by_model(session)?
        .into_iter()
        .map(|ModelTokens { model, requests, tokens, .. }| Used { model, requests, tokens });
    let about = serde_json::to_string(&About { session, models: models.collect() })?;
    write!(out, "{{\"session\": {about},\n\"messages\": [")?;
    for (index, message) in archive.messages(session, reveal)?.enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &message?).map_err(io::Error::from)?;
    }
    Ok(writeln!(out, "\n]}}")?)
}

fn write_markdown(archive: &Archive, session: &Session, reveal: bool, out: &mut dyn Write) -> anyhow::Result<()> {
    writeln!(out, "# {}\n", escaped(session.title.as_deref().unwrap_or("Untitled")))?;
    for (name, value) in details(archive, session)? {
        writeln!(out, "- {name}: {}", escaped(&value))?;
    }
    for message in archive.messages(session, reveal)? {
        let message = message?;
        let level = if matches!(message.kind, Kind::Prompt | Kind::Task | Kind::Reply) { "##" } else { "###" };
        // In a fence longer than any inside it, text stays text: no HTML, no fetched image, no forged heading.
        let text = plain_lines(message.text.trim_end());
        let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        writeln!(out, "\n{level} {}\n\n{fence}text\n{text}\n{fence}", escaped(&heading(&message)))?;
    }
    Ok(())
}

fn escaped(text: &str) -> String {
    plain(text).chars().flat_map(|c| "\\`*_[]<>&#~".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
