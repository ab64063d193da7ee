//! Takes out of a plan the files of forgotten sessions and excluded projects.

use std::collections::HashMap;
use std::sync::Arc;

use hansard_harnesses::{Harness, OpenStore, SessionName, Writing};
use rusqlite::{Connection, params};

use super::peek::{Origin, Peeked};
use super::{Plan, Planned, Skip, SkipReason};
use crate::catalogue::{Sql, aliases, folders};
use crate::exclusions::Judge;
use crate::forget::{CopySieve, Exclusion, SharedSieve, Sieve, Sort, Tombstone, Tombstones, tombstones};
use crate::{Control, Exclusions, Result};

/// Where a session ran.
#[derive(Clone, Debug)]
struct Place {
    folder: String,
    remote: Option<String>,
}

/// Spares the next plan a look into the file. With no place, the file is of a forgotten session.
#[derive(Debug)]
pub struct LeftOut(Tombstone, Option<Place>);

impl LeftOut {
    pub fn remember(&self, db: &Connection) -> Result<()> {
        let (folder, remote) = self.1.clone().map(|place| (place.folder, place.remote)).unzip();
        db.run("REPLACE INTO left_out VALUES (?, ?, ?)", params![self.0.0, folder, remote.flatten()]).map(drop)
    }
}

/// The session that a file belongs to.
struct Owner {
    session: Option<SessionName>,
    origin: Origin,
    /// Whether the file begins as a copy of a forgotten session.
    copies_forgotten: bool,
}

struct Screen<'a> {
    db: &'a Connection,
    judge: Judge<'a>,
    tombstones: Arc<Tombstones>,
    /// What this plan's files have told, by session.
    places: HashMap<Tombstone, Place>,
    aliases: HashMap<&'static str, HashMap<String, String>>,
    store: Option<OpenStore>,
    /// Read when first needed.
    contents: Option<Arc<Tombstones>>,
}

impl Plan {
    pub(super) fn screen(&mut self, db: &Connection, rules: &Exclusions, control: &dyn Control) -> Result<()> {
        let tombstones =
            Arc::new(if self.files.is_empty() { Tombstones::new() } else { tombstones::read(db, Sort::Names)? });
        if tombstones.is_empty() && rules.is_empty() {
            return Ok(());
        }
        let (judge, places, aliases) = (Judge::new(rules, db, control), HashMap::new(), HashMap::new());
        let mut screen = Screen { db, judge, tombstones, places, aliases, store: None, contents: None };
        // One file can tell where the session of another ran, so all are looked at before any is judged.
        let mut owners = Vec::new();
        for planned in &self.files {
            control.progress(0, 0);
            owners.push(screen.owner(planned)?);
        }
        for (session, place) in screen.places.clone() {
            self.left_out.extend(screen.if_excluded(place)?.map(|place| LeftOut(session, Some(place))));
        }
        for (mut planned, owner) in std::mem::take(&mut self.files).into_iter().zip(owners) {
            let (source, place) = (planned.home.harness.name(), screen.place(&planned, &owner)?);
            let (reason, place) = match place.map(|place| screen.if_excluded(place)).transpose()? {
                _ if screen.is_forgotten(&planned, &owner)? => (SkipReason::Forgotten, None),
                Some(Some(place)) => (SkipReason::Excluded, Some(place)),
                None if screen.has_excluded_alias(&planned, &owner) => (SkipReason::Excluded, None),
                // The line that names its folder is about to be written, and the next change or pass takes it.
                None if !self.is_pass && !rules.is_empty() && owner.session.is_some() && is_new_log(&planned) => {
                    (SkipReason::Excluded, None)
                }
                _ => {
                    self.sifted
                        .extend(owner.copies_forgotten.then(|| Tombstone::sifted(source, &planned.file.info.name)));
                    planned.sieve = screen.sieve(&planned, owner.copies_forgotten)?.map(Arc::new);
                    self.files.push(planned);
                    continue;
                }
            };
            if reason == SkipReason::Forgotten || place.is_some() {
                let session = owner.session.map(|name| Tombstone::session(source, &name));
                let hashes = session.into_iter().chain([Tombstone::file(source, &planned.file.info.name)]);
                self.left_out.extend(hashes.map(|hash| LeftOut(hash, place.clone())));
            }
            self.skipped.push(Skip { path: planned.home.path(&planned.file), reason });
        }
        self.left_out.retain(|new| !screen.tombstones.contains(&new.0) && matches!(screen.left_out(new.0), Ok(None)));
        Ok(())
    }
}

impl Screen<'_> {
    fn owner(&mut self, planned: &Planned) -> Result<Owner> {
        let (harness, info) = (planned.home.harness, &planned.file.info);
        let mut owner = Owner { session: info.session.clone(), origin: Origin::default(), copies_forgotten: false };
        let sql = "SELECT cwd, remote FROM files f JOIN session_files ON file = f.id JOIN sessions s ON s.id = session
            WHERE f.source = ? AND name = ? AND listed ORDER BY cwd IS NULL";
        let archived = self.db.first(sql, [harness.name(), &info.name], |row| Ok(read_place(row).ok()))?;
        if self.is_forgotten(planned, &owner)? || self.judge.rules.is_empty() && (archived.is_some() || info.is_shared)
        {
            return Ok(owner);
        }
        if let Some(place) =
            archived.flatten().or(self.left_out(Tombstone::file(harness.name(), &info.name))?.flatten())
        {
            (owner.origin.folder, owner.origin.remote) = (Some(place.folder), place.remote);
            return Ok(owner);
        }
        let mut peeked = Peeked { session: owner.session, ..Peeked::default() };
        peeked.read(planned, &mut self.store);
        let origin = peeked.own();
        for (name, Origin { folder, remote, .. }) in peeked.origins {
            self.places
                .extend(folder.map(|folder| (Tombstone::session(harness.name(), &name), Place { folder, remote })));
        }
        if !peeked.explains.is_empty() {
            self.aliases(harness)?.extend(peeked.explains);
        }
        let mut copies_forgotten = false;
        for key in peeked.landmarks {
            copies_forgotten |= tombstones::has(self.db, Sort::Contents, Tombstone::landmark(harness.name(), key))?;
        }
        Ok(Owner { session: peeked.session, origin, copies_forgotten })
    }

    fn is_forgotten(&self, planned: &Planned, owner: &Owner) -> Result<bool> {
        let source = planned.home.harness.name();
        let sessions = owner.lineage().into_iter().map(|name| Tombstone::session(source, &name));
        for hash in sessions.chain([Tombstone::file(source, &planned.file.info.name)]) {
            if self.tombstones.contains(&hash) || matches!(self.left_out(hash)?, Some(None)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn place(&mut self, planned: &Planned, owner: &Owner) -> Result<Option<Place>> {
        let (harness, Origin { folder, remote, .. }) = (planned.home.harness, owner.origin.clone());
        if self.judge.rules.is_empty() || folder.is_some() {
            return Ok(folder.map(|folder| Place { folder, remote }));
        }
        for name in owner.lineage() {
            let sql =
                "SELECT cwd, remote FROM sessions WHERE native_id = ? AND scope = ? AND source = ? AND cwd IS NOT NULL";
            let hash = Tombstone::session(harness.name(), &name);
            let known = self.db.first(sql, [&name.native_id, &name.scope, harness.name()], read_place)?;
            if let Some(place) = known.or(self.places.get(&hash).cloned()).or(self.left_out(hash)?.flatten()) {
                return Ok(Some(place));
            }
        }
        let aliases = self.aliases(harness)?;
        let folder = owner.possible_aliases(planned).find_map(|name| aliases.get(name)).cloned();
        // A session in the cloud has a repository and no folder.
        Ok(folder.or(remote.as_ref().map(|_| String::new())).map(|folder| Place { folder, remote }))
    }

    /// With the remote that git knows, so that the rule can be applied again once the folder is gone.
    fn if_excluded(&mut self, Place { folder, remote }: Place) -> Result<Option<Place>> {
        if !self.judge.excludes(&folder, remote.as_deref())? {
            return Ok(None);
        }
        Ok(Some(Place { remote: self.judge.repository(&folder, remote.as_deref())?.remote, folder }))
    }

    fn has_excluded_alias(&self, planned: &Planned, owner: &Owner) -> bool {
        owner.possible_aliases(planned).any(|name| self.judge.rules.may_cover_alias(planned.home.harness, name))
    }

    fn aliases(&mut self, harness: &'static dyn Harness) -> Result<&mut HashMap<String, String>> {
        if !self.aliases.contains_key(harness.name()) {
            let mut known = aliases::of_source(self.db, harness)?;
            let mut folders = folders::left_out(self.db)?;
            folders.extend(self.judge.rules.folders().iter().cloned());
            for folder in folders {
                known.extend(harness.folder_aliases(&folder).into_iter().map(|alias| (alias, folder.clone())));
            }
            self.aliases.insert(harness.name(), known);
        }
        Ok(self.aliases.entry(harness.name()).or_default())
    }

    fn left_out(&self, hash: Tombstone) -> Result<Option<Option<Place>>> {
        self.db.first("SELECT folder, remote FROM left_out WHERE hash = ?", [hash.0], |row| Ok(read_place(row).ok()))
    }

    fn sieve(&mut self, planned: &Planned, copies_forgotten: bool) -> Result<Option<Sieve>> {
        let (harness, info) = (planned.home.harness, &planned.file.info);
        if info.is_shared {
            let exclusion = (!self.judge.rules.is_empty()).then(|| self.exclusion(harness.name())).transpose()?;
            let (source, name, names) = (harness.name().to_owned(), info.name.clone(), Arc::clone(&self.tombstones));
            return Ok(Some(Sieve::Shared(SharedSieve { source, name, names, exclusion })));
        }
        if !copies_forgotten && !self.tombstones.contains(&Tombstone::sifted(harness.name(), &info.name)) {
            return Ok(None);
        }
        let contents =
            self.contents.take().map_or_else(|| tombstones::read(self.db, Sort::Contents).map(Arc::new), Ok)?;
        self.contents = Some(Arc::clone(&contents));
        Ok(Some(Sieve::Copies(CopySieve { harness, relative: planned.file.relative.clone(), contents })))
    }

    fn exclusion(&mut self, source: &str) -> Result<Exclusion> {
        let mut places =
            self.db.all("SELECT folder, remote, hash FROM left_out WHERE folder IS NOT NULL", [], |row| {
                Ok((Tombstone(row.get(2)?), read_place(row)?))
            })?;
        let sql = "SELECT cwd, remote, native_id FROM sessions WHERE source = ? AND cwd IS NOT NULL";
        let of_session =
            |row: &rusqlite::Row| Ok((Tombstone::native_id(source, row.get_ref(2)?.as_str()?), read_place(row)?));
        places.extend(self.db.all(sql, [source], of_session)?);
        let mut verdicts = HashMap::new();
        for (session, place) in places.into_iter().chain(self.places.clone()) {
            let is_excluded = self.judge.excludes(&place.folder, place.remote.as_deref())?;
            verdicts.extend([session, Tombstone::native_id(source, &place.folder)].map(|hash| (hash, is_excluded)));
        }
        Ok(Exclusion { rules: self.judge.rules.clone(), verdicts })
    }
}

impl Owner {
    /// A first record can lack the folder, and the path often has its alias.
    fn possible_aliases<'a>(&'a self, planned: &'a Planned) -> impl Iterator<Item = &'a str> {
        let names = self.origin.alias.as_deref().into_iter().chain(planned.file.relative.split('/'));
        names.filter(|_| self.session.is_some())
    }

    /// The session, then the one whose subagent it is.
    fn lineage(&self) -> Vec<SessionName> {
        let scope = self.session.as_ref().map(|name| &name.scope).filter(|scope| !scope.is_empty());
        let above = scope.into_iter().chain(&self.origin.parent).map(|id| SessionName::new(id));
        self.session.iter().cloned().chain(above).collect()
    }
}

fn is_new_log(planned: &Planned) -> bool {
    planned.is_new && planned.file.info.writing == Writing::Appends
}

fn read_place(row: &rusqlite::Row) -> rusqlite::Result<Place> {
    Ok(Place { folder: row.get(0)?, remote: row.get(1)? })
}
