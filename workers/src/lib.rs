//! Hansard's worker process and its job handlers.
