//! Classifies the errors of a turn. No code outside this crate depends on the wording of Codex's errors.

use std::fmt::Display;

use dw_agent::{TurnEvent, TurnObserver};
use dw_ir::{Failure, FailureKind, PauseReason};
use serde_json::Value;

use crate::protocol::{ErrorCode, HttpError, TurnError};

const USAGE_LIMIT: FailureKind = FailureKind::Paused(PauseReason::UsageLimit);
const LOGIN: FailureKind = FailureKind::Paused(PauseReason::Login);

/// `codex exec` reports no error code, and the app-server reports several of these as `other`. The first match applies.
const PHRASES: [(&str, FailureKind); 19] = [
    ("stream disconnected", FailureKind::Transient),
    ("usage limit", USAGE_LIMIT),
    ("quota exceeded", USAGE_LIMIT),
    ("spend limit", USAGE_LIMIT),
    ("spend cap", USAGE_LIMIT),
    ("out of credits", USAGE_LIMIT),
    ("upgrade to plus", USAGE_LIMIT),
    ("sign in again", LOGIN),
    ("could not be refreshed", LOGIN),
    ("missing environment variable", LOGIN),
    ("rate limit", FailureKind::Throttled),
    ("at capacity", FailureKind::Throttled),
    ("high demand", FailureKind::Transient),
    ("reconnecting", FailureKind::Transient),
    ("connection failed", FailureKind::Transient),
    ("error sending request", FailureKind::Transient),
    ("error while reading the server response", FailureKind::Transient),
    ("timed out", FailureKind::Transient),
    ("agent loop died", FailureKind::Transient),
];

pub(crate) fn isolation_violation(description: impl Display) -> Failure {
    Failure::new(FailureKind::Violation, format!("isolation violation: {description}"))
}

/// Classifies the error that ended a turn: by its code, else by its HTTP status, else by its wording.
pub(crate) fn classify_turn_error(error: Option<&TurnError>) -> Failure {
    let Some(error) = error else {
        return Failure::new(FailureKind::Refused, "the turn failed, and Codex reported no error");
    };
    let message = format_error(error);
    // For a rejected request the message is the provider's response body, to which `PHRASES` do not apply.
    if let Ok(body @ Value::Object(_)) = serde_json::from_str(&message) {
        let reason = body["error"]["message"].as_str().or(body["detail"].as_str());
        return Failure::new(FailureKind::Refused, reason.unwrap_or(&message));
    }
    let kind = (error.codex_error_info.as_ref().and_then(classify_error_code))
        .or_else(|| parse_http_status(&message).map(classify_http_status))
        .or_else(|| classify_phrase(&message))
        .unwrap_or(FailureKind::Refused);
    Failure::new(kind, message)
}

/// Reports that Codex is about to retry. Fails if the provider rejected the request, which Codex would retry in vain.
pub(crate) fn handle_retry_notice(error: &TurnError, observer: &dyn TurnObserver) -> Result<(), Failure> {
    let message = format_error(error);
    let kind = parse_http_status(&message).map(classify_http_status);
    // After a rejected WebSocket upgrade, as by a proxy, Codex falls back to HTTP.
    if kind == Some(FailureKind::Refused) && !message.contains("url: ws") {
        return Err(Failure::new(FailureKind::Refused, message));
    }
    let throttled = kind == Some(FailureKind::Throttled) || message.contains("rate limit");
    observer.on_event(TurnEvent::Reconnecting { message, throttled });
    Ok(())
}

pub(crate) fn report_thread_lost(reason: impl Display, observer: &dyn TurnObserver) -> Failure {
    observer.on_event(TurnEvent::ThreadLost);
    Failure::new(FailureKind::Transient, format!("the thread cannot be resumed: {reason}"))
}

fn format_error(TurnError { message, additional_details, .. }: &TurnError) -> String {
    additional_details.as_ref().map_or_else(|| message.clone(), |details| format!("{message} ({details})"))
}

fn classify_error_code(code: &ErrorCode) -> Option<FailureKind> {
    Some(match code {
        ErrorCode::UsageLimitExceeded
        | ErrorCode::ApiKeySpendLimitExceeded
        | ErrorCode::ProjectSpendLimitExceeded
        | ErrorCode::OrganizationSpendLimitExceeded
        | ErrorCode::GatewaySpendLimitExceeded => USAGE_LIMIT,
        ErrorCode::Unauthorized => LOGIN,
        ErrorCode::RateLimitExceeded | ErrorCode::ServerOverloaded | ErrorCode::FlexUnavailable => {
            FailureKind::Throttled
        }
        ErrorCode::InternalServerError | ErrorCode::PolicyCapacityUnavailable => FailureKind::Transient,
        ErrorCode::ContextWindowExceeded | ErrorCode::ModelNotFound | ErrorCode::BadRequest => FailureKind::Refused,
        ErrorCode::HttpConnectionFailed(HttpError { http_status_code })
        | ErrorCode::ResponseStreamConnectionFailed(HttpError { http_status_code })
        | ErrorCode::ResponseStreamDisconnected(HttpError { http_status_code })
        | ErrorCode::ResponseTooManyFailedAttempts(HttpError { http_status_code }) => {
            http_status_code.map_or(FailureKind::Transient, classify_http_status)
        }
        ErrorCode::Unknown => return None,
    })
}

fn parse_http_status(message: &str) -> Option<u16> {
    let (_, suffix) = message.split_once("unexpected status ").or_else(|| message.split_once("last status: "))?;
    suffix.get(..3)?.parse().ok()
}

fn classify_http_status(status: u16) -> FailureKind {
    match status {
        401 => LOGIN,
        402 => USAGE_LIMIT,
        429 => FailureKind::Throttled,
        408 | 409 | 425 => FailureKind::Transient,
        400..500 => FailureKind::Refused,
        _ => FailureKind::Transient,
    }
}

fn classify_phrase(message: &str) -> Option<FailureKind> {
    let message = message.to_lowercase();
    PHRASES.iter().find(|(phrase, _)| message.contains(phrase)).map(|(_, kind)| *kind)
}
