//! `warble-codex-local list-models`: prints Codex's model catalogue as one line of JSON.

use std::path::Path;
use std::time::Duration;

use dw_codex::protocol::{ModelInfo, ModelListParams, ReasoningEffortOption, Request};
use dw_codex::{CodexProcessConfig, RpcClient, RpcError};
use serde::Serialize;
use serde_json::json;

use super::Cli;
use crate::error::{Error, Exit, Result};
use crate::render::terminal;
use crate::runtime::{block_on, cancel_on_signals};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const PAGE_SIZE: u32 = 100;
const MAX_PAGES: usize = 100;
/// Codex has no error code for a missing login.
const LOGIN_PHRASES: [&str; 5] =
    ["not authenticated", "unauthenticated", "authentication", "login required", "sign in"];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum UnavailableCode {
    Timeout,
    #[serde(rename = "runtime_unavailable")]
    Runtime,
    NotAuthenticated,
    ProtocolError,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Model {
    model: String,
    display_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_default: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_efforts: Option<Vec<Effort>>,
}

impl TryFrom<ModelInfo> for Model {
    type Error = UnavailableCode;

    fn try_from(info: ModelInfo) -> Result<Self, UnavailableCode> {
        let (model, display_name) = info.model.zip(info.display_name).ok_or(UnavailableCode::ProtocolError)?;
        let reasoning_efforts =
            info.supported_reasoning_efforts.map(|options| options.into_iter().map(Effort::from).collect());
        Ok(Self { model, display_name, description: info.description, is_default: info.is_default, reasoning_efforts })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Effort {
    value: String,
    display_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
}

impl From<ReasoningEffortOption> for Effort {
    fn from(ReasoningEffortOption { reasoning_effort, description }: ReasoningEffortOption) -> Self {
        Self { value: reasoning_effort.clone(), display_name: reasoning_effort, description }
    }
}

impl From<RpcError> for UnavailableCode {
    fn from(error: RpcError) -> Self {
        let is_login_error = |message: &str| LOGIN_PHRASES.iter().any(|phrase| message.to_lowercase().contains(phrase));
        match error {
            RpcError::Timeout(_) => Self::Timeout,
            RpcError::Exited(_) => Self::Runtime,
            RpcError::Rejected { method: ModelListParams::METHOD, message, .. } if is_login_error(&message) => {
                Self::NotAuthenticated
            }
            RpcError::Rejected { .. } | RpcError::Protocol(_) => Self::ProtocolError,
        }
    }
}

/// An unavailable catalogue is reported in the JSON, with exit code 0.
pub(super) fn run(cli: &Cli) -> Result<Exit> {
    if cli.ir.is_some() {
        return Err(Error::msg("list-models takes no ir.json or request"));
    }
    let timeout = cli.binding.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let listing = block_on(async {
        let cancel = cancel_on_signals()?;
        cancel.run_until_cancelled(list_models(cli, timeout)).await.ok_or_else(|| Error::msg("interrupted"))
    })?;
    let report = match listing {
        Ok(models) => json!({"version": 1, "status": "ready", "provider": "codex", "models": models}),
        Err(code) => {
            let retryable = matches!(code, UnavailableCode::Timeout | UnavailableCode::Runtime);
            json!({"version": 1, "status": "unavailable", "provider": "codex", "code": code, "retryable": retryable})
        }
    };
    terminal::print_json_text(&report.to_string())?;
    Ok(Exit::Done)
}

async fn list_models(cli: &Cli, timeout: Duration) -> Result<Vec<Model>, UnavailableCode> {
    let home =
        cli.codex_home.as_deref().map(Path::canonicalize).transpose().map_err(|_| UnavailableCode::ProtocolError)?;
    let config =
        CodexProcessConfig { home, client_name: "warble_codex_local_catalog", ..cli.create_codex_config(timeout) };
    // Codex reads the configuration of the directory that it starts in.
    cli.resolve_project()
        .ok()
        .and_then(|project| std::env::set_current_dir(project).ok())
        .ok_or(UnavailableCode::ProtocolError)?;
    let mut client = None;
    let listing = async { fetch_all_pages(client.insert(RpcClient::start(&config, &[]).await?)).await };
    let models = tokio::time::timeout(timeout, listing).await.unwrap_or(Err(UnavailableCode::Timeout));
    if let Some(client) = client {
        client.shutdown().await;
    }
    models
}

async fn fetch_all_pages(client: &RpcClient) -> Result<Vec<Model>, UnavailableCode> {
    if !client.codex_home().is_absolute() {
        return Err(UnavailableCode::ProtocolError);
    }
    let (mut models, mut cursor) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let page = client.request(&ModelListParams { cursor, limit: PAGE_SIZE, include_hidden: false }).await?;
        for info in page.data.into_iter().filter(|info| info.hidden != Some(true)) {
            models.push(info.try_into()?);
        }
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(models);
        }
    }
    Err(UnavailableCode::ProtocolError)
}
