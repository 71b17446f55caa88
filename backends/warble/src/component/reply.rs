//! The replies that a calling model receives. An error's text is constant, so it reveals nothing about the callee.

use dw_agent::ToolReply;
use dw_ir::FailureKind;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ErrorCode {
    InvalidRequest,
    BudgetExhausted,
    InvalidResult,
    CalleeFailed,
    TransientTransport,
    Cancelled,
    UnauthorizedCall,
}

impl From<FailureKind> for ErrorCode {
    fn from(kind: FailureKind) -> Self {
        match kind {
            FailureKind::Exhausted => Self::BudgetExhausted,
            FailureKind::InvalidAnswer => Self::InvalidResult,
            FailureKind::Transient => Self::TransientTransport,
            FailureKind::Timeout | FailureKind::Cancelled => Self::Cancelled,
            FailureKind::Violation => Self::UnauthorizedCall,
            FailureKind::ReportedFailure
            | FailureKind::Declined
            | FailureKind::Throttled
            | FailureKind::Paused(_)
            | FailureKind::Refused
            | FailureKind::Failed
            | FailureKind::Fatal => Self::CalleeFailed,
        }
    }
}

impl ErrorCode {
    pub fn name(self) -> &'static str {
        self.get_name_and_message().0
    }

    fn get_name_and_message(self) -> (&'static str, &'static str) {
        match self {
            Self::InvalidRequest => {
                ("invalid_request", "Pass a non-blank `request` and at most an object `input`, within the size limit.")
            }
            Self::BudgetExhausted => ("budget_exhausted", "The run's limit on depth, calls or steps is reached."),
            Self::InvalidResult => ("invalid_result", "The component's result was malformed or too large."),
            Self::CalleeFailed => ("callee_failed", "The component failed."),
            Self::TransientTransport => ("transient_transport", "The component lost its connection."),
            Self::Cancelled => ("cancelled", "The call was cancelled."),
            Self::UnauthorizedCall => ("unauthorized_call", "The call was not authorised."),
        }
    }
}

pub(super) fn create_error_reply(code: ErrorCode) -> ToolReply {
    let ((name, message), retryable) = (code.get_name_and_message(), code == ErrorCode::TransientTransport);
    create_reply(json!({"status": "error", "code": name, "message": message, "retryable": retryable}))
}

pub(super) fn create_refusal_reply() -> ToolReply {
    create_reply(
        json!({"status": "refused", "code": "callee_refused", "message": "The component refused the request."}),
    )
}

/// `value` is a render envelope if `is_rendered`, and otherwise any value.
pub(super) fn create_result_reply(value: Value, is_rendered: bool) -> ToolReply {
    let copy_field = |key: &str| Some((key.to_owned(), value.get(key)?.clone()));
    let verified = copy_field("verified").filter(|(_, verified)| verified.is_boolean());
    let provenance: Map<_, _> = verified.into_iter().chain(copy_field("definition")).collect();
    let output = if is_rendered {
        let kind = ("kind".to_owned(), json!("render"));
        [kind].into_iter().chain(copy_field("blocks")).chain(copy_field("summary")).collect()
    } else {
        json!({"kind": "value", "value": value})
    };
    let mut result = json!({"status": "ok", "output": output});
    if !provenance.is_empty() {
        result["provenance"] = provenance.into();
    }
    create_reply(result)
}

fn create_reply(body: Value) -> ToolReply {
    ToolReply { success: body["status"] == "ok", text: body.to_string() }
}
