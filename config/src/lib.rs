//! Hansard's settings and paths.
