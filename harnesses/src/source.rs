//! Reads an agent's file, compressed or not.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Key;

/// A file with this ending is the file without it, compressed.
pub const COMPRESSED: &str = ".zst";

/// Changes whenever a file does. It is only ever compared with another fingerprint, never with the clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint {
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    /// Moves even when a rewrite puts the modification time back.
    pub changed: i64,
    pub inode: u64,
}

impl Fingerprint {
    pub fn of(metadata: &Metadata) -> Fingerprint {
        let nanoseconds = |seconds: i64, rest: i64| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Fingerprint {
            size: metadata.len(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
        }
    }

    /// Makes it move with another file too. That one's change time is left out, as SQLite moves it on opening a log.
    pub(crate) fn include(&mut self, companion: &Path) {
        if let Some(other) = companion.metadata().ok().filter(|found| found.len() > 0).map(|found| Self::of(&found)) {
            self.inode = Key(self.inode as i64).nth(other.size).nth(other.modified as u64).0 as u64;
            self.modified = self.modified.max(other.modified);
        }
    }

    pub fn modified_ms(&self) -> i64 {
        self.modified / 1_000_000
    }
}

/// The bytes of a file as they were when it was opened; later appends are left for the next reader.
pub struct SourceReader {
    input: Input,
    fingerprint: Fingerprint,
    position: u64,
}

enum Input {
    Plain(File),
    Compressed(File, zstd::Decoder<'static, io::BufReader<File>>),
    Made(io::Cursor<Vec<u8>>),
}

impl SourceReader {
    pub fn open(path: &Path, compressed: bool) -> io::Result<SourceReader> {
        let file = File::open(path)?;
        let fingerprint = Fingerprint::of(&file.metadata()?);
        let input = match compressed {
            true => Input::Compressed(file.try_clone()?, zstd::Decoder::new(file)?),
            false => Input::Plain(file),
        };
        Ok(SourceReader { input, fingerprint, position: 0 })
    }

    /// For what is archived in another form than it has on disk.
    pub fn of_bytes(bytes: Vec<u8>, fingerprint: Fingerprint) -> SourceReader {
        SourceReader { input: Input::Made(io::Cursor::new(bytes)), fingerprint, position: 0 }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// Costs as much as reading that far when the file is compressed.
    pub fn seek_to(&mut self, position: u64) -> io::Result<()> {
        match &mut self.input {
            _ if position == self.position => {}
            Input::Plain(file) => self.position = file.seek(SeekFrom::Start(position))?,
            Input::Made(bytes) => self.position = bytes.seek(SeekFrom::Start(position))?,
            Input::Compressed(file, decoder) => {
                if position < self.position {
                    self.position = file.seek(SeekFrom::Start(0))?;
                    *decoder = zstd::Decoder::new(file.try_clone()?)?;
                }
                let ahead = position - self.position;
                io::copy(&mut self.take(ahead), &mut io::sink())?;
            }
        }
        Ok(())
    }
}

impl Read for SourceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match &mut self.input {
            Input::Plain(file) => file.take(self.fingerprint.size.saturating_sub(self.position)).read(buffer)?,
            Input::Compressed(_, decoder) => decoder.read(buffer)?,
            Input::Made(bytes) => bytes.read(buffer)?,
        };
        self.position += read as u64;
        Ok(read)
    }
}
