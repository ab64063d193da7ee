//! The scheduler's loop.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use hansard_config::{Paths, Settings};
use hansard_queue::{Doorbell, Job, Priority, Queue};
use tokio::signal::unix::{SignalKind, signal};

use crate::agenda::{Agenda, Coverage};
use crate::events::{Change, Events};
use crate::ticks::Ticks;
use crate::{Now, Result, Supervisor, TASKS, WatcherInfo, cannot, followed_homes, lock};

const TICK: Duration = Duration::from_secs(30);
/// How often to look for an agent that is not there yet. Its first session should not wait for a tick.
const LOOK_FOR_HOMES: Duration = Duration::from_secs(2);
/// How long to wait before trying again after the queue has failed.
const AFTER_ERROR: Duration = Duration::from_secs(5);

#[derive(Debug, PartialEq, Eq)]
pub enum Ended {
    Stopped,
    AlreadyRunning,
}

enum Message {
    File(Change),
    /// A job was pushed, or a worker has ended.
    Tend,
    Stop,
}

struct Watcher {
    paths: Paths,
    queue: Queue,
    agenda: Agenda,
    events: Events,
    supervisor: Supervisor,
    ticks: Ticks,
    /// In awake time.
    next_tick: Duration,
    next_cover: Option<Duration>,
    next_tend: Option<Duration>,
}

/// Runs the watcher until it gets SIGTERM, SIGINT or SIGHUP. `program` is the binary to run workers from.
pub fn watch(paths: &Paths, program: PathBuf) -> Result<Ended> {
    let settings = Settings::load(paths)?;
    followed_homes(&settings)?;
    paths.create().map_err(cannot("make Hansard's folders"))?;
    let (sender, messages) = mpsc::channel();
    // Before the lock is taken, because its holder is sent signals.
    forward_signals(sender.clone()).map_err(cannot("listen for signals"))?;
    let (pid, version) = (std::process::id(), env!("CARGO_PKG_VERSION").to_owned());
    let info = WatcherInfo { pid, version, program: program.clone(), started_at: Now::system().wall };
    let Some(_lock) = lock::take(paths, &info).map_err(cannot("take the watcher's lock"))? else {
        return Ok(Ended::AlreadyRunning);
    };
    tracing::info!("watcher {} started as process {pid}", info.version);
    let queue = Queue::open(&paths.queue_dir())?;
    let doorbell = Doorbell::for_scheduler(queue.dir()).map_err(cannot("listen to the queue"))?;
    let rings = sender.clone();
    thread::spawn(move || while doorbell.wait().is_ok() && rings.send(Message::Tend).is_ok() {});
    let watcher = Watcher {
        paths: paths.clone(),
        queue,
        agenda: Agenda::new(settings),
        events: Events::new(move |change| drop(sender.send(Message::File(change)))),
        supervisor: Supervisor::new(program),
        ticks: Ticks::default(),
        next_tick: Duration::ZERO,
        next_cover: None,
        next_tend: None,
    };
    watcher.run(&messages)?;
    tracing::info!("watcher stopped");
    Ok(Ended::Stopped)
}

impl Watcher {
    fn run(mut self, messages: &Receiver<Message>) -> Result<()> {
        loop {
            let wait = match self.do_what_is_due() {
                Ok(next) => next.saturating_sub(Now::system().awake),
                Err(error) => {
                    tracing::error!("{error}");
                    // Whatever could not be pushed is found again by comparing with the catalogue.
                    self.agenda.check_everything();
                    AFTER_ERROR
                }
            };
            let first = messages.recv_timeout(wait).ok();
            for message in first.into_iter().chain(messages.try_iter().take(10_000)) {
                match message {
                    Message::File(change) => self.note(change, Now::system()),
                    Message::Tend => self.next_tend = Some(Duration::ZERO),
                    Message::Stop => return self.agenda.push_rest(&self.queue),
                }
            }
        }
    }

    fn note(&mut self, change: Change, now: Now) {
        match change {
            Change::Written(path) => self.agenda.written(&path, now),
            Change::Appeared(path) | Change::Removed(path) if self.events.is_watched(&path) => {
                self.events.forget(&path);
                self.next_cover = Some(now.awake);
            }
            Change::Appeared(path)
                if self.agenda.homes().any(|(home, _)| home.folders().any(|folder| folder == path)) =>
            {
                self.next_cover = Some(now.awake);
            }
            Change::Appeared(path) => self.agenda.appeared(&path, now),
            Change::Removed(_) => {}
            Change::Lost(reason) => {
                tracing::warn!("checking every source, because {reason}");
                self.events.forget_where(|_, _| true);
                self.next_cover = Some(now.awake);
            }
        }
    }

    /// Returns the awake time at which there is more to do.
    fn do_what_is_due(&mut self) -> Result<Duration> {
        let is_due = |time: Option<Duration>| time.is_some_and(|time| time <= Now::system().awake);
        if is_due(Some(self.next_tick)) {
            self.next_tick = Now::system().awake + TICK;
            self.ticks.next(&self.queue)?.inspect(|line| tracing::warn!("{line}"));
            self.timed("settings", Watcher::follow_settings)?;
            self.timed("scheduled tasks", Watcher::push_tasks)?;
            (self.next_cover, self.next_tend) = (Some(Duration::ZERO), Some(Duration::ZERO));
        }
        if is_due(self.next_cover) {
            self.timed("watching folders", Watcher::cover)?;
        }
        self.timed("checking files", |watcher, now| watcher.agenda.push_due(&watcher.queue, now))?;
        self.ticks.add_passes(self.agenda.take_passes());
        if is_due(self.next_tend) {
            self.next_tend = self.supervisor.tend(&self.queue, Now::system())?;
        }
        Ok([self.next_cover, self.next_tend, self.agenda.next_deadline()]
            .into_iter()
            .flatten()
            .fold(self.next_tick, Duration::min))
    }

    fn timed(&mut self, step: &str, work: impl FnOnce(&mut Watcher, Now) -> Result<()>) -> Result<()> {
        let start = Now::system();
        work(self, start)?;
        self.ticks.step(step, Now::system().awake - start.awake);
        Ok(())
    }

    fn follow_settings(&mut self, _: Now) -> Result<()> {
        let loaded = Settings::load(&self.paths).map_err(crate::Error::from);
        let (homes, settings) = match loaded.and_then(|settings| Ok((followed_homes(&settings)?, settings))) {
            Ok(loaded) => loaded,
            Err(error) => {
                tracing::warn!("keeping the settings as they were: {error}");
                return Ok(());
            }
        };
        if self.agenda.settings().search_paused && !settings.search_paused {
            self.queue.push(&Job::Index, Priority::Routine)?;
        }
        self.events.forget_where(|folder, _| !homes.iter().any(|home| folder.starts_with(&home.dir)));
        self.agenda.follow(settings, homes);
        Ok(())
    }

    fn push_tasks(&mut self, now: Now) -> Result<()> {
        for task in TASKS {
            if !task.take_if_due(&self.queue, now.wall)? {
                continue;
            }
            match task.job(self.agenda.settings()) {
                // The agenda makes that a job for each home, so that one that hangs holds up no other.
                Job::Import(_) => {
                    self.agenda.check_everything();
                    self.events.forget_where(|_, has_failed| has_failed);
                }
                job => drop(self.queue.push(&job, Priority::Idle)?),
            }
        }
        Ok(())
    }

    fn cover(&mut self, now: Now) -> Result<()> {
        self.next_cover = None;
        for home in self.agenda.homes().map(|(home, _)| home.clone()).collect::<Vec<_>>() {
            let (coverage, is_new) = self.events.cover(&home);
            if coverage == Coverage::Missing {
                self.next_cover = Some(now.awake + LOOK_FOR_HOMES);
            }
            self.agenda.cover(&home, coverage, is_new, now);
        }
        Ok(())
    }
}

fn forward_signals(sender: Sender<Message>) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _inside = runtime.enter();
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup(), SignalKind::child()] {
        let (mut signals, sender) = (signal(kind)?, sender.clone());
        runtime.spawn(async move {
            while signals.recv().await.is_some() {
                let _ = sender.send(if kind == SignalKind::child() { Message::Tend } else { Message::Stop });
            }
        });
    }
    drop(_inside);
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(())
}
