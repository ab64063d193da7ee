//! Reads the files in which agents keep their logins. No error quotes one.

use std::io::ErrorKind;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Gap;

/// `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, Gap> {
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(Gap::Failed(format!("{} cannot be read: {error}", path.display()))),
    }
}

pub fn read_json(path: &Path) -> Result<Option<Value>, Gap> {
    read_text(path)?.map(|text| serde_json::from_str(&text).map_err(|_| malformed(path))).transpose()
}

pub fn malformed(path: &Path) -> Gap {
    Gap::Failed(format!("{} is not of the expected form", path.display()))
}

/// What a JWT says of itself, unchecked. Null for any other token.
pub fn claims(token: &str) -> Value {
    let payload = token.split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok());
    payload.and_then(|payload| serde_json::from_slice(&payload).ok()).unwrap_or_default()
}

/// Enough to tell two tokens apart.
pub fn digest(token: &str) -> String {
    hex::encode(&Sha256::digest(token)[..6])
}
