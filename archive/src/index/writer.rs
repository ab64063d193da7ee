//! Adds to the index. Each import thread builds its own segment, so text is never queued between threads.

use std::path::Path;

use tantivy::indexer::{AddOperation, IndexWriterOptions, NoMergePolicy, SegmentWriter};
use tantivy::store::Compressor;
use tantivy::{Index, IndexSettings, Segment, SegmentMeta, TantivyDocument, Term};

use super::merging::Merge;
use super::words::Splitter;
use super::{Document, KEY, KIND_BITS, ORIGIN, Ranker, SESSION, TEXT, TIME, TOKENIZER};
use crate::Result;
use crate::catalogue::SessionId;
use crate::folders::create_private;

/// For the segments being built, over all threads.
const MEMORY: usize = 72 << 20;
const LEAST_MEMORY: usize = 256 << 10;
/// A longer message is indexed in pieces, which overlap so that a phrase is found across a cut.
const LONGEST_PIECE: usize = 256 << 10;
const OVERLAP: usize = 1 << 10;

pub struct IndexWriter {
    pub(super) writer: tantivy::IndexWriter,
    pub(super) merge: Option<Merge>,
    has_deletes: bool,
}

impl IndexWriter {
    pub fn create(dir: &Path) -> Result<()> {
        create_private(dir)?;
        let settings = IndexSettings {
            docstore_compression: Compressor::None,
            docstore_compress_dedicated_thread: false,
            ..IndexSettings::default()
        };
        let mut builder = Index::builder().schema(super::schema()).settings(settings);
        builder = builder.tokenizers(tokenizers());
        Ok(builder.create_in_dir(dir).map(drop)?)
    }

    pub fn open(dir: &Path) -> Result<IndexWriter> {
        Ranker::open(dir)?;
        let mut index = super::open(dir)?;
        index.set_tokenizers(tokenizers());
        // One thread for a long merge, and one for the small ones meanwhile.
        let writer = index.writer_with_options(IndexWriterOptions::builder().num_merge_threads(2).build())?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        Ok(IndexWriter { writer, merge: None, has_deletes: false })
    }

    /// One of `threads` segments for about `input` bytes of transcripts.
    pub fn new_segment(&self, input: u64, threads: usize) -> SegmentBuilder {
        let limit = MEMORY / threads.max(2);
        let expected = (input as usize).clamp(LEAST_MEMORY, limit);
        SegmentBuilder { segment: self.writer.new_segment(), writer: None, expected, limit }
    }

    /// Takes effect at the next commit, and not on the segments that it adds.
    pub fn remove_session(&mut self, session: SessionId) {
        self.writer.delete_term(Term::from_field_u64(SESSION, session as u64));
        self.has_deletes = true;
    }

    pub fn commit(&mut self, segments: Vec<SegmentMeta>) -> Result<()> {
        if std::mem::take(&mut self.has_deletes) || !segments.is_empty() {
            segments.into_iter().try_for_each(|segment| self.writer.add_segment(segment))?;
            self.writer.commit()?;
        }
        Ok(())
    }
}

fn tokenizers() -> tantivy::tokenizer::TokenizerManager {
    let tokenizers = tantivy::tokenizer::TokenizerManager::default();
    tokenizers.register(TOKENIZER, Splitter::default());
    tokenizers
}

pub struct SegmentBuilder {
    segment: Segment,
    /// Made for the first document, as it creates files.
    writer: Option<SegmentWriter>,
    /// Sizes the table of words, which takes time to set up and to sort.
    expected: usize,
    limit: usize,
}

impl SegmentBuilder {
    pub fn add(&mut self, message: &Document) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => self.writer.insert(SegmentWriter::for_segment(self.expected, self.segment.clone())?),
        };
        for piece in pieces(&message.text) {
            let mut document = TantivyDocument::with_capacity(piece.len() + 64);
            document.add_text(TEXT, piece);
            document.add_u64(SESSION, message.session as u64);
            document.add_u64(ORIGIN, (message.session as u64) << KIND_BITS | message.kind as u64);
            document.add_i64(KEY, message.key.0);
            document.add_i64(TIME, message.time.div_euclid(1000));
            writer.add_document(AddOperation { opstamp: 0, document })?;
        }
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.writer.as_ref().is_some_and(|writer| writer.mem_usage() >= self.limit)
    }

    pub fn finish(self) -> Result<Option<SegmentMeta>> {
        let Some(writer) = self.writer.filter(|writer| writer.max_doc() > 0) else { return Ok(None) };
        let segment = self.segment.with_max_doc(writer.max_doc());
        writer.finalize()?;
        segment.meta().untrack_temp_docstore();
        Ok(Some(segment.meta().clone()))
    }
}

/// Cuts between words where it can, so that no half of a word is indexed as a word.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let between_words = move |wanted: usize| {
        let latest = text.floor_char_boundary(wanted);
        let earliest = text.floor_char_boundary(latest - OVERLAP);
        text[earliest..latest].rfind(|c: char| !c.is_alphanumeric()).map_or(latest, |found| earliest + found)
    };
    let mut start = 0;
    std::iter::from_fn(move || {
        let from = start;
        if text.len() - from <= LONGEST_PIECE {
            start = text.len();
            return (from < text.len()).then(|| &text[from..]);
        }
        let end = between_words(from + LONGEST_PIECE);
        start = between_words(end - OVERLAP);
        Some(&text[from..end])
    })
}
