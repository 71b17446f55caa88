//! Agents that change files, through the real Codex CLI and real Git.

mod checks;
mod cleaning;
mod commands;
mod confinement;
mod corpus;
mod crashes;
mod gates;
mod ignored_files;
mod instructions;
mod rejections;
mod resumes;
mod sight;
mod support;
mod verifiers;
mod withdrawals;
