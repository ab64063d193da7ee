//! Samples of plan usage, which cannot be taken again.
