//! End-to-end tests of the real `hansard` binary, with a module for each topic.

mod commands;
mod corpus;
mod importing;
mod real_agents;
mod watching;
