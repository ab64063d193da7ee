//! `hansard handoff`

use std::io::{IsTerminal, Write, stdin, stdout};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use hansard_archive::Archive;
use hansard_config::{Paths, Settings};
use hansard_queue::{Import, Job, Scope};
use hansard_scheduler::{homes_of, root_of};
use hansard_workers::runs::{Agent, hand_off};
use serde::Serialize;

use crate::output::{note, plain_lines, print_json};
use crate::waiting::Waiter;

#[derive(clap::Args)]
pub struct Args {
    /// Our id, the agent's own, or the start of either
    id: String,
    /// The agent to continue in: claude or codex
    #[arg(long, value_name = "AGENT")]
    to: String,
    /// Continue here instead of in the session's folder
    #[arg(long = "in", value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Do not open the new conversation in this terminal
    #[arg(long)]
    no_open: bool,
    /// Print JSON, and open nothing
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Continued {
    source: &'static str,
    native_id: String,
    continues: String,
    reply: String,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let (archive, settings) = (Archive::open(&paths.archive_dir())?, Settings::load(paths)?);
    let (session, agent) = (archive.session(&args.id)?, Agent::named(&args.to, &settings)?);
    let folder = args
        .folder
        .or(session.cwd.as_ref().map(PathBuf::from))
        .context("the session's folder is not known; name one with --in")?;
    ensure!(folder.is_dir(), "the folder {} is gone; make it again, or name another with --in", folder.display());

    note(&format!("{} is reading the conversation.", agent.harness.label()));
    let (started, mut reply) = (jiff::Timestamp::now(), String::new());
    let native_id =
        hand_off(paths, &archive, &session, agent, std::path::absolute(folder)?, |text| text.clone_into(&mut reply))?;
    let roots = homes_of(&[agent.harness], &settings)?.iter().map(root_of).collect();
    // File times can lag behind the clock.
    let import = Job::Import(Import {
        roots,
        scope: Scope::Since(started - jiff::SignedDuration::from_secs(5)),
        explicit: true,
    });
    if let Err(error) = Waiter::new(paths).and_then(|mut waiter| waiter.run(&import, "Archiving")) {
        note(&format!("The new conversation is not archived yet: {error:#}"));
    }
    if args.json {
        return print_json(&Continued { source: agent.harness.name(), native_id, continues: session.id, reply });
    }
    writeln!(stdout(), "{}\n\nTo go on with it, run: hansard resume {native_id}", plain_lines(reply.trim()))?;
    let opens = !args.no_open && stdin().is_terminal() && stdout().is_terminal();
    if opens { super::resume::run(super::resume::Args::of(native_id), paths) } else { Ok(()) }
}
