use std::io::{Write, stdout};
use std::path::PathBuf;

use hansard_config::Paths;
use hansard_queue::{Attempt, Error, Import, Job, JobId, Queue, Scope};
use serde::Serialize;

use super::view::{JobView, Situation, duration};
use crate::output::{local_time, plain, print_json, table};

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    view: JobView,
    job: Option<Job>,
    history: Vec<Attempt>,
}

pub fn run(id: JobId, json: bool, paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    let record = queue.job(id)?.ok_or(Error::NoSuchJob(id))?;
    let job = record.job.clone();
    let shown = Shown { view: Situation::now(paths, queue)?.view(record), job, history: queue.attempts(id)? };
    if json {
        return print_json(&shown);
    }

    let Shown { view, job, history } = shown;
    let field = |label: &str, value: &str| writeln!(stdout(), "{label:<10}{}", plain(value));
    field("Job", format!("{id} {} {}", view.kind, view.summary).trim_end())?;
    field("State", view.state.name())?;
    if let Some(reason) = &view.waiting {
        field("Why", reason)?;
    }
    field("Priority", view.priority)?;
    field("Due", &local_time(view.run_at))?;
    if let Some(progress) = view.progress {
        field("Progress", &format!("{} of {}", progress.done, progress.total))?;
    }
    if let Some(error) = &view.error {
        field("Error", error)?;
    }
    if let Some(Job::Import(import)) = &job {
        for (label, path) in places(import) {
            field(label, &path.to_string_lossy())?;
        }
    }
    if history.is_empty() {
        return Ok(());
    }
    writeln!(stdout())?;
    table(&["STARTED", "TOOK", "OUTCOME", "ERROR"], history.iter().map(row).collect())
}

fn places(import: &Import) -> impl Iterator<Item = (&'static str, &PathBuf)> {
    let files = match &import.scope {
        Scope::Files(files) => files.as_slice(),
        _ => &[],
    };
    import.roots.iter().map(|root| ("Folder", &root.dir)).chain(files.iter().map(|file| ("File", file)))
}

fn row(attempt: &Attempt) -> Vec<String> {
    let took = attempt.ended_at.map(|end| duration(end.as_millisecond() - attempt.started_at.as_millisecond()));
    let error = attempt.error.as_deref().unwrap_or_default().replace('\n', " ");
    vec![local_time(attempt.started_at), took.unwrap_or_default(), attempt.outcome.name().into(), plain(&error).into()]
}
