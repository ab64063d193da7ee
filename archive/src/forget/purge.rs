//! Removes what the tombstones name from the index, the catalogue and the packs. Each step can be repeated.

use std::collections::BTreeSet;
use std::sync::Arc;

use hansard_harnesses::SessionName;
use rusqlite::Connection;

use super::{CopySieve, SharedSieve, Sieve, Sort, Tombstone, Tombstones, shared_files};
use crate::catalogue::contents::{Contents, blocks};
use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{self, FileId, SessionId, Sql, packs, removal};
use crate::originals::{Addition, HISTORY, Version, read_manifest};
use crate::{Control, Error, Result, Writer, history};

struct StoredFile {
    id: FileId,
    source: String,
    name: String,
}

impl Writer {
    /// Does nothing unless a `forget` is unfinished, or a pack has turned up that holds a forgotten file.
    pub(crate) fn purge(&mut self, control: &dyn Control) -> Result<()> {
        let (mut doomed, names) =
            (self.truth.tombstones(Sort::Passing)?, Arc::new(self.truth.tombstones(Sort::Names)?));
        if doomed.is_empty() && !self.has_unparsed_among(&names)? {
            return Ok(());
        }
        doomed.extend(names.iter());
        self.remove_sessions(&doomed)?;

        let read = |row: &rusqlite::Row| Ok(StoredFile { id: row.get(0)?, source: row.get(1)?, name: row.get(2)? });
        let (gone, kept): (Vec<_>, Vec<_>) = (self.db.all("SELECT id, source, name FROM files", [], read)?.into_iter())
            .partition(|file| doomed.contains(&Tombstone::file(&file.source, &file.name)));
        let shared = shared_files::all(&self.db)?;
        let is_sifted = |file: &&StoredFile| names.contains(&Tombstone::sifted(&file.source, &file.name));
        let sifted: Vec<_> = kept.iter().filter(|file| is_sifted(file) || shared.contains(&file.id)).collect();
        let (mut dropped, contents) = (Vec::new(), Arc::new(self.truth.tombstones(Sort::Contents)?));
        for file in &sifted {
            let (source, name, harness) = (&file.source, &file.name, hansard_harnesses::named(&file.source)?);
            let sieve = |version: &Version| match shared.contains(&file.id) {
                true => Sieve::Shared(SharedSieve {
                    source: source.clone(),
                    name: name.clone(),
                    names: Arc::clone(&names),
                    exclusion: None,
                }),
                false => Sieve::Copies(CopySieve {
                    harness,
                    relative: version.relative.clone(),
                    contents: Arc::clone(&contents),
                }),
            };
            dropped.extend(self.copy_through(sieve, file, control)?);
        }
        for file in &gone {
            dropped.extend(self.with_history(file)?);
        }
        self.drop_versions(&dropped, control)?;

        let transaction = self.db.transaction()?;
        sifted.iter().try_for_each(|file| removal::after_sifting(&transaction, file.id))?;
        removal::files_without_versions(&transaction)?;
        transaction.commit()?;
        // Those that were reset leave the index now, whether or not search updates are paused.
        self.index.remove_sessions(&self.db.column("SELECT session FROM backlog WHERE version IS NULL", [])?)?;
        self.index.expunge(control)?;
        // Deleted rows linger in free pages and in the log.
        self.db.execute_batch("VACUUM")?;
        catalogue::empty_log(&self.db)?;
        self.truth.clear_passing_tombstones()
    }

    fn has_unparsed_among(&self, names: &Tombstones) -> Result<bool> {
        let sql = "SELECT source, name FROM versions v CROSS JOIN files f ON f.id = v.file WHERE pending";
        let unparsed = if names.is_empty() {
            Vec::new()
        } else {
            self.db.all(sql, [], |row| <(String, String)>::try_from(row))?
        };
        Ok(unparsed.iter().any(|(source, name)| names.contains(&Tombstone::file(source, name))))
    }

    fn remove_sessions(&mut self, tombstones: &Tombstones) -> Result<()> {
        let all: Vec<(SessionId, String, String, String)> =
            self.db.all("SELECT id, source, native_id, scope FROM sessions", [], |row| row.try_into())?;
        let doomed = all.into_iter().filter_map(|(id, source, native_id, scope)| {
            tombstones.contains(&Tombstone::session(&source, &SessionName { native_id, scope })).then_some(id)
        });
        let doomed: Vec<_> = doomed.collect();
        self.index.remove_sessions(&doomed)?;
        let transaction = self.db.transaction()?;
        self.truth.repeat_tombstones(&transaction)?;
        self.truth.drop_folders(&removal::sessions(&transaction, &doomed)?)?;
        Ok(transaction.commit()?)
    }

    fn with_history(&self, file: &StoredFile) -> Result<Vec<VersionRow>> {
        let mut rows = versions::of_file(&self.db, file.id)?;
        rows.extend(versions::nearest(&self.db, HISTORY, &history::name_of(&file.source, &file.name), "", "")?);
        Ok(rows)
    }

    /// If the sieve takes anything from a file, stores its versions again as what is left. Returns those to drop.
    fn copy_through(
        &mut self,
        sieve: impl Fn(&Version) -> Sieve,
        file: &StoredFile,
        control: &dyn Control,
    ) -> Result<Vec<VersionRow>> {
        let (passing, mut contents) = (self.truth.tombstones(Sort::Passing)?, Contents::new(&self.folders.originals()));
        let (mut replaced, mut rest): (Vec<_>, Vec<_>) =
            self.with_history(file)?.into_iter().partition(|row| passing.contains(&Tombstone::version(&row.version)));
        let (mut copies, mut differs) = (Vec::new(), false);
        let numbers = versions::next_number(&self.db, file.id)?..;
        for (row, number) in rest.iter().filter(|row| row.file == file.id).zip(numbers) {
            control.progress(0, 0);
            let (all, is_sound) = readable(&self.db, &mut contents, row)?;
            let bytes = sieve(&row.version).sift(&all);
            differs |= bytes != all || !is_sound;
            // One that is not whole is compared with the agent's file again by the next import.
            let (length, whole) = (bytes.len() as u64, row.version.whole && is_sound);
            let version = Version { number, base: 0, shared: 0, length, whole, ..row.version.clone() };
            copies.push(Addition { version, bytes });
        }
        if differs {
            self.rewrite_packs(&[], &[], &copies)?;
            let old: Vec<_> = rest.iter().map(|row| Tombstone::version(&row.version)).collect();
            self.truth.add_tombstones(&[(Sort::Passing, &old)])?;
            replaced.append(&mut rest);
        }
        Ok(replaced)
    }

    /// Also clears out every chunk that no version uses, as one of a folded version can hold the same text.
    fn drop_versions(&mut self, dropped: &[VersionRow], control: &dyn Control) -> Result<()> {
        let dir = self.folders.originals();
        let ids: Vec<_> = dropped.iter().map(|row| row.id).collect();
        let mut names = BTreeSet::from_iter(packs::with_chunks_unused_but_by(&self.db, &ids)?);
        for id in ids {
            names.extend(packs::of_version(&self.db, id)?.into_iter().map(|(name, _)| name));
        }
        for (done, name) in names.iter().enumerate() {
            control.progress(done as u64, names.len() as u64);
            let pack = read_manifest(&dir, name).or_else(|error| packs::describe(&self.db, name)?.ok_or(error))?;
            self.rewrite_packs(&[pack], dropped, &[])?;
        }
        // A version of which nothing could be read is in no pack.
        dropped.iter().try_for_each(|row| self.db.run("DELETE FROM versions WHERE id = ?", [row.id]).map(drop))
    }
}

/// Also returns whether that is all of it. Damage must not keep a purge from its end, and may itself hold what is to go.
fn readable(db: &Connection, contents: &mut Contents, row: &VersionRow) -> Result<(Vec<u8>, bool)> {
    let (mut bytes, mut is_sound) = (Vec::new(), true);
    for block in blocks(0..row.version.length) {
        match contents.range(db, row.id, block) {
            Err(Error::Damaged(_)) => {
                is_sound = false;
                bytes.push(b'\n');
            }
            read => bytes.extend_from_slice(read?),
        }
    }
    Ok((bytes, is_sound))
}
