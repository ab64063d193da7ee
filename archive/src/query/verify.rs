//! Checks every stored byte against its checksum.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use serde::Serialize;

use super::Archive;
use crate::catalogue::contents::blocks;
use crate::catalogue::{Sql, packs, versions};
use crate::folders::localised;
use crate::originals::{Hash, list_packs, read_manifest};
use crate::truth::Truth;
use crate::{Control, Error, Result, recovery};

#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub versions: u64,
    pub bytes: u64,
    pub damaged_files: Vec<DamagedFile>,
    /// Damage that costs no file while the catalogue lasts, as to a pack's description of itself.
    pub other_damage: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct DamagedFile {
    pub path: PathBuf,
    pub version: u32,
    pub cause: String,
}

impl Verification {
    pub fn is_sound(&self) -> bool {
        self.damaged_files.is_empty() && self.other_damage.is_empty()
    }
}

impl Archive {
    pub fn verify(&self, control: &dyn Control) -> Result<Verification> {
        let mut found = Verification::default();
        if self.exists {
            recovery::check_derived(&self.folders, &self.db)?;
            found.other_damage.extend(Truth::check(&self.folders.truth()).err().map(|error| error.to_string()));
        }
        let records = [crate::projects::RECORDS, crate::usage::LAYOUT, crate::runs::LAYOUT]
            .map(|layout| layout.check(&self.folders.root).err());
        found.other_damage.extend(records.iter().flatten().map(Error::to_string));
        let damaged = self.damaged_chunks(&mut found.other_damage, control)?;
        for id in self.db.column("SELECT id FROM versions ORDER BY file, number", [])? {
            // What the writer does meanwhile must not look like damage.
            let _snapshot = self.db.unchecked_transaction()?;
            let Some(version) = versions::find(&self.db, id)?.map(|row| row.version) else { continue };
            let cause = blocks(0..version.length).find_map(|block| match packs::locate(&self.db, id, block) {
                Ok(pieces) => {
                    pieces.into_iter().find_map(|piece| damaged.get(&(piece.pack, piece.chunk.hash)).cloned().map(Ok))
                }
                Err(Error::Damaged(cause)) => Some(Ok(cause)),
                Err(error) => Some(Err(error)),
            });
            if let Some(cause) = cause.transpose()? {
                let path = localised(&version.home, None).join(&version.relative);
                found.damaged_files.push(DamagedFile { path, version: version.number, cause });
            }
            found.versions += 1;
            found.bytes += version.length;
        }
        Ok(found)
    }

    fn damaged_chunks(
        &self,
        damaged_packs: &mut Vec<String>,
        control: &dyn Control,
    ) -> Result<HashMap<(String, Hash), String>> {
        let dir = self.folders.originals();
        let names: BTreeSet<_> = list_packs(&dir)?.0.into_iter().chain(packs::names(&self.db)?).collect();
        let mut damaged = HashMap::new();
        for (done, name) in names.iter().enumerate() {
            control.progress(done as u64, names.len() as u64);
            let (pack, unreadable) = match read_manifest(&dir, name) {
                Ok(pack) => {
                    let half = (!pack.is_intact)
                        .then(|| Error::Damaged(format!("pack {name}: one copy of its manifest is damaged")));
                    (Some(pack), half)
                }
                Err(error) => (packs::describe(&self.db, name)?, Some(error)),
            };
            let chunks = pack.map(|pack| pack.damaged_chunks(&dir)).unwrap_or_default();
            // The writer may have joined it into another pack meanwhile.
            let is_replaced =
                || Ok::<_, Error>(!packs::names(&self.db)?.contains(name) && !list_packs(&dir)?.0.contains(name));
            if (unreadable.is_some() || !chunks.is_empty()) && !is_replaced()? {
                damaged_packs.extend(unreadable.map(cause));
                damaged.extend(chunks.into_iter().map(|(hash, error)| ((name.clone(), hash), cause(error))));
            }
        }
        Ok(damaged)
    }
}

fn cause(error: Error) -> String {
    match error {
        Error::Damaged(cause) => cause,
        other => other.to_string(),
    }
}
