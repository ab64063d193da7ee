//! Indexes messages from the originals, when an import could not do it as it parsed them.

use rusqlite::{Connection, params};

use super::{Document, SegmentBuilder};
use crate::catalogue::Sql;
use crate::catalogue::backlog::{self, Stretch};
use crate::catalogue::contents::{Contents, LOCATED, Located};
use crate::{Control, Error, Result, Writer, mask};

/// How many rows are in memory at once.
const PAGE: usize = 50_000;

/// Works through the backlog. Returns false if it yielded first.
pub fn catch_up(writer: &mut Writer, control: &dyn Control) -> Result<bool> {
    let mut contents = Contents::new(&writer.folders.originals());
    let (mut total, mut done) = (None, 0);
    while !backlog::is_empty(&writer.db)? {
        // The index commits first. If the catalogue then does not, some messages are indexed twice, which is harmless.
        let db = writer.db.transaction()?;
        writer.index.remove_sessions(&backlog::expand_redos(&db)?)?;
        let total = *total.get_or_insert(backlog::bytes(&db)?);
        let mut segment = writer.index.new_segment(1);
        while let Some(stretch) = backlog::newest(&db)? {
            let reached = index_stretch(&db, &stretch, &mut contents, &mut segment, control)?;
            match reached < stretch.range.end {
                true => backlog::advance(&db, stretch.id, reached)?,
                false => backlog::remove(&db, stretch.id)?,
            }
            done += reached - stretch.range.start;
            control.progress(done, total);
            if segment.is_full() || control.should_yield() {
                break;
            }
        }
        writer.index.commit(segment.finish()?.into_iter().collect())?;
        db.commit()?;
        if control.should_yield() {
            break;
        }
    }
    backlog::is_empty(&writer.db)
}

/// Indexes at least one record, and returns the offset that it reached.
fn index_stretch(
    db: &Connection,
    stretch: &Stretch,
    contents: &mut Contents,
    segment: &mut SegmentBuilder,
    control: &dyn Control,
) -> Result<u64> {
    let Stretch { session, version, range, .. } = stretch;
    let sql = format!(
        "{LOCATED} WHERE m.session = ? AND m.version = ? AND m.start >= ? AND m.start < ? AND m.owned ORDER BY m.start LIMIT ?"
    );
    let rows = db.all(&sql, params![session, version, range.start, range.end, PAGE], Located::read)?;
    let mut records = rows.chunk_by(|one, other| one.range == other.range).peekable();
    while let Some(record) = records.next() {
        for row in record {
            match contents.message(db, row) {
                Ok(message) => {
                    let (time, text) = (row.time.unwrap_or(row.file_time), mask(&message.text).into_owned());
                    segment.add(&Document {
                        session: *session,
                        key: row.key,
                        kind: row.kind,
                        time,
                        is_echo: row.is_echo,
                        text,
                    });
                }
                Err(error @ (Error::Damaged(_) | Error::Stale)) => {
                    tracing::warn!("a message cannot be indexed: {error}")
                }
                Err(error) => return Err(error),
            }
        }
        // The page's last record may have more messages than the page holds, so the next page starts with it.
        if let Some(next) = records.peek()
            && (segment.is_full()
                || control.should_yield()
                || rows.len() == PAGE && next[0].range == rows[PAGE - 1].range)
        {
            return Ok(next[0].range.start);
        }
    }
    Ok(range.end)
}
