//! Tests of the real binary, each in a scratch home. `docs/development.md` says what the ignored ones need.

#[path = "../support/mod.rs"]
mod support;

mod blame;
mod brief;
mod browse;
mod capture;
#[cfg(target_os = "linux")]
mod client;
mod codex;
mod codex_client;
mod commands;
mod compatibility;
mod config;
mod copilot;
mod curation;
#[cfg(unix)]
mod distill;
mod exactly_once;
mod faults;
mod forgetting;
mod gemini;
mod gemini_copilot_clients;
mod hosts;
mod importers;
mod injection;
mod install;
mod languages;
mod layering;
mod limits;
mod lineage;
mod maintenance;
mod mcp;
mod migration;
mod modes;
mod observations;
mod ollama;
mod opencode;
#[cfg(unix)]
mod opencode_client;
mod privacy;
mod projects;
mod real_data;
mod recorded;
mod released_interface;
mod remember;
mod repair;
mod search;
mod search_turns;
mod secrets;
mod semantic;
mod sessions;
mod setup;
mod sharing;
mod shell;
mod speakers;
mod summaries;
mod sync;
mod sync_team;
mod systems;
mod turns;
mod upgrade;
mod vectors;
mod written;
