//! End-to-end tests of the real `hansard` binary, with a module for each topic.

mod corpus;
mod real_agents;
