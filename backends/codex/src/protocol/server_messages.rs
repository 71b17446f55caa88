//! The notifications and requests that the app-server sends during a turn or a command.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::jsonrpc::{Incoming, take_payload};
use super::{
    DecodeError, MethodDescription, ResponseItem, ThreadItem, TurnError, TurnStatus, decode_payload,
    deserialize_or_default, generate_received_schema, generate_sent_schema,
};

/// The id of a JSON-RPC request: a string or an integer, which the response repeats unchanged.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct RequestId(pub Value);

/// A notification or request from the app-server.
pub struct ServerMessage {
    /// `None` for a notification.
    pub(crate) request_id: Option<RequestId>,
    pub(crate) thread_id: Option<String>,
    pub(crate) turn_id: Option<String>,
    pub(crate) process_id: Option<String>,
    pub(crate) event: Result<ServerEvent, DecodeError>,
}

impl ServerMessage {
    /// Decodes a JSON-RPC message. Returns `None` unless `message` has a `method`.
    pub fn decode(message: Value) -> Option<Self> {
        let Incoming { id, method, .. } = Incoming::deserialize(&message).ok()?;
        Some(Self::from_parts(id, &method?, message))
    }

    pub(crate) fn from_parts(request_id: Option<RequestId>, method: &str, mut message: Value) -> Self {
        let params = take_payload(&mut message, "params");
        let MessageScope { thread_id, turn_id, turn, process_id } =
            MessageScope::deserialize(&params).unwrap_or_default();
        Self {
            request_id,
            thread_id,
            turn_id: turn_id.or(turn.id),
            process_id,
            event: ServerEvent::decode(method, params),
        }
    }

    /// Whether the method is `turn/completed`, even if its `params` are malformed.
    pub(crate) fn is_turn_completed(&self) -> bool {
        matches!(self.event, Ok(ServerEvent::TurnCompleted(_)) | Err(DecodeError { name: TURN_COMPLETED, .. }))
    }
}

/// The fields of `params` by which a message of any method, known or not, is routed to its turn or command.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MessageScope {
    #[serde(deserialize_with = "deserialize_or_default")]
    thread_id: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    turn_id: Option<String>,
    /// `turn/started` and `turn/completed` have this field instead of `turnId`.
    #[serde(deserialize_with = "deserialize_or_default")]
    turn: TurnScope,
    #[serde(deserialize_with = "deserialize_or_default")]
    process_id: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
struct TurnScope {
    id: Option<String>,
}

macro_rules! define_server_events {
    ($($method:tt: $variant:ident($params:ty) $(=> $response:ty)?,)*) => {
        /// The decoded `params` of a server message.
        pub(crate) enum ServerEvent {
            $($variant($params),)*
            Unknown,
        }

        impl ServerEvent {
            fn decode(method: &str, params: Value) -> Result<Self, DecodeError> {
                match method {
                    $($method => decode_payload($method, params).map(Self::$variant),)*
                    _ => Ok(Self::Unknown),
                }
            }
        }

        pub(super) fn describe_server_messages() -> Vec<MethodDescription> {
            vec![$(MethodDescription {
                method: $method,
                is_sent_by_client: false,
                params: generate_received_schema::<$params>(),
                result: [$(generate_sent_schema::<$response>())?].into_iter().next(),
            }),*]
        }
    };
}

const TURN_COMPLETED: &str = "turn/completed";

define_server_events! {
    "turn/started": TurnStarted(TurnStartedParams),
    TURN_COMPLETED: TurnCompleted(TurnCompletedParams),
    "item/started": ItemStarted(ItemParams),
    "item/completed": ItemCompleted(ItemParams),
    "rawResponseItem/completed": ResponseItemCompleted(ResponseItemParams),
    "thread/tokenUsage/updated": TokenUsageUpdated(TokenUsageParams),
    "model/rerouted": ModelRerouted(ModelReroutedParams),
    "error": Error(ErrorParams),
    "item/tool/call": ToolCall(ToolCallParams) => ToolCallResponse,
    "command/exec/outputDelta": CommandOutputDelta(CommandOutputDeltaParams),
}

/// Every chunk of a command's output precedes the response to its `command/exec`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommandOutputDeltaParams {
    pub stream: OutputStream,
    pub delta_base64: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum OutputStream {
    Stdout,
    Stderr,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TurnStartedParams {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TurnCompletedParams {
    pub turn: TurnOutcome,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TurnOutcome {
    pub status: TurnStatus,
    pub error: Option<TurnError>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ItemParams {
    pub item: ThreadItem,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ResponseItemParams {
    pub item: ResponseItem,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TokenUsageParams {
    pub token_usage: ThreadTokenUsage,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ThreadTokenUsage {
    /// Cumulative over the lifetime of the thread.
    pub total: TokenCounts,
}

/// The aliases are the field names of `codex exec`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TokenCounts {
    #[serde(alias = "input_tokens")]
    input_tokens: u64,
    #[serde(alias = "cached_input_tokens")]
    cached_input_tokens: u64,
    #[serde(alias = "output_tokens")]
    output_tokens: u64,
    #[serde(alias = "reasoning_output_tokens")]
    reasoning_output_tokens: u64,
}

impl From<TokenCounts> for dw_agent::Usage {
    fn from(counts: TokenCounts) -> Self {
        let TokenCounts { input_tokens, cached_input_tokens, output_tokens, reasoning_output_tokens } = counts;
        Self { input_tokens, cached_input_tokens, output_tokens, reasoning_output_tokens }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelReroutedParams {
    pub from_model: String,
    pub to_model: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ErrorParams {
    pub error: TurnError,
    /// If false, `turn/completed` follows with the same error.
    pub will_retry: bool,
}

/// A request to run a dynamic tool. The turn is blocked until the client responds.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolCallParams {
    /// The id of the corresponding `dynamicToolCall` item.
    pub call_id: String,
    pub namespace: Option<String>,
    pub tool: String,
    #[serde(default)]
    pub arguments: Value,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolCallResponse {
    pub success: bool,
    pub content_items: Vec<ToolCallContent>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(crate) enum ToolCallContent {
    InputText { text: String },
}
