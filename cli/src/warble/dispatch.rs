//! `warble-codex-local dispatch`

use std::collections::HashMap;

use dw_codex::CodexProcessConfig;
use dw_runner::{TransportKind, create_backend};
use dw_warble_backend::{Dispatch, Provenance};
use serde_json::json;

use super::{BoundProfile, Cli, print_event};
use crate::error::{Context, Exit, Result};
use crate::render::terminal;
use crate::runtime::{block_on, cancel_on_signals};

pub(super) fn run(cli: &Cli, profile: &BoundProfile) -> Result<Exit> {
    let request = cli.request.as_deref().filter(|request| !request.trim().is_empty());
    let request = request.context("dispatch needs a request that is not blank")?;
    let (kind, timeout) = (profile.transport, profile.prepared.timeout());
    let home = (kind != TransportKind::Exec).then(|| cli.open_dedicated_home()).transpose()?;
    let (project, plan) = (cli.resolve_project()?, profile.create_plan(Some(json!({"request": request})))?);

    let mut provenance = HashMap::new();
    if let Some(home) = home.as_ref().filter(|_| kind == TransportKind::Turn) {
        for step in profile.prepared.list_session_steps(&project) {
            provenance.insert(step.name, Provenance::open(home, step.binding_hash)?);
        }
    }
    let dispatch = Dispatch { plan, project, transport_kind: kind, timeout, provenance };
    let config =
        CodexProcessConfig { home: home.map(|home| home.path().to_owned()), ..cli.create_codex_config(timeout) };
    let listener = if cli.stream_json { print_event } else { drop };
    let text = block_on(async {
        let backend = create_backend(kind, config);
        let outcome = dispatch.run(backend.clone(), cancel_on_signals()?, listener).await;
        backend.shutdown().await;
        Ok(outcome?)
    })?;
    if !cli.stream_json {
        terminal::print_json_text(&text)?;
    }
    Ok(Exit::Done)
}
