//! Every source, by name.

use crate::Harness;

static REGISTRY: &[&dyn Harness] = &[
    &crate::claude::Claude,
    &crate::codex::Codex,
    &crate::cursor::Cursor,
    &crate::opencode::OPENCODE,
    &crate::gemini::Gemini,
    &crate::copilot::Copilot,
    &crate::qwen::Qwen,
    &crate::pi::Pi,
    &crate::cline::CLINE,
    &crate::antigravity::Antigravity,
    &crate::devin::Devin,
    &crate::grok::Grok,
    &crate::cline::ROO,
    &crate::cline::KILO_EXTENSION,
    &crate::opencode::KILO,
    &crate::vscode::VsCode,
    &crate::goose::Goose,
    &crate::zed::Zed,
    &crate::amp::Amp,
    &crate::droid::Droid,
    &crate::kimi::Kimi,
    &crate::aider::Aider,
];

#[derive(Debug, thiserror::Error)]
#[error("unknown source {0:?}; the sources are {names}", names = source_names())]
pub struct UnknownSource(String);

/// The agents that run on this machine. Those in the cloud are in [`crate::cloud`].
pub fn all() -> &'static [&'static dyn Harness] {
    REGISTRY
}

/// The agents on this machine and in the cloud.
pub fn every() -> impl Iterator<Item = &'static dyn Harness> {
    REGISTRY.iter().copied().chain(crate::cloud::harnesses())
}

pub fn named(name: &str) -> Result<&'static dyn Harness, UnknownSource> {
    let is_wanted = |known: &&str| known.eq_ignore_ascii_case(name.trim());
    every()
        .find(|harness| is_wanted(&harness.name()) || harness.aliases().iter().any(is_wanted))
        .ok_or_else(|| UnknownSource(name.to_owned()))
}

/// As [`named`], for any source that the archive has files of.
pub fn reader_of(source: &str) -> Result<&'static dyn Harness, UnknownSource> {
    if source == crate::MEMORY_SOURCE { Ok(&crate::memory::MemoryFiles) } else { named(source) }
}

fn source_names() -> String {
    every().map(|harness| harness.name()).collect::<Vec<_>>().join(", ")
}
