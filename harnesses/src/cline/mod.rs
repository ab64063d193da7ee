//! Not read yet.

use std::path::PathBuf;

use crate::{FileInfo, Harness, Parser, StateError};

pub struct Cline(&'static str);
pub static CLINE: Cline = Cline("cline");
pub static ROO: Cline = Cline("roo");
pub static KILO_EXTENSION: Cline = Cline("kilo-extension");

impl Harness for Cline {
    fn name(&self) -> &'static str {
        self.0
    }

    fn label(&self) -> &'static str {
        self.0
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
