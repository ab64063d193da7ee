//! What a worker keeps from one job to the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hansard_archive::{Exclusions, Options, Start, Work, Writer};
use hansard_config::{Access, Paths, Settings};
use hansard_queue::{Job, Priority, Queue, Scope};

use crate::cloud::Passes;
use crate::{Error, Parent};

pub struct Workshop {
    pub paths: Paths,
    parent: Parent,
    pub queue: Queue,
    /// Counts signs of progress, for the watchdog.
    pub beats: Arc<AtomicU64>,
    pub passes: Passes,
    pub settings: Settings,
    writer: Option<Writer>,
}

impl Workshop {
    pub fn new(paths: Paths, queue: Queue, parent: Parent) -> Workshop {
        Workshop {
            paths,
            parent,
            queue,
            beats: Arc::default(),
            passes: Passes::default(),
            settings: Settings::default(),
            writer: None,
        }
    }

    /// A slip in the settings file must not stop archiving, so the last good settings stay in force.
    pub fn load_settings(&mut self) {
        match Settings::load(&self.paths) {
            Ok(settings) => self.settings = settings,
            Err(_) => self.settings = Settings::last_good(&self.paths).unwrap_or_else(|| self.settings.clone()),
        }
    }

    pub fn options(&self) -> Options {
        Options { search_paused: self.settings.search_paused, reserve: self.settings.free_space_reserve }
    }

    /// The watcher's routine pass, if there is a watcher to see it through.
    pub fn routine_scope(&self) -> Option<Scope> {
        (self.parent == Parent::Watcher).then_some(Scope::LastDays(self.settings.look_back_days))
    }

    pub fn exclusions(&self) -> Exclusions {
        Exclusions::new(&self.settings.exclude)
    }

    pub fn access(&self) -> Access {
        Access::new(&self.settings)
    }

    pub fn writer(&mut self) -> Result<&mut Writer, Error> {
        if !self.writer.as_ref().is_some_and(Writer::is_current) {
            self.open(false)?;
        }
        Ok(self.writer.as_mut().expect("just opened"))
    }

    pub fn start_afresh(&mut self) -> Result<(), Error> {
        self.open(true)
    }

    fn open(&mut self, afresh: bool) -> Result<(), Error> {
        self.writer = None;
        let mut writer = Writer::open(
            &self.paths.archive_dir(),
            Start { afresh, must_not_migrate: self.parent == Parent::CommandBesideWatcher },
        )?;
        let beats = Arc::clone(&self.beats);
        writer.on_long_statements(move || _ = beats.fetch_add(1, Relaxed))?;
        self.writer = Some(writer);
        Ok(())
    }

    /// Damage is best mended at once, while the agent's file may still exist.
    pub fn note(&self, work: Work) -> Result<(), Error> {
        if work.damage_met > 0 {
            tracing::warn!("some stored bytes are damaged; checking all originals");
            self.queue.push(&Job::Verify, Priority::Routine)?;
        }
        Ok(())
    }

    /// The next job opens the archive again, which undoes or completes whatever was cut short.
    pub fn close_writer(&mut self) {
        self.writer = None;
    }

    /// Queues the work that the last job has left for later.
    pub fn follow_up(&mut self) -> Result<(), Error> {
        let options = self.options();
        if self.writer()?.is_behind(options)? {
            self.queue.push(&Job::Index, Priority::Routine)?;
        }
        if self.parent == Parent::Watcher && self.writer()?.wants_compacting()? {
            self.queue.push(&Job::Compact, Priority::Idle)?;
        }
        Ok(())
    }
}
