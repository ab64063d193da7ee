//! End-to-end tests of the hansard binary, and its benchmark.
