//! The headless drivers, as a library, with the real Claude Code and Codex.

mod keeper;
mod stage;
mod talks;
