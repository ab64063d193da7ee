//! Builds one index segment in memory, and writes it with tantivy's serializers.
//!
//! Each import thread has its own, so text is never queued between threads.

use std::collections::BTreeMap;

use tantivy::columnar::ColumnarWriter;
use tantivy::directory::TerminatingWrite;
use tantivy::fieldnorm::{FieldNormReader, FieldNormReaders, FieldNormsSerializer};
use tantivy::index::SegmentComponent;
use tantivy::postings::InvertedIndexSerializer;
use tantivy::store::StoreWriter;
use tantivy::{DocId, Segment, SegmentMeta, TantivyDocument};

use super::postings::Postings;
use super::{Document, ECHO_BIT, ECHOES, KEY, KIND_BITS, ORIGIN, SESSION, TEXT, TIME};
use crate::Result;
use crate::catalogue::SessionId;

pub struct SegmentBuilder {
    segment: Segment,
    memory_limit: usize,
    postings: Postings,
    /// Each message's number of words, in tantivy's one-byte code.
    lengths: Vec<u8>,
    columns: ColumnarWriter,
    sessions: BTreeMap<SessionId, Vec<DocId>>,
}

impl SegmentBuilder {
    pub(super) fn new(segment: Segment, memory_limit: usize) -> SegmentBuilder {
        let (postings, (lengths, columns, sessions)) = (Postings::new(memory_limit), Default::default());
        SegmentBuilder { segment, memory_limit, postings, lengths, columns, sessions }
    }

    pub fn add(&mut self, message: &Document) {
        let doc = self.lengths.len() as DocId;
        self.lengths.push(FieldNormReader::fieldnorm_to_id(self.postings.add(&message.text)));
        self.sessions.entry(message.session).or_default().push(doc);
        let mut origin = message.session << KIND_BITS | message.kind as i64;
        if message.is_echo {
            self.sessions.entry(ECHOES).or_default().push(doc);
            origin |= ECHO_BIT;
        }
        self.columns.record_numerical(doc, ORIGIN, origin);
        self.columns.record_numerical(doc, KEY, message.key.0);
        self.columns.record_numerical(doc, TIME, message.time.div_euclid(1000));
    }

    pub fn is_full(&self) -> bool {
        self.postings.memory() + self.lengths.len() * 64 >= self.memory_limit
    }

    /// `None` if nothing was added.
    pub fn finish(self) -> Result<Option<SegmentMeta>> {
        if self.lengths.is_empty() { Ok(None) } else { Ok(Some(self.write()?)) }
    }

    fn write(mut self) -> tantivy::Result<SegmentMeta> {
        let count = self.lengths.len() as DocId;
        let segment = self.segment.with_max_doc(count);

        let mut lengths = FieldNormsSerializer::from_write(segment.open_write(SegmentComponent::FieldNorms)?)?;
        lengths.serialize_field(TEXT, &self.lengths)?;
        lengths.close()?;
        let lengths = FieldNormReaders::open(segment.open_read(SegmentComponent::FieldNorms)?)?.get_field(TEXT)?;

        let mut inverted = InvertedIndexSerializer::open(&segment)?;
        let mut text = inverted.new_field(TEXT, self.postings.words(), lengths)?;
        self.postings.write(&mut text)?;
        text.close()?;
        let mut sessions = inverted.new_field(SESSION, count.into(), None)?;
        for (session, docs) in self.sessions {
            sessions.new_term_without_freq(&(session as u64).to_be_bytes())?;
            docs.into_iter().for_each(|doc| sessions.write_doc(doc, 1, &[]));
            sessions.close_term()?;
        }
        sessions.close()?;
        inverted.close()?;

        let mut columns = segment.open_write(SegmentComponent::FastFields)?;
        self.columns.serialize(count, None, &mut columns)?;
        columns.terminate()?;

        // Nothing is stored, but a merge expects an entry for every document.
        let (settings, schema, empty) =
            (segment.index().settings(), segment.schema(), TantivyDocument::with_capacity(0));
        let file = segment.open_write(SegmentComponent::Store)?;
        let mut store = StoreWriter::new(file, settings.docstore_compression, settings.docstore_blocksize, false)?;
        (0..count).try_for_each(|_| store.store(&empty, &schema))?;
        store.close()?;

        segment.meta().untrack_temp_docstore();
        Ok(segment.meta().clone())
    }
}
