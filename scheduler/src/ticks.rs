//! Notices a pass that outlasts the 30 seconds between ticks, and says what took the time.

use std::time::Duration;

use hansard_queue::{JobId, Queue, State};

use crate::Result;

/// A tick lasts until the passes that were pushed in it have run.
#[derive(Default)]
pub struct Ticks {
    steps: Vec<(String, Duration)>,
    passes: Vec<(String, JobId)>,
    pub skipped: u32,
    /// The slowest steps of the last tick that had a pass in it.
    pub slowest: Option<String>,
}

impl Ticks {
    pub fn step(&mut self, name: &str, took: Duration) {
        match self.steps.iter_mut().find(|(known, _)| known == name) {
            Some((_, total)) => *total += took,
            None => self.steps.push((name.to_owned(), took)),
        }
    }

    pub fn add_passes(&mut self, passes: Vec<(String, JobId)>) {
        for pass in passes {
            if !self.passes.contains(&pass) {
                self.passes.push(pass);
            }
        }
    }

    /// Call when a tick comes due. Returns the line to log, if there is one.
    pub fn next(&mut self, queue: &Queue) -> Result<Option<String>> {
        let (mut unfinished, has_passes) = (Vec::new(), !self.passes.is_empty());
        for (source, job) in std::mem::take(&mut self.passes) {
            match queue.job(job)?.map(|record| record.state) {
                Some(State::Running | State::Waiting) if !queue.is_paused()? => unfinished.push((source, job)),
                _ => {
                    let attempts = queue.attempts(job)?;
                    let times = attempts
                        .iter()
                        .filter_map(|attempt| Some(attempt.ended_at?.duration_since(attempt.started_at)));
                    self.step(
                        &format!("import {source}"),
                        times.filter_map(|took| Duration::try_from(took).ok()).sum(),
                    );
                }
            }
        }
        self.passes = unfinished;
        if !self.passes.is_empty() {
            self.skipped += 1;
            return Ok(Some("tick skipped: previous tick still running".to_owned()));
        }
        let (mut steps, skipped) = (std::mem::take(&mut self.steps), std::mem::take(&mut self.skipped));
        steps.sort_by_key(|(_, took)| std::cmp::Reverse(*took));
        let slowest: Vec<_> =
            steps.iter().take(3).map(|(name, took)| format!("{name} {:.1} s", took.as_secs_f64())).collect();
        let slowest = format!("slowest steps: {}", slowest.join(", "));
        let line = (skipped > 0).then(|| format!("tick finished after {skipped} skipped intervals; {slowest}"));
        self.slowest = has_passes.then_some(slowest).or(self.slowest.take());
        Ok(line)
    }
}
