//! Sends model calls and commands to the backend, under the run's budget and concurrency limit.

pub(crate) mod commands;
mod conversation;
pub(crate) mod hooks;
mod monitor;
mod output_mapping;
pub(crate) mod request;
mod retry;
pub(crate) mod runner;
pub(crate) mod semaphore;
