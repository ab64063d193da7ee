//! End-to-end tests of the real `hansard` binary, with a module for each topic.

mod cloud;
mod commands;
mod contract;
mod coordinating;
mod corpus;
mod faults;
mod importing;
mod keeping;
mod kills;
mod memories;
mod notifications;
mod prices;
mod projects;
mod questions;
mod real_agents;
mod recall;
mod recall_setup;
mod resuming;
mod services;
mod stats;
mod upgrades;
mod usage;
mod watching;
