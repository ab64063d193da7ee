//! What the end-to-end tests and the benchmark share: a sealed home for the real `hansard` binary, transcripts to
//! put in it, and a model for the real agents to talk to.
//!
//! These are test tools, so they panic with the evidence where a library would return an error.

pub mod binary;
pub mod corpus;
pub mod crew;
pub mod mcp;
pub mod model;
mod process;
pub mod records;
pub mod retrieval;
pub mod samples;
mod sandbox;
mod transcript;
mod wait;

pub use process::{Background, Finished, run};
pub use records::{Stats, Tokens, Totals};
pub use sandbox::{Sandbox, files_under};
pub use transcript::{Format, Opening, Transcript};
pub use wait::{wait_for, wait_until};
