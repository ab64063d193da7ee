//! Hansard's originals, catalogue and search.
