//! Finds and reads the conversations of coding agents.
