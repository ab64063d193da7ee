//! The cloud services that are turned on. Each has a file of its own, which holds its key and so is no setting.

use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use toml_edit::DocumentMut;

use crate::paths::create_private;
use crate::{Error, Paths, file};

/// A shorter one is a slip, and taking it out of an answer would take out ordinary words.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// `None` unless the text is one word of visible ASCII, as every key is.
    pub fn new(text: &str) -> Option<Secret> {
        let word = text.trim_start_matches('\u{feff}').trim();
        (word.len() >= SHORTEST_SECRET && word.bytes().all(|byte| byte.is_ascii_graphic())).then(|| Secret(word.into()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("[key]")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub key: Secret,
    /// In place of the service's own address.
    pub url: Option<String>,
    pub organization: Option<String>,
    pub user: Option<String>,
}

impl Account {
    pub fn exists(paths: &Paths, source: &str) -> bool {
        path(paths, source).exists()
    }

    /// `None` while the service is off.
    pub fn load(paths: &Paths, source: &str) -> Result<Option<Account>, Error> {
        let file = path(paths, source);
        // A syntax error would quote its line, and with that the key.
        let damaged = || Error::Account { file: file.clone(), name: source.to_owned() };
        let document = match file::read(&file) {
            Err(Error::Syntax { .. }) => return Err(damaged()),
            Ok(_) if !file.exists() => return Ok(None),
            read => read?,
        };
        let text =
            |name| document.get(name).map(|item| item.as_str().map(str::to_owned).ok_or_else(damaged)).transpose();
        let key = text("key")?.as_deref().and_then(Secret::new).ok_or_else(damaged)?;
        Ok(Some(Account { key, url: text("url")?, organization: text("organization")?, user: text("user")? }))
    }

    pub fn save(&self, paths: &Paths, source: &str) -> Result<(), Error> {
        let mut document = DocumentMut::new();
        document["key"] = self.key.reveal().into();
        for (name, text) in [("url", &self.url), ("organization", &self.organization), ("user", &self.user)] {
            text.iter().for_each(|text| document[name] = text.as_str().into());
        }
        write_key_file(paths, path(paths, source), &document)
    }

    /// Returns whether there was one.
    pub fn remove(paths: &Paths, source: &str) -> Result<bool, Error> {
        delete_key_file(path(paths, source))
    }
}

pub(crate) fn write_key_file(paths: &Paths, file: PathBuf, document: &DocumentMut) -> Result<(), Error> {
    let saved = create_private(&paths.keys_dir()).and_then(|()| file::replace(&file, &document.to_string()));
    saved.map_err(|source| Error::Write { file, source })
}

pub(crate) fn delete_key_file(file: PathBuf) -> Result<bool, Error> {
    match fs::remove_file(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).map_err(|source| Error::Write { file, source }),
    }
}

fn path(paths: &Paths, source: &str) -> PathBuf {
    paths.keys_dir().join(format!("{source}.toml"))
}
