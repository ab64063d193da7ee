//! Tells the user of background work that keeps failing, once in each episode.

use hansard_archive::{Archive, Failure, free_space, mask};
use hansard_config::Paths;
use hansard_queue::{CloudTime, Import, Job, Notice, NoticeKind, Priority, Queue, Scope, Streak};
use jiff::Timestamp;

use crate::{Error, Reached, Workshop};

const FAILURES_IN_A_ROW: u32 = 3;
/// A file that fails is tried several times between two looks.
const LOOKS_AT_FILES: u32 = 2;

/// Something that is not well. Its episode lasts for as long as every look finds it.
struct Trouble {
    subject: String,
    /// `None` while it is no reason to disturb the user.
    news: Option<News>,
}

struct News {
    title: String,
    body: String,
    from_look: u32,
}

pub fn run(workshop: &mut Workshop) -> Result<Reached, Error> {
    let Workshop { paths, queue, settings, .. } = workshop;
    let mut troubles = failing_jobs(queue)?;
    troubles.extend(failing_files(paths));
    troubles.extend(low_space(paths, settings.free_space_reserve));
    let episodes = queue.note_episodes(&troubles.iter().map(|trouble| trouble.subject.as_str()).collect::<Vec<_>>())?;
    for (Trouble { subject, news }, episode) in troubles.into_iter().zip(episodes) {
        if let Some(News { title, body, .. }) = news.filter(|news| !episode.is_told && episode.looks >= news.from_look)
        {
            let key = format!("failure {subject} {}", episode.number);
            let notice = Notice { kind: NoticeKind::Failure, key, title, body: mask(&body).into() };
            queue.push(&Job::Notify(notice), Priority::Routine)?;
            queue.set_told(&episode)?;
        }
    }
    Ok(Reached::End)
}

/// One for each kind of job, and for each cloud service.
fn failing_jobs(queue: &Queue) -> Result<Vec<Trouble>, Error> {
    let mut troubles: Vec<Trouble> = Vec::new();
    for Streak { job, failures, error } in queue.streaks()?.into_iter().filter(|streak| !is_told_otherwise(streak)) {
        let mut is_news = failures >= FAILURES_IN_A_ROW;
        let mut subject = job.kind().to_owned();
        if let Job::Cloud(refresh) = &job {
            let time = |which| queue.cloud_time(&refresh.source, which);
            // A refused key is tried only once a day, and a rate limit passes by itself.
            let is_held = time(CloudTime::HeldUntil)?.is_some_and(|until| until > Timestamp::now());
            is_news = time(CloudTime::Refused)?.is_some() || (is_news && !is_held);
            subject.clone_from(&refresh.source);
        }
        if troubles.iter().all(|longer| longer.subject != subject) {
            let (title, body) =
                (format!("Hansard's {subject} job keeps failing"), format!("{error}\nSee: hansard jobs"));
            troubles.push(Trouble { subject, news: is_news.then_some(News { title, body, from_look: 1 }) });
        }
    }
    Ok(troubles)
}

/// For one file and for lack of space, the present state says more than a job's last attempt.
fn is_told_otherwise(streak: &Streak) -> bool {
    let low_space = hansard_archive::Error::LowSpace { free: 0, reserve: 0 }.to_string();
    streak.error.split(':').next() == low_space.split(':').next()
        || matches!(&streak.job, Job::Import(Import { scope: Scope::Files(files), .. }) if files.len() == 1)
}

fn failing_files(paths: &Paths) -> Vec<Trouble> {
    let read = |archive: Archive| Ok([archive.failures()?, archive.memory_failures()?]);
    let subjects = ["conversations", "memories"].map(str::to_owned).into_iter();
    // A catalogue that cannot be read is no recovery, and the jobs that fail over it are told.
    let Ok(lists) = Archive::open(&paths.archive_dir()).and_then(read) else {
        return subjects.map(|subject| Trouble { subject, news: None }).collect();
    };
    let trouble = |(subject, failures): (String, Vec<Failure>)| {
        let Failure { path, error } = failures.first()?;
        let others = if failures.len() > 1 { format!(", and {} more", failures.len() - 1) } else { String::new() };
        let title = format!("Hansard cannot archive some {subject}");
        let body = format!("{}: {error}{others}\nSee: hansard status", path.display());
        Some(Trouble { subject, news: Some(News { title, body, from_look: LOOKS_AT_FILES }) })
    };
    subjects.zip(lists).filter_map(trouble).collect()
}

fn low_space(paths: &Paths, reserve: u64) -> Option<Trouble> {
    // The margin keeps a disk that hovers at the reserve in one episode.
    let free = free_space(&paths.archive_dir()).ok().filter(|free| *free < reserve + reserve / 10)?;
    let body = format!("{}\nSee: hansard doctor", hansard_archive::Error::LowSpace { free, reserve });
    let news = (free < reserve).then(|| News { title: "Hansard is out of disk space".into(), body, from_look: 1 });
    Some(Trouble { subject: "disk".into(), news })
}
