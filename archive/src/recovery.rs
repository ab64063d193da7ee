//! Brings the catalogue and index into line with the packs on disk, after a crash, a loss or a request to rebuild.

use std::collections::HashSet;
use std::fs;

use rusqlite::Connection;

use crate::catalogue::marks::Mark;
use crate::catalogue::{self, Sql, backlog, packs, versions};
use crate::error::{At, is_corruption};
use crate::folders::{Folders, create_private, remove_folder, sync_folder};
use crate::forget::{Sort, tombstones};
use crate::index::{self, IndexWriter};
use crate::originals::{Pack, list_packs, read_manifest, remove_pack};
use crate::truth::Truth;
use crate::{Error, Result};

/// Opens the truth database. A lost or damaged one is made again from what the packs and the catalogue repeat of it.
pub fn open_truth(folders: &Folders) -> Result<Truth> {
    let (path, dir) = (folders.truth(), folders.originals());
    let earlier_device = || {
        list_packs(&dir)
            .ok()?
            .0
            .iter()
            .rev()
            .find_map(|name| read_manifest(&dir, name).ok())
            .map(|pack| pack.manifest.device)
    };
    match path.exists().then(|| Truth::open(&path, earlier_device)) {
        Some(Err(Error::Truth { cause, .. })) if is_corruption(&cause) => {
            tracing::warn!(
                "{} is damaged ({cause}); it is kept with the ending .damaged, and made again",
                path.display()
            );
            fs::rename(&path, path.with_added_extension("damaged")).at(&path)?;
        }
        Some(opened) => return opened,
        None => {}
    }
    let mut truth = Truth::open(&path, earlier_device)?;
    if let Ok(db) = catalogue::open_for_reading(&folders.catalogue()) {
        truth.remember(&catalogue::folders::sightings(&db).unwrap_or_default())?;
        for sort in [Sort::Names, Sort::Contents] {
            truth.add_tombstones(&[(sort, &Vec::from_iter(tombstones::read(&db, sort).unwrap_or_default()))])?;
        }
    }
    Ok(truth)
}

/// Reads the whole catalogue and index. If either is damaged, the error asks for them to be remade.
pub fn check_derived(folders: &Folders, db: &Connection) -> Result<()> {
    let is_sound = db.value::<String>("PRAGMA quick_check(1)", [])?.as_deref() == Some("ok");
    // A merge can delete a segment while it is being checked.
    let is_intact = || index::is_intact(&folders.index()).unwrap_or(false);
    if is_sound && (is_intact() || is_intact()) { Ok(()) } else { Err(Error::NoCatalogue) }
}

/// Opens the catalogue and enters any pack that became durable just before a crash: its source may be gone by now.
pub fn open_catalogue(folders: &Folders) -> Result<Connection> {
    let mut db = catalogue::open_for_writing(&folders.catalogue())?;
    remove_replaced_packs(folders, &db)?;
    let transaction = db.transaction()?;
    add_unknown_packs(folders, &transaction, None)?;
    transaction.commit()?;
    remove_replaced_packs(folders, &db)?;
    Ok(db)
}

/// Swaps in a catalogue that knows only the packs, with an empty index.
pub fn remake_derived(folders: &Folders, truth: &Truth) -> Result<()> {
    let workshop = Folders { root: folders.root.join("rebuilding") };
    remove_folder(&workshop.root)?;
    create_private(&workshop.derived())?;
    let db = catalogue::create(&workshop.catalogue())?;
    add_unknown_packs(folders, &db, catalogue::open_for_reading(&folders.catalogue()).ok().as_ref())?;
    catalogue::folders::save(&db, &truth.sightings()?)?;
    truth.repeat_tombstones(&db)?;
    for harness in hansard_harnesses::every() {
        Mark::Parser { source: harness.name() }.set(&db, harness.parser_version().into())?;
    }
    catalogue::finish_creating(db)?;
    IndexWriter::create(&workshop.index())?;
    if folders.derived().exists() {
        fs::rename(folders.derived(), workshop.root.join("old")).at(&folders.derived())?;
    }
    fs::rename(workshop.derived(), folders.derived()).at(&folders.derived())?;
    sync_folder(&folders.root)?;
    remove_folder(&workshop.root)
}

/// `previous` is a catalogue that may remember a pack whose own manifest is damaged.
fn add_unknown_packs(folders: &Folders, db: &Connection, previous: Option<&Connection>) -> Result<()> {
    let dir = folders.originals();
    let (mut names, unfinished) = list_packs(&dir)?;
    unfinished.iter().try_for_each(|path| fs::remove_file(path).at(path))?;
    // A pack that has gone missing stays known, so that `verify` goes on naming what it held.
    names.extend(previous.and_then(|previous| packs::names(previous).ok()).unwrap_or_default());
    names.sort();
    names.dedup();
    let known: HashSet<_> = packs::names(db)?.into_iter().collect();
    names.retain(|name| !known.contains(name));
    let (mut replaced, mut numbers) = (HashSet::new(), Vec::new());
    for Pack { name, manifest, .. } in names.iter().filter_map(|name| read_manifest(&dir, name).ok()) {
        replaced.extend(manifest.replaces);
        numbers.push((name, manifest.parts.into_iter().map(|part| part.version).collect::<Vec<_>>()));
    }
    numbers.retain(|(name, _)| !replaced.contains(name));
    versions::save_in_order(db, numbers.into_iter().flat_map(|(_, versions)| versions).collect())?;
    for name in names.iter().filter(|name| !replaced.contains(*name)) {
        let remembered =
            |error| previous.and_then(|previous| packs::describe(previous, name).ok().flatten()).ok_or(error);
        match read_manifest(&dir, name).or_else(remembered) {
            Ok(pack) => packs::add(db, &pack)?,
            Err(error) => tracing::warn!("{error}"),
        }
    }
    Ok(())
}

pub fn remove_replaced_packs(folders: &Folders, db: &Connection) -> Result<()> {
    let names: Vec<String> = db.column("SELECT name FROM replaced_packs", [])?;
    if !names.is_empty() {
        names.iter().try_for_each(|name| remove_pack(&folders.originals(), name))?;
        sync_folder(&folders.originals())?;
        db.run("DELETE FROM replaced_packs", [])?;
    }
    Ok(())
}

/// Opens the index, or starts an empty one and puts every session in the backlog.
pub fn open_index(folders: &Folders, db: &Connection) -> Result<IndexWriter> {
    IndexWriter::open(&folders.index()).or_else(|error| {
        if !error.needs_new_catalogue() {
            return Err(error);
        }
        tracing::warn!("starting a new search index: {error}");
        let transaction = db.unchecked_transaction()?;
        backlog::redo_all(db)?;
        transaction.commit()?;
        remove_folder(&folders.index())?;
        IndexWriter::create(&folders.index())?;
        IndexWriter::open(&folders.index())
    })
}
