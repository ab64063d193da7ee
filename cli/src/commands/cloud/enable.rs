//! Takes a key. It is never an argument, which other users could see and the shell would remember.

use crate::unseen::ask_unseen;
use std::fs::File;
use std::io::{IsTerminal, Read, Write, stdin, stdout};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use hansard_config::{Account, Paths, Secret};
use hansard_harnesses::cloud::{EVERYONE, Need, Service, base_url};
use hansard_queue::{CloudTime, Queue};

const MOST_KEY_BYTES: u64 = 16 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// cursor, devin, jules, copilot or codex
    #[arg(value_parser = super::service)]
    service: &'static Service,
    /// Read the key from this file
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Devin's organization (org-…), or the ChatGPT account for Codex
    #[arg(long, value_name = "ID", visible_aliases = ["org", "account"])]
    organization: Option<String>,
    /// Your user id in Devin, or `everyone` to archive other people's sessions too
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// Another base address: https, or http on this machine
    #[arg(long)]
    url: Option<String>,
    /// Taken only to refuse it without repeating it, since it is likely a key.
    #[arg(hide = true)]
    stray: Vec<String>,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let Args { service, key_file, organization, user, url, stray } = args;
    ensure!(stray.is_empty(), "a key is never an argument; give it on standard input or with --key-file");
    // A new key for a service that is on keeps the rest. A damaged file is simply replaced.
    let before = Account::load(paths, service.source).ok().flatten();
    let (old_url, old_organization, old_user) =
        before.map(|account| (account.url, account.organization, account.user)).unwrap_or_default();
    let url = url.or(old_url).map(|url| base_url(&url)).transpose()?.map(String::from);
    let organization = part(service, service.organization, organization.or(old_organization), "--organization", "")?;
    let why = format!("; a key lists the sessions of all members, and `--user {EVERYONE}` would take them all");
    let user = part(service, service.user, user.or(old_user), "--user", &why)?;
    let key = read_key(service, key_file)?;

    let address = url.clone().unwrap_or_else(|| service.url.to_owned());
    paths.create()?;
    Account { key, url, organization, user }.save(paths, service.source)?;
    let queue = Queue::open(&paths.queue_dir())?;
    for of_old_key in [CloudTime::Refused, CloudTime::HeldUntil] {
        queue.set_cloud_time(service.source, of_old_key, None)?;
    }
    writeln!(stdout(), "{} is on, at {address}", service.source)?;
    // If the catalogue has to be remade, only the refresh can run again: standard input is used up.
    let refresh = || super::refresh(&[service], paths);
    crate::upkeep::with_repairs(paths, refresh(), refresh)?;
    if hansard_scheduler::watcher_pid(paths).is_none() {
        writeln!(stdout(), "Later refreshes need the watcher. To start it, run: hansard watcher start")?;
    }
    Ok(())
}

fn part(
    service: &Service,
    need: Need,
    given: Option<String>,
    option: &str,
    why: &str,
) -> anyhow::Result<Option<String>> {
    match (need, given.map(|id| id.trim().to_owned()).filter(|id| !id.is_empty())) {
        (Need::Required, None) => bail!("{} needs {option} ID{why}", service.short_name),
        (Need::Unused, Some(_)) => bail!("{} takes no {option}", service.short_name),
        (_, given) => Ok(given),
    }
}

fn read_key(service: &Service, file: Option<PathBuf>) -> anyhow::Result<Secret> {
    let mut bytes = Vec::new();
    match file {
        // Its name is not repeated, in case it is the key itself.
        Some(file) => File::open(file)
            .and_then(|file| file.take(MOST_KEY_BYTES).read_to_end(&mut bytes))
            .context("cannot read the file that --key-file names")?,
        None if stdin().is_terminal() => ask_unseen(&format!("Paste {}: ", service.key_hint), &mut bytes)?,
        None => stdin().take(MOST_KEY_BYTES).read_to_end(&mut bytes)?,
    };
    let key = Secret::new(&String::from_utf8_lossy(&bytes)).filter(|_| (bytes.len() as u64) < MOST_KEY_BYTES);
    key.with_context(|| {
        format!("that is no key; give {}, alone, on standard input or with --key-file", service.key_hint)
    })
}
