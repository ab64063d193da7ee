use std::io::{Write, stdout};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hansard_config::Paths;
use hansard_queue::{Job, Queue, State};

use super::view::{JobView, Situation, duration, print_advice};
use crate::output::{local_time, plain, print_json, table};

#[derive(clap::Args)]
#[group(id = "list")]
pub struct Args {
    /// Include finished jobs, newest first
    #[arg(long)]
    all: bool,
    /// Only jobs in this state
    #[arg(long, value_parser = state_parser())]
    state: Option<State>,
    /// Only jobs of this kind
    #[arg(long, value_parser = Job::KINDS)]
    kind: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn state_parser() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(State::ALL.map(State::name)).try_map(|name| name.parse::<State>())
}

pub fn run(args: &Args, paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    let with_finished = args.all || args.state.is_some_and(State::is_finished);
    let records = if with_finished { queue.all()? } else { queue.unfinished()? };
    let situation = Situation::now(paths, queue)?;
    let jobs: Vec<_> = records
        .into_iter()
        .filter(|record| args.state.is_none_or(|state| record.state == state))
        .filter(|record| args.kind.as_ref().is_none_or(|kind| record.kind == *kind))
        .map(|record| situation.view(record))
        .collect();
    if args.json {
        return print_json(&jobs);
    }

    if !jobs.is_empty() {
        table(&["ID", "KIND", "STATE", "ATTEMPTS", "DUE", "WHAT", "NOTE"], jobs.iter().map(row).collect())?;
    } else if with_finished || args.state.is_some() || args.kind.is_some() {
        writeln!(stdout(), "No such jobs.")?;
    } else {
        writeln!(stdout(), "No jobs are waiting or running. To see finished ones, add --all")?;
    }
    print_advice(paths, queue)
}

fn row(job: &JobView) -> Vec<String> {
    let measure = match job.state {
        State::Running => job.progress.map(|progress| format!("{} of {}", progress.done, progress.total)),
        State::Done => job.took_ms.map(|ms| format!("took {}", duration(ms))),
        _ => None,
    };
    let error = job.error.as_deref().and_then(|error| error.lines().next());
    let notes: Vec<_> = [job.waiting.as_deref(), measure.as_deref(), error].into_iter().flatten().collect();
    vec![
        job.id.to_string(),
        plain(&job.kind).into(),
        job.state.to_string(),
        job.attempts.to_string(),
        local_time(job.run_at),
        plain(&job.summary).into(),
        plain(&notes.join("; ")).into(),
    ]
}
