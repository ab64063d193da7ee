//! Which bytes of which version are in which pack.

use std::ops::Range;
use std::path::Path;

use rusqlite::{Connection, Row, params};

use super::{Sql, VersionId, versions};
use crate::originals::{Chunk, Extent, Hash, Manifest, Pack, Piece, VersionPart, list_packs};
use crate::{Error, Result};

/// Enters a pack from its manifest, in place of the packs that it replaces.
pub fn add(db: &Connection, pack: &Pack) -> Result<()> {
    let ids = pack.manifest.parts.iter().map(|VersionPart { version, .. }| {
        versions::save(db, versions::file_id(db, &version.source, &version.name)?, version)
    });
    add_with_versions(db, pack, &ids.collect::<Result<Vec<_>>>()?)
}

/// Enters a pack whose versions, one for each part of its manifest, are in the catalogue already.
pub fn add_with_versions(db: &Connection, pack: &Pack, versions: &[VersionId]) -> Result<()> {
    let mut replaced_versions = Vec::<VersionId>::new();
    for name in &pack.manifest.replaces {
        let sql = "SELECT version FROM extents WHERE pack = (SELECT id FROM packs WHERE name = ?1)
            UNION SELECT version FROM empty_parts WHERE pack = (SELECT id FROM packs WHERE name = ?1)";
        replaced_versions.extend(db.column::<VersionId>(sql, [name])?);
        db.run("DELETE FROM empty_parts WHERE pack = (SELECT id FROM packs WHERE name = ?)", [name])?;
        db.run("DELETE FROM chunks WHERE pack = (SELECT id FROM packs WHERE name = ?)", [name])?;
        db.run("DELETE FROM extents WHERE pack = (SELECT id FROM packs WHERE name = ?)", [name])?;
        db.run("DELETE FROM packs WHERE name = ?", [name])?;
        db.run("INSERT INTO replaced_packs VALUES (?)", [name])?;
    }
    db.run("INSERT INTO packs (name, size) VALUES (?, ?)", params![pack.name, pack.size])?;
    let id = db.last_insert_rowid();
    for Chunk { hash, at, stored, length, sealed } in &pack.manifest.chunks {
        // A pack can hold a chunk twice, and then the sealed one is the later.
        db.run("REPLACE INTO chunks VALUES (?, ?, ?, ?, ?, ?)", params![hash.0, id, at, stored, length, sealed])?;
    }
    for (part, version) in pack.manifest.parts.iter().zip(versions) {
        if part.extents.is_empty() {
            db.run("REPLACE INTO empty_parts VALUES (?, ?)", [*version, id])?;
        }
        for Extent { start, length, hash, within } in &part.extents {
            db.run(
                "REPLACE INTO extents VALUES (?, ?, ?, ?, ?, ?)",
                params![version, start, id, length, hash.0, within],
            )?;
        }
    }
    let sql = "DELETE FROM versions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM extents WHERE version = ?1)
        AND NOT EXISTS (SELECT 1 FROM empty_parts WHERE version = ?1)";
    replaced_versions.into_iter().try_for_each(|version| db.run(sql, [version]).map(drop))
}

/// The name and size of each pack that has a part of a version.
pub fn of_version(db: &Connection, version: VersionId) -> Result<Vec<(String, u64)>> {
    let sql = "SELECT name, size FROM packs WHERE id IN (SELECT pack FROM extents WHERE version = ?1
        UNION SELECT pack FROM empty_parts WHERE version = ?1)";
    db.all(sql, [version], |row| row.try_into())
}

/// Oldest first.
pub fn names(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT name FROM packs ORDER BY name", [])
}

/// Oldest first.
pub fn smaller_than(db: &Connection, size: u64) -> Result<Vec<String>> {
    db.column("SELECT name FROM packs WHERE size < ? ORDER BY id", [size])
}

pub fn has_sealed(db: &Connection, hash: Hash) -> Result<bool> {
    db.any("SELECT 1 FROM chunks WHERE hash = ? AND sealed", [hash.0])
}

/// A pack as the catalogue knows it, for when its own manifest cannot be read.
pub fn describe(db: &Connection, name: &str) -> Result<Option<Pack>> {
    let found =
        db.first("SELECT id, size FROM packs WHERE name = ?", [name], |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)))?;
    let Some((id, size)) = found else { return Ok(None) };
    let chunks =
        db.all("SELECT hash, at, stored, length, sealed FROM chunks WHERE pack = ? ORDER BY at", [id], |row| {
            chunk_at(row, 0)
        })?;
    let mut parts = Vec::new();
    for version in db.column(
        "SELECT version FROM extents WHERE pack = ?1 UNION SELECT version FROM empty_parts WHERE pack = ?1",
        [id],
    )? {
        let sql = "SELECT start, length, hash, within FROM extents WHERE pack = ? AND version = ?";
        parts.push(VersionPart {
            version: versions::get(db, version)?.version,
            extents: db.all(sql, [id, version], extent)?,
        });
    }
    Ok(Some(Pack {
        name: name.to_owned(),
        size,
        is_intact: false,
        manifest: Manifest { chunks, parts, ..Manifest::default() },
    }))
}

fn extent(row: &Row) -> rusqlite::Result<Extent> {
    Ok(Extent { start: row.get(0)?, length: row.get(1)?, hash: Hash(row.get(2)?), within: row.get(3)? })
}

fn chunk_at(row: &Row, first: usize) -> rusqlite::Result<Chunk> {
    let (hash, at) = (Hash(row.get(first)?), row.get(first + 1)?);
    Ok(Chunk { hash, at, stored: row.get(first + 2)?, length: row.get(first + 3)?, sealed: row.get(first + 4)? })
}

/// The pieces that make up a range of a version, in order.
pub fn locate(db: &Connection, mut version: VersionId, mut range: Range<u64>) -> Result<Vec<Piece>> {
    let mut runs = Vec::new();
    while !range.is_empty() {
        let sql = "SELECT v.shared, b.id FROM versions v LEFT JOIN versions b ON b.file = v.file AND b.number = v.base WHERE v.id = ?";
        let (shared, base): (u64, Option<_>) =
            db.first(sql, [version], |row| Ok((row.get(0)?, row.get(1)?)))?.ok_or_else(|| missing(range.start))?;
        let own = shared.clamp(range.start, range.end);
        runs.push(own_pieces(db, version, own..range.end)?);
        range.end = own;
        if !range.is_empty() {
            version = base.ok_or_else(|| missing(range.start))?;
        }
    }
    Ok(runs.into_iter().rev().flatten().collect())
}

fn own_pieces(db: &Connection, version: VersionId, range: Range<u64>) -> Result<Vec<Piece>> {
    let mut select = db.prepare_cached(
        "SELECT e.start, e.length, e.hash, e.within, c.hash, c.at, c.stored, c.length, c.sealed, p.name
         FROM extents e CROSS JOIN chunks c ON c.hash = e.hash CROSS JOIN packs p ON p.id = c.pack
         WHERE e.version = ?1 AND e.start < ?3
             AND e.start >= (SELECT max(start) FROM extents WHERE version = ?1 AND start <= ?2)
         ORDER BY e.start",
    )?;
    let mut rows = select.query(params![version, range.start, range.end])?;
    let (mut pieces, mut at) = (Vec::new(), range.start);
    while at < range.end {
        let row = rows.next()?.ok_or_else(|| missing(at))?;
        let Extent { start, length, within, .. } = extent(row)?;
        let end = range.end.min(start + u64::from(length));
        if start <= at && at < end {
            let inside = |offset: u64| within as usize + (offset - start) as usize;
            pieces.push(Piece { pack: row.get(9)?, chunk: chunk_at(row, 4)?, range: inside(at)..inside(end) });
            at = end;
        }
    }
    Ok(pieces)
}

fn missing(at: u64) -> Error {
    Error::Damaged(format!("no pack holds byte {at}"))
}

/// The packs with a chunk that no version uses, other than these.
pub fn with_chunks_unused_but_by(db: &Connection, versions: &[VersionId]) -> Result<Vec<String>> {
    let sql = "SELECT name FROM packs WHERE id IN (SELECT pack FROM chunks c WHERE NOT EXISTS (
        SELECT 1 FROM extents e WHERE e.hash = c.hash AND version NOT IN (SELECT value FROM json_each(?))))";
    db.column(sql, [super::json_list(versions)])
}

/// The packs below a size that have a chunk which only this version uses.
pub fn with_chunks_only_of(db: &Connection, version: VersionId, size: u64) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT name FROM extents e CROSS JOIN chunks c ON c.hash = e.hash CROSS JOIN packs p ON p.id = c.pack
        WHERE version = ?1 AND size < ?2 AND NOT EXISTS (SELECT 1 FROM extents o WHERE o.hash = e.hash AND o.version != ?1)";
    db.column(sql, params![version, size])
}

/// The names of the packs on disk that are not entered.
pub fn unknown(db: &Connection, dir: &Path) -> Result<Vec<String>> {
    let known = names(db)?;
    Ok(list_packs(dir)?.0.into_iter().filter(|name| known.binary_search(name).is_err()).collect())
}
