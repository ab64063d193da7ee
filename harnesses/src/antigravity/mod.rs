//! Not read yet.

use std::path::PathBuf;

use crate::{FileInfo, Harness, Parser, StateError};

pub struct Antigravity;

impl Harness for Antigravity {
    fn name(&self) -> &'static str {
        "antigravity"
    }

    fn label(&self) -> &'static str {
        "antigravity"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn folders(&self) -> &'static [&'static str] {
        &[]
    }

    fn classify(&self, _: &str) -> Option<FileInfo> {
        None
    }

    fn parser(&self, _: &str, _: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        unreachable!("no file is accepted")
    }
}
