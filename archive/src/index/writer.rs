//! Adds segments to the index, and removes sessions from it.

use std::path::Path;

use tantivy::indexer::{IndexWriterOptions, NoMergePolicy};
use tantivy::store::Compressor;
use tantivy::{Index, IndexSettings, SegmentMeta};

use super::merging::Merge;
use super::{Ranker, SegmentBuilder, session_term};
use crate::Result;
use crate::catalogue::SessionId;
use crate::folders::create_private;

/// For the segments being built, over all threads.
const MEMORY: usize = 60 << 20;

pub struct IndexWriter {
    pub(super) writer: tantivy::IndexWriter,
    pub(super) merge: Option<Merge>,
}

impl IndexWriter {
    pub fn create(dir: &Path) -> Result<()> {
        create_private(dir)?;
        let settings = IndexSettings {
            docstore_compression: Compressor::None,
            docstore_compress_dedicated_thread: false,
            ..IndexSettings::default()
        };
        Ok(Index::builder().schema(super::schema()).settings(settings).create_in_dir(dir).map(drop)?)
    }

    pub fn open(dir: &Path) -> Result<IndexWriter> {
        super::guarded(|| Ranker::open(dir))?;
        let index = super::open(dir)?;
        // One thread for a long merge, and one for the small ones meanwhile.
        let writer = index.writer_with_options(IndexWriterOptions::builder().num_merge_threads(2).build())?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        Ok(IndexWriter { writer, merge: None })
    }

    /// One of `threads` segments that are built at once.
    pub fn new_segment(&self, threads: usize) -> SegmentBuilder {
        SegmentBuilder::new(self.writer.new_segment(), MEMORY / threads.max(2))
    }

    /// Commits at once, or tantivy would apply the deletions to the segments that are added next as well.
    pub fn remove_sessions(&mut self, sessions: &[SessionId]) -> Result<()> {
        if !sessions.is_empty() && !self.writer.index().searchable_segment_ids()?.is_empty() {
            for session in sessions {
                self.writer.delete_term(session_term(*session));
            }
            self.writer.commit()?;
        }
        Ok(())
    }

    pub fn commit(&mut self, segments: Vec<SegmentMeta>) -> Result<()> {
        if !segments.is_empty() {
            segments.into_iter().try_for_each(|segment| self.writer.add_segment(segment))?;
            self.writer.commit()?;
        }
        Ok(())
    }
}
