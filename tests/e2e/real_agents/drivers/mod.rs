//! The headless drivers, as a library, with the real Claude Code and Codex.

mod endings;
mod keeper;
mod openings;
mod requests;
mod stage;
mod talks;
