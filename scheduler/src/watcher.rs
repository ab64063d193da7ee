//! The scheduler's loop.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use hansard_config::{Access, Paths, RUNS_BUSY};
use hansard_queue::{Doorbell, Job, Lane, Priority, Queue, State};

use crate::absent::Absent;
use crate::agenda::{Agenda, Coverage};
use crate::events::{Change, Events};
use crate::host::Host;
use crate::lock::WatcherLock;
use crate::signals::{self, Signal};
use crate::ticks::Ticks;
use crate::upgrade::Upgrades;
use crate::{
    Now, Polled, RELEASE, Report, Result, Service, Supervisor, TASKS, WatcherInfo, cannot, cloud, lock, obstacle,
    sources,
};

const TICK: Duration = Duration::from_secs(30);
/// How often to look for an agent that is not there yet. Its first session should not wait for a tick.
const LOOK_FOR_HOMES: Duration = Duration::from_secs(2);
/// How long to wait before trying again after the queue has failed.
const AFTER_ERROR: Duration = Duration::from_secs(5);
/// How often to ask whether jobs are still running, while a move to another build waits for that.
const BEFORE_MOVING: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Eq)]
pub enum Ended {
    Stopped,
    AlreadyRunning,
    /// The caller should replace this process with a watcher of this program.
    Moved(PathBuf),
}

enum Message {
    File(Change),
    /// A job was pushed.
    Tend,
    Signal(Signal),
}

struct Watcher {
    paths: Paths,
    info: WatcherInfo,
    sender: Sender<Message>,
    queue: Queue,
    agenda: Agenda,
    events: Events,
    absent: Absent,
    supervisor: Supervisor,
    host: Option<Host>,
    upgrades: Upgrades,
    ticks: Ticks,
    /// In awake time.
    next_tick: Duration,
    next_cover: Option<Duration>,
    next_look: Option<Duration>,
    next_tend: Option<Duration>,
    /// Last, so that it is released only once the workers have ended.
    lock: WatcherLock,
}

/// Runs the watcher until it gets SIGTERM, SIGINT or SIGHUP, or finds a newer build. `program` is the binary to run
/// workers from, and `has_moved` says that an older watcher has handed over to it.
pub fn watch(paths: &Paths, program: &Path, has_moved: bool) -> Result<Ended> {
    paths.create().map_err(cannot("make Hansard's folders"))?;
    let (settings, _) = sources::in_force(paths)?;
    let (sender, messages) = mpsc::channel();
    let (signals, changes) = (sender.clone(), sender.clone());
    // Before the lock is taken, because its holder is sent signals.
    signals::forward(move |signal| drop(signals.send(Message::Signal(signal))))
        .map_err(cannot("listen for signals"))?;
    let (pid, program) = (std::process::id(), program.to_owned());
    let info =
        WatcherInfo { pid, version: RELEASE.to_owned(), program: program.clone(), started_at: Now::system().wall };
    let Some(lock) = lock::take(paths, &info).map_err(cannot("take the watcher's lock"))? else {
        return Ok(Ended::AlreadyRunning);
    };
    tracing::info!("watcher {RELEASE} started as process {pid}, from {}", program.display());
    warn_of(Service::new(paths).note_start(&program, has_moved));
    let watcher = Watcher {
        paths: paths.clone(),
        queue: open_queue(paths, &sender)?,
        agenda: Agenda::new(settings),
        events: Events::new(move |change| drop(changes.send(Message::File(change)))),
        absent: Absent::default(),
        supervisor: Supervisor::new(program.clone()),
        host: listen(paths, &program),
        upgrades: Upgrades::new(&program),
        ticks: Ticks::default(),
        next_tick: Duration::ZERO,
        next_cover: None,
        next_look: None,
        next_tend: None,
        sender,
        info,
        lock,
    };
    // After an upgrade there may be sessions to parse again, even if no agent has written anything.
    if paths.archive_dir().read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        watcher.queue.push(&Job::Index, Priority::Routine)?;
    }
    let ended = watcher.run(&messages);
    tracing::info!("watcher stopped");
    Ok(ended)
}

fn open_queue(paths: &Paths, sender: &Sender<Message>) -> Result<Queue> {
    let queue = Queue::open_checked(&paths.queue_dir())?;
    let (doorbell, sender) =
        (Doorbell::for_scheduler(queue.dir()).map_err(cannot("listen to the queue"))?, sender.clone());
    thread::spawn(move || while doorbell.wait().is_ok() && sender.send(Message::Tend).is_ok() {});
    Ok(queue)
}

fn listen(paths: &Paths, program: &Path) -> Option<Host> {
    let host = Host::listen(paths.recall_socket(), program);
    host.inspect_err(|error| tracing::warn!("there is no shared recall host, so each session answers alone: {error}"))
        .ok()
}

/// For what is not worth ending the watcher over.
fn warn_of<T>(result: Result<T>) {
    if let Err(error) = result {
        tracing::warn!("{error}");
    }
}

impl Watcher {
    fn run(mut self, messages: &Receiver<Message>) -> Ended {
        let (mut wake_at, mut not_before) = (Duration::ZERO, Duration::ZERO);
        let ended = 'running: loop {
            if !self.lock.is_current() && !self.take_lock_again() {
                return Ended::Stopped;
            }
            if Now::system().awake >= not_before {
                wake_at = self.do_what_is_due().unwrap_or_else(|error| {
                    self.recover_from(&error);
                    // Our own pushes send us messages, so trying again on each of those would spin.
                    not_before =
                        Now::system().awake + if self.queue.is_current() { AFTER_ERROR } else { AFTER_ERROR / 10 };
                    not_before
                });
            }
            let wait = wake_at.saturating_sub(Now::system().awake);
            let is_idle =
                || self.queue.unfinished().is_ok_and(|jobs| jobs.iter().all(|job| job.state != State::Running));
            if let Some(program) = self.upgrades.target.clone().filter(|_| is_idle()) {
                break Ended::Moved(program);
            }
            let first =
                messages.recv_timeout(if self.upgrades.target.is_some() { wait.min(BEFORE_MOVING) } else { wait }).ok();
            for message in first.into_iter().chain(messages.try_iter().take(10_000)) {
                match message {
                    Message::File(change) => self.note(change, Now::system()),
                    Message::Tend | Message::Signal(Signal::ChildEnded) => self.next_tend = Some(Duration::ZERO),
                    Message::Signal(Signal::HangUp) => break 'running Ended::Stopped,
                    Message::Signal(Signal::Stop) => {
                        warn_of(Service::new(&self.paths).note_signal());
                        break 'running Ended::Stopped;
                    }
                }
            }
        };
        warn_of(self.agenda.push_rest(&self.queue));
        ended
    }

    fn recover_from(&mut self, error: &crate::Error) {
        tracing::error!("{error}");
        // Whatever could not be pushed is found again by comparing with the catalogue.
        self.agenda.check_everything();
        // This replaces a queue that is damaged.
        warn_of(Queue::open_checked(self.queue.dir()).map_err(Into::into));
    }

    /// If the archive is gone as well, the user has removed Hansard's data, and it should not come back.
    fn take_lock_again(&mut self) -> bool {
        let take = || self.paths.create().and_then(|()| lock::take(&self.paths, &self.info)).ok().flatten();
        let Some(lock) = self.paths.archive_dir().exists().then(take).flatten() else { return false };
        self.lock = lock;
        warn_of(Service::new(&self.paths).note_start(&self.info.program, false));
        true
    }

    fn note(&mut self, change: Change, now: Now) {
        match change {
            Change::Written(path) => self.agenda.written(&path, now),
            Change::Appeared(path) | Change::Removed(path) if self.events.is_watched(&path) => {
                self.events.recheck(&path);
                self.next_cover = Some(now.awake);
            }
            Change::Appeared(path)
                if self.agenda.homes().any(|(home, _)| home.folders().any(|folder| folder == path)) =>
            {
                self.next_cover = Some(now.awake);
            }
            // A watch follows the links that were there when it began, and no later one.
            Change::Appeared(path) if path.is_symlink() && path.is_dir() => {
                self.events.forget_where(|folder, _| path.starts_with(folder));
                self.next_cover = Some(now.awake);
            }
            Change::Appeared(path) => self.agenda.appeared(&path, now),
            Change::Removed(_) => {}
            Change::Lost(reason) => {
                self.events.distrust_all(&reason, now);
                self.next_cover = Some(now.awake);
            }
        }
    }

    /// Returns the awake time at which there is more to do.
    fn do_what_is_due(&mut self) -> Result<Duration> {
        let is_due = |time: Option<Duration>| time.is_some_and(|time| time <= Now::system().awake);
        if !self.queue.is_current() {
            tracing::warn!("the queue was deleted or damaged; starting a new one");
            self.supervisor = Supervisor::new(self.info.program.clone());
            self.paths.create().map_err(cannot("make Hansard's folders"))?;
            (self.queue, self.ticks, self.next_tick) =
                (open_queue(&self.paths, &self.sender)?, Ticks::default(), Duration::ZERO);
            self.agenda.check_everything();
        }
        if is_due(Some(self.next_tick)) {
            self.next_tick = Now::system().awake + TICK;
            if let Some(line) = self.ticks.next(&self.queue)? {
                tracing::warn!("{line}");
            }
            self.timed("settings", Watcher::follow_settings)?;
            self.timed("scheduled tasks", Watcher::push_tasks)?;
            self.upgrades.look();
            if self.host.take_if(|host| !host.is_reachable()).is_some() {
                self.host = listen(&self.paths, &self.info.program);
            }
            (self.next_cover, self.next_tend) = (Some(Duration::ZERO), Some(Duration::ZERO));
        }
        let is_time_to_look = is_due(self.next_look);
        if is_due(self.next_cover) || is_time_to_look && self.absent.may_have_appeared() {
            self.timed("watching folders", Watcher::cover)?;
            self.report();
        }
        if self.next_look.is_none() || is_time_to_look {
            self.next_look = (!self.absent.is_empty()).then(|| Now::system().awake + LOOK_FOR_HOMES);
        }
        self.timed("checking files", |watcher, now| watcher.agenda.push_due(&watcher.queue, now))?;
        self.ticks.add_passes(self.agenda.take_passes());
        if is_due(self.next_tend) {
            self.next_tend = self.supervisor.tend(&self.queue, Now::system())?;
            if self.supervisor.take_mismatch() {
                self.upgrades.look_afresh();
            }
            self.report();
        }
        Ok([self.next_cover, self.next_look, self.next_tend, self.agenda.next_deadline()]
            .into_iter()
            .flatten()
            .fold(self.next_tick, Duration::min))
    }

    fn report(&self) {
        let polled = self.agenda.homes().filter_map(|(home, coverage)| match coverage {
            Coverage::Polled(reason) => Some(Polled { folder: home.dir.clone(), reason: reason.clone() }),
            _ => None,
        });
        let report = Report {
            polled: polled.collect(),
            skipped_ticks: self.ticks.skipped,
            slowest_steps: self.ticks.slowest.clone(),
            worker_trouble: self.supervisor.keeps_dying().map(str::to_owned),
            moving_to: self.upgrades.target.clone(),
        };
        // It only informs, and a full disk must not fill the log with it.
        let _ = report.save(&self.paths);
    }

    fn timed(&mut self, step: &str, work: impl FnOnce(&mut Watcher, Now) -> Result<()>) -> Result<()> {
        let start = Now::system();
        work(self, start)?;
        self.ticks.step(step, Now::system().awake - start.awake);
        Ok(())
    }

    fn follow_settings(&mut self, _: Now) -> Result<()> {
        let Ok((settings, mut homes)) = sources::in_force(&self.paths) else { return Ok(()) };
        let access = Access::new(&settings);
        homes.retain(|home| obstacle(home, &access).is_none());
        if access != Access::new(self.agenda.settings()) {
            self.agenda.check_everything();
        }
        if self.agenda.settings().search_paused && !settings.search_paused {
            self.queue.push(&Job::Index, Priority::Routine)?;
        }
        self.events.forget_where(|folder, _| !homes.iter().any(|home| folder.starts_with(&home.dir)));
        self.agenda.follow(settings, homes);
        Ok(())
    }

    fn push_tasks(&mut self, now: Now) -> Result<()> {
        for task in TASKS {
            if !task.is_on(self.agenda.settings(), &self.paths) || !task.take_if_due(&self.queue, now.wall)? {
                continue;
            }
            match task.job(self.agenda.settings()) {
                // The agenda knows which homes exist and may be entered.
                Job::Import(_) => {
                    self.agenda.check_everything();
                    self.events.forget_where(|_, has_failed| has_failed);
                    warn_of(Service::new(&self.paths).keep_alive(true));
                }
                job => drop(self.queue.push(&job, Priority::Idle)?),
            }
        }
        let has_runs = || self.queue.unfinished().map(|jobs| jobs.iter().any(|job| job.lane == Some(Lane::Runs)));
        if self.paths.archive_dir().join(RUNS_BUSY).exists() && !has_runs()? {
            self.queue.push(&Job::WakeRuns, Priority::Requested)?;
        }
        Ok(cloud::push_due(&self.paths, &self.queue, now.wall)?)
    }

    fn cover(&mut self, now: Now) -> Result<()> {
        (self.next_cover, self.absent) = (None, Absent::default());
        for home in self.agenda.homes().map(|(home, _)| home.clone()).collect::<Vec<_>>() {
            let (coverage, is_new) = self.events.cover(&home, now);
            if coverage == Coverage::Missing {
                self.absent.add(&home.dir);
            }
            self.agenda.cover(&home, coverage, is_new, now);
        }
        Ok(())
    }
}
