//! Aider, which keeps one Markdown file in each project. Checked against 0.86.2.

mod blocks;
mod run;
mod store;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use crate::{FileInfo, Harness, Layout, Memory, Parser, StateError, Store};

const HISTORY: &str = ".aider.chat.history.md";

pub struct Aider;

impl Harness for Aider {
    fn name(&self) -> &'static str {
        "aider"
    }

    fn label(&self) -> &'static str {
        "Aider"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn file_in_projects(&self) -> Option<&'static str> {
        Some(HISTORY)
    }

    fn folders(&self) -> &'static [&'static str] {
        &[]
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        (relative == HISTORY).then(|| FileInfo::new(relative, Layout::Store))
    }

    fn store(&self, _relative: &str) -> Option<&'static dyn Store> {
        Some(&store::History)
    }

    fn parser(&self, _relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<run::Run>(state)?))
    }

    fn memories(&self) -> &'static [Memory] {
        &[Memory::InProject("CONVENTIONS.md")]
    }
}
