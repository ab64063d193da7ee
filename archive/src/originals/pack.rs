//! The pack file: zstd frames, then the manifest as compressed JSON, its BLAKE3 hash, its length and a mark.
//! Those four are written twice, as without them no frame could be placed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Chunk, Hash, Manifest, Reader};
use crate::error::At;
use crate::folders::sync_folder;
use crate::{Error, Result};

const ENDING: &str = ".pack";
const UNFINISHED: &str = ".unfinished";
const MARK: &[u8; 8] = b"hansard1";
const TRAILER: u64 = 32 + 4 + MARK.len() as u64;
/// How far back to look for the first copy of a manifest. Far more than any has.
const LONGEST_TAIL: u64 = 32 << 20;
/// Level 2 saves half a percent of the input, and makes a first import 8% slower.
const LEVEL: i32 = 1;

pub struct Compressor {
    zstd: zstd::bulk::Compressor<'static>,
    frame: Vec<u8>,
}

impl Compressor {
    pub fn new() -> Compressor {
        Compressor { zstd: zstd::bulk::Compressor::new(LEVEL).expect("the level is valid"), frame: Vec::new() }
    }

    pub fn compress(&mut self, bytes: &[u8]) -> &[u8] {
        self.frame.clear();
        self.frame.reserve(zstd::zstd_safe::compress_bound(bytes.len()));
        self.zstd.compress_to_buffer(bytes, &mut self.frame).expect("the buffer has room for any frame");
        &self.frame
    }
}

pub struct PackWriter {
    dir: PathBuf,
    file: NamedTempFile,
    size: u64,
    hashes: HashSet<(Hash, bool)>,
    pub manifest: Manifest,
}

/// A pack that is safely on disk.
pub struct Pack {
    pub name: String,
    pub size: u64,
    /// Whether both copies of its manifest are whole.
    pub is_intact: bool,
    pub manifest: Manifest,
}

impl Pack {
    /// The chunks that cannot be read back as they were written.
    pub fn damaged_chunks(&self, dir: &Path) -> Vec<(Hash, Error)> {
        let (mut reader, mut bytes) = (Reader::new(dir), Vec::new());
        let chunks = self.manifest.chunks.iter();
        chunks.filter_map(|chunk| Some((chunk.hash, reader.load(&self.name, chunk, &mut bytes).err()?))).collect()
    }

    pub fn is_sound(&self, dir: &Path) -> bool {
        self.is_intact && self.damaged_chunks(dir).is_empty()
    }
}

impl PackWriter {
    pub fn create(dir: &Path, device: &str) -> Result<PackWriter> {
        let file = tempfile::Builder::new().suffix(UNFINISHED).tempfile_in(dir).at(dir)?;
        let manifest = Manifest { device: device.to_owned(), ..Manifest::default() };
        Ok(PackWriter { dir: dir.to_owned(), file, size: 0, hashes: HashSet::new(), manifest })
    }

    /// Whether a chunk is here already, and sealed if it has to be.
    pub fn has(&self, hash: Hash, sealed: bool) -> bool {
        self.hashes.contains(&(hash, true)) || self.hashes.contains(&(hash, sealed))
    }

    pub fn add(&mut self, hash: Hash, length: usize, sealed: bool, frame: &[u8]) -> Result<()> {
        if !self.has(hash, sealed) {
            self.file.write_all(frame).at(&self.dir)?;
            self.manifest.chunks.push(Chunk {
                hash,
                at: self.size,
                stored: frame.len() as u32,
                length: length as u32,
                sealed,
            });
            self.hashes.insert((hash, sealed));
            self.size += frame.len() as u64;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Pack> {
        let json = serde_json::to_vec(&self.manifest).expect("a manifest is plain data");
        let mut tail = Compressor::new().compress(&json).to_vec();
        let (hash, length) = (Hash::of(&tail), tail.len() as u32);
        tail.extend([&hash.0[..], &length.to_le_bytes(), MARK].concat());
        tail.extend_from_within(..);
        self.file.write_all(&tail).and_then(|()| self.file.as_file().sync_data()).at(&self.dir)?;
        let name = format!("{:013}-{}", jiff::Timestamp::now().as_millisecond(), hex::encode(&hash.0[..8]));
        let path = pack_path(&self.dir, &name);
        self.file.persist(&path).map_err(|failure| failure.error).at(&path)?;
        sync_folder(&self.dir)?;
        Ok(Pack { name, size: self.size + tail.len() as u64, is_intact: true, manifest: self.manifest })
    }
}

pub fn pack_path(dir: &Path, name: &str) -> PathBuf {
    dir.join(format!("{name}{ENDING}"))
}

/// The packs' names, oldest first, and the files that a writer left half-written.
pub fn list_packs(dir: &Path) -> Result<(Vec<String>, Vec<PathBuf>)> {
    let (mut names, mut unfinished) = (Vec::new(), Vec::new());
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok((names, unfinished)),
        entries => entries.at(dir)?,
    };
    for entry in entries {
        let name = entry.at(dir)?.file_name().to_string_lossy().into_owned();
        names.extend(name.strip_suffix(ENDING).map(str::to_owned));
        unfinished.extend(name.ends_with(UNFINISHED).then(|| dir.join(name)));
    }
    names.sort();
    Ok((names, unfinished))
}

pub fn read_manifest(dir: &Path, name: &str) -> Result<Pack> {
    let read = || -> io::Result<Pack> {
        let file = File::open(pack_path(dir, name))?;
        let size = file.metadata()?.len();
        let (frame, is_intact) = match manifest_before(&file, size) {
            Ok((frame, start)) => (frame, manifest_before(&file, start).is_ok()),
            Err(cause) => {
                let tail = bytes_before(&file, size, size.min(LONGEST_TAIL))?;
                let mut ends =
                    memchr::memmem::rfind_iter(&tail, MARK).map(|at| size - (tail.len() - at - MARK.len()) as u64);
                (ends.find_map(|end| manifest_before(&file, end).ok()).ok_or(cause)?.0, false)
            }
        };
        Ok(Pack {
            name: name.to_owned(),
            size,
            is_intact,
            manifest: serde_json::from_slice(&zstd::decode_all(&frame[..])?)?,
        })
    };
    read().map_err(|cause| Error::Damaged(format!("pack {name}: {cause}")))
}

/// The frame of the manifest whose mark ends at `end`, and where it starts.
fn manifest_before(file: &File, end: u64) -> io::Result<(Vec<u8>, u64)> {
    let trailer = bytes_before(file, end, TRAILER)?;
    if !trailer.ends_with(MARK) {
        return Err(io::Error::other("it does not end as a pack does"));
    }
    let length = u64::from(u32::from_le_bytes(trailer[32..36].try_into().expect("four bytes")));
    let frame = bytes_before(file, end - TRAILER, length)?;
    if Hash::of(&frame).0 != trailer[..32] {
        return Err(io::Error::other("its manifest does not match its checksum"));
    }
    Ok((frame, end - TRAILER - length))
}

fn bytes_before(file: &File, end: u64, length: u64) -> io::Result<Vec<u8>> {
    let start = end.checked_sub(length).ok_or(io::Error::other("it is cut short"))?;
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, start).map(|()| bytes)
}

pub fn remove_pack(dir: &Path, name: &str) -> Result<()> {
    let path = pack_path(dir, name);
    match fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error).at(&path),
        _ => Ok(()),
    }
}
