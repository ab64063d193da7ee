//! `hansard notify`

use std::io::{IsTerminal, Read, Write, stdin, stdout};

use anyhow::ensure;
use hansard_config::{Paths, Settings, Webhook};
use hansard_queue::{Delivery, Fate, Job, NoticeKind, Queue};
use hansard_workers::notify::{Destination, is_wanted, test_notice, webhook_at};
use serde::Serialize;

use crate::output::{local_time, print_json, table};
use crate::unseen::ask_unseen;
use crate::waiting::Waiter;

const MOST_DELIVERIES: u32 = 20;
const MOST_URL_BYTES: u64 = 16 << 10;
const KINDS: [(NoticeKind, &str); 4] = [
    (NoticeKind::Run, "notify.runs"),
    (NoticeKind::Session, "notify.sessions"),
    (NoticeKind::Limit, "notify.limits"),
    (NoticeKind::Failure, "notify.failures"),
];

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what is sent, where to, and the last deliveries
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Send a test to each destination, and say how it went
    Test,
    /// Also post notifications to a URL, or stop that
    #[command(subcommand)]
    Webhook(WebhookCommand),
}

#[derive(clap::Subcommand)]
enum WebhookCommand {
    /// Set the URL, which is read from standard input
    Set {
        /// Taken only to refuse it without repeating it.
        #[arg(hide = true)]
        stray: Vec<String>,
    },
    /// Delete the URL
    Remove,
}

#[derive(Serialize)]
struct Status {
    kinds: Vec<KindStatus>,
    destinations: Vec<DestinationStatus>,
    deliveries: Vec<Delivery>,
}

#[derive(Serialize)]
struct KindStatus {
    kind: NoticeKind,
    on: bool,
    setting: &'static str,
}

#[derive(Serialize)]
struct DestinationStatus {
    destination: Destination,
    on: bool,
    obstacle: Option<String>,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    match args.command.unwrap_or(Command::Status { json: args.json }) {
        Command::Status { json } => status(json, paths),
        Command::Test => test(paths),
        Command::Webhook(WebhookCommand::Set { stray }) => {
            ensure!(stray.is_empty(), "the URL is a secret, and so never an argument; give it on standard input");
            set_webhook(paths)
        }
        Command::Webhook(WebhookCommand::Remove) => {
            let said = if Webhook::remove(paths)? { "The webhook is removed." } else { "There is no webhook." };
            Ok(writeln!(stdout(), "{said}")?)
        }
    }
}

fn status(json: bool, paths: &Paths) -> anyhow::Result<()> {
    let settings = &Settings::load(paths)?;
    let destination_status = |destination: Destination| DestinationStatus {
        destination,
        on: destination.is_on(settings, paths),
        obstacle: destination.obstacle(paths),
    };
    let status = Status {
        kinds: KINDS.map(|(kind, setting)| KindStatus { kind, on: is_wanted(kind, settings), setting }).into(),
        destinations: Destination::ALL.map(destination_status).into(),
        deliveries: Queue::open(&paths.queue_dir())?.recent_deliveries(MOST_DELIVERIES)?,
    };
    if json {
        return print_json(&status);
    }

    let state = |on| if on { "on" } else { "off" }.to_owned();
    let row = |it: KindStatus| vec![it.kind.name().into(), state(it.on), it.setting.into()];
    table(&["KIND", "STATE", "SETTING"], status.kinds.into_iter().map(row).collect())?;
    writeln!(stdout())?;
    let row = |DestinationStatus { destination, on, obstacle }| {
        let note = if on { obstacle.map(|why| format!("cannot work here: {why}")) } else { Some(turn_on(destination)) };
        vec![destination.name().into(), state(on), note.unwrap_or_default()]
    };
    table(&["DESTINATION", "STATE", "NOTE"], status.destinations.into_iter().map(row).collect())?;
    writeln!(stdout())?;
    if status.deliveries.is_empty() {
        return Ok(writeln!(stdout(), "Nothing has been sent. To try it, run: hansard notify test")?);
    }
    let row = |Delivery { at, key, destination, fate, reason, .. }| {
        vec![local_time(at), key, destination, fate.name().into(), reason.unwrap_or_default()]
    };
    table(&["WHEN", "EVENT", "DESTINATION", "RESULT", "NOTE"], status.deliveries.into_iter().map(row).collect())
}

fn turn_on(destination: Destination) -> String {
    let command = match destination {
        Destination::Desktop => "config set notify.desktop true",
        Destination::Webhook => "notify webhook set",
    };
    format!("to turn it on, run: hansard {command}")
}

fn test(paths: &Paths) -> anyhow::Result<()> {
    let (notice, mut waiter) = (test_notice(), Waiter::new(paths)?);
    waiter.run(&Job::Notify(notice.clone()), "Sending")?;
    let (mut rows, mut fates) = (Vec::new(), Vec::new());
    for destination in Destination::ALL {
        let delivery = waiter.queue().delivery(&notice.key, destination.name())?;
        fates.extend(delivery.as_ref().map(|delivery| delivery.fate));
        let (result, note) = delivery
            .map_or(("off", turn_on(destination)), |tried| (tried.fate.name(), tried.reason.unwrap_or_default()));
        rows.push(vec![destination.name().into(), result.into(), note]);
    }
    table(&["DESTINATION", "RESULT", "NOTE"], rows)?;
    ensure!(fates.contains(&Fate::Sent), "the test was sent nowhere");
    ensure!(fates.iter().all(|fate| matches!(fate, Fate::Sent | Fate::Unavailable)), "a destination missed the test");
    Ok(())
}

fn set_webhook(paths: &Paths) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    let length = match stdin().is_terminal() {
        true => ask_unseen("Paste the webhook's URL: ", &mut bytes)?,
        false => stdin().take(MOST_URL_BYTES).read_to_end(&mut bytes)?,
    };
    ensure!((length as u64) < MOST_URL_BYTES, "that is too long for a URL");
    webhook_at(&String::from_utf8_lossy(&bytes))?.save(paths)?;
    Ok(writeln!(stdout(), "The webhook is set. To try it, run: hansard notify test")?)
}
