//! Where notifications are posted. Whoever has the address can post there too, so it is kept as a key is.

use std::path::PathBuf;

use toml_edit::DocumentMut;

use crate::accounts::{delete_key_file, write_key_file};
use crate::{Error, Paths, Secret, file};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Webhook {
    pub url: Secret,
}

impl Webhook {
    /// `None` while there is none.
    pub fn load(paths: &Paths) -> Result<Option<Webhook>, Error> {
        let file = path(paths);
        let url = match file::read(&file) {
            // A syntax error would quote its line, and with that the address.
            Err(Error::Syntax { .. }) => None,
            Ok(_) if !file.exists() => return Ok(None),
            read => read?.get("url").and_then(|url| Secret::new(url.as_str()?)),
        };
        url.map(|url| Some(Webhook { url })).ok_or(Error::Webhook(file))
    }

    pub fn save(&self, paths: &Paths) -> Result<(), Error> {
        let mut document = DocumentMut::new();
        document["url"] = self.url.reveal().into();
        write_key_file(paths, path(paths), &document)
    }

    /// Returns whether there was one.
    pub fn remove(paths: &Paths) -> Result<bool, Error> {
        delete_key_file(path(paths))
    }
}

fn path(paths: &Paths) -> PathBuf {
    paths.keys_dir().join("webhook.toml")
}
