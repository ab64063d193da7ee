//! Hansard's durable job queue.
