//! Keeps the segments few, as every search opens each one.
//!
//! Small merges are done at once. Large ones are a job of their own and run beside imports, which never wait for them.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use tantivy::SegmentMeta;
use tantivy::index::SegmentId;

use super::IndexWriter;
use crate::{Control, Result};

/// A segment joins a merge of smaller ones unless it is this many times their size. So a message is rewritten only a
/// logarithmic number of times.
const GROWTH: u32 = 3;
const SMALL: Limits = Limits { least_segments: 8, most_messages: 100_000 };
const LARGE: Limits = Limits { least_segments: 2, most_messages: 4_000_000 };
/// With no more segments than this, a large merge gains too little.
const FEW_SEGMENTS: usize = 3;

struct Limits {
    least_segments: usize,
    most_messages: u32,
}

pub(super) struct Merge {
    segments: Vec<SegmentId>,
    thread: JoinHandle<tantivy::Result<Option<SegmentMeta>>>,
}

impl IndexWriter {
    pub fn merge_small(&mut self) -> Result<()> {
        if let Some(segments) = choose(self.idle_segments()?, &SMALL) {
            self.writer.merge(&segments).wait()?;
        }
        Ok(())
    }

    /// Small segments do not count, or every live append would be followed by a merge job.
    pub fn wants_compacting(&self) -> Result<bool> {
        let segments = self.idle_segments()?;
        let large = segments.iter().filter(|(_, messages)| *messages > SMALL.most_messages / 20).count();
        Ok(large > FEW_SEGMENTS && choose(segments, &LARGE).is_some_and(|chosen| chosen.len() > FEW_SEGMENTS))
    }

    pub fn compact(&mut self, control: &dyn Control) -> Result<bool> {
        loop {
            if !self.finish_merge(|| control.should_yield(), control)? {
                return Ok(false);
            }
            let Some(segments) = choose(self.idle_segments()?, &LARGE) else { return Ok(true) };
            self.start_merge(segments);
        }
    }

    /// Writes each segment again that has removed messages, whose words stay in its files until then.
    pub fn expunge(&mut self, control: &dyn Control) -> Result<()> {
        self.finish_merge(|| false, control)?;
        for segment in self.writer.index().searchable_segment_metas()? {
            if segment.has_deletes() {
                self.start_merge(vec![segment.id()]);
                self.finish_merge(|| false, control)?;
            }
        }
        Ok(self.writer.garbage_collect_files().wait().map(drop)?)
    }

    fn start_merge(&mut self, segments: Vec<SegmentId>) {
        let merged = self.writer.merge(&segments);
        self.merge = Some(Merge { segments, thread: thread::spawn(move || merged.wait()) });
    }

    /// Returns false if it gave up waiting.
    fn finish_merge(&mut self, gives_up: impl Fn() -> bool, control: &dyn Control) -> Result<bool> {
        while self.merge.as_ref().is_some_and(|merge| !merge.thread.is_finished()) {
            if gives_up() {
                return Ok(false);
            }
            control.progress(0, 0);
            thread::sleep(Duration::from_millis(10));
        }
        if let Some(merge) = self.merge.take() {
            merge.thread.join().expect("waiting does not panic")?;
        }
        Ok(true)
    }

    /// The segments that no merge is working on, with their sizes.
    fn idle_segments(&self) -> Result<Vec<(SegmentId, u32)>> {
        let is_idle = |id: &SegmentId| self.merge.as_ref().is_none_or(|merge| !merge.segments.contains(id));
        let segments = self.writer.index().searchable_segment_metas()?;
        Ok(segments.iter().map(|segment| (segment.id(), segment.num_docs())).filter(|(id, _)| is_idle(id)).collect())
    }
}

/// The longest run of the smallest segments whose largest is not far above the rest together.
fn choose<T>(mut segments: Vec<(T, u32)>, limits: &Limits) -> Option<Vec<T>> {
    segments.sort_by_key(|(_, messages)| *messages);
    let (mut sum, mut length) = (0, 0);
    for (index, (_, messages)) in segments.iter().enumerate() {
        if sum + messages > limits.most_messages {
            break;
        }
        if *messages <= sum * GROWTH || *messages < limits.most_messages / 200 {
            length = index + 1;
        }
        sum += messages;
    }
    (length >= limits.least_segments).then(|| segments.into_iter().take(length).map(|(id, _)| id).collect())
}
