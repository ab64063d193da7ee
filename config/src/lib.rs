//! Where Hansard keeps its files, and what the user has set.
//!
//! [`KEYS`] describes every setting once. Loading, checking, listing and editing all read that table, so a new setting
//! is one field of [`Settings`] and one row there.

mod access;
mod accounts;
mod edit;
mod error;
mod field;
mod file;
mod keys;
mod paths;
pub mod prices;
mod service_files;
mod settings;
mod value;
mod webhook;

pub use access::Access;
pub use accounts::{Account, Secret};
pub use edit::{Change, set, unset};
pub use error::{Error, Problem};
pub use keys::{KEYS, Key};
pub use paths::{Paths, RUNS_BUSY, expand_tilde};
pub use service_files::{LAUNCHD_LABEL, NotPlainText, SYSTEMD_UNIT, ServiceFile, WATCHER_ARGUMENTS};
pub use settings::{Coordinator, ExtraHome, Helpers, Notify, Selection, Settings, Window};
pub use value::Value;
pub use webhook::Webhook;

#[cfg(test)]
mod tests;
