//! `warble-codex-local`, and Warble IR under `codex-dw`, on the real Codex CLI and the example's MCP server.

mod composition;
mod flags;
mod isolation;
mod manifests;
mod models;
mod rules;
mod sessions;
mod shop;
mod transports;
mod workflows;
