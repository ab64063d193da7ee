//! What a worker keeps from one job to the next.

use hansard_archive::{Options, Writer};
use hansard_config::{Paths, Settings};
use hansard_queue::{Job, Priority, Queue};

use crate::Error;

pub struct Workshop {
    paths: Paths,
    pub queue: Queue,
    settings: Settings,
    writer: Option<Writer>,
}

impl Workshop {
    pub fn new(paths: Paths, queue: Queue) -> Workshop {
        Workshop { paths, queue, settings: Settings::default(), writer: None }
    }

    /// A slip in the settings file must not stop archiving, so the last good settings stay in force.
    pub fn options(&mut self) -> Options {
        match Settings::load(&self.paths) {
            Ok(settings) => self.settings = settings,
            Err(error) => tracing::warn!("ignoring the settings file: {error}"),
        }
        Options { search_paused: self.settings.search_paused, reserve: self.settings.free_space_reserve }
    }

    pub fn writer(&mut self) -> Result<&mut Writer, Error> {
        if self.writer.is_none() {
            self.writer = Some(Writer::open(&self.paths.archive_dir())?);
        }
        Ok(self.writer.as_mut().expect("just opened"))
    }

    pub fn start_afresh(&mut self) -> Result<(), Error> {
        self.writer = None;
        self.writer = Some(Writer::open_afresh(&self.paths.archive_dir())?);
        Ok(())
    }

    /// The next job opens the archive again, which undoes or completes whatever was cut short.
    pub fn close_writer(&mut self) {
        self.writer = None;
    }

    /// Queues the work that the last job has left for later.
    pub fn follow_up(&mut self, options: Options) -> Result<(), Error> {
        if self.writer()?.is_behind(options)? {
            self.queue.push(&Job::Index, Priority::Routine)?;
        }
        if self.writer()?.wants_compacting()? {
            self.queue.push(&Job::Compact, Priority::Idle)?;
        }
        Ok(())
    }
}
