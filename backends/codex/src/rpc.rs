//! A JSON-RPC client for one `codex app-server` process, with one message on each line.
//!
//! One task owns the process and routes its output: responses by request id, other messages by thread id or
//! process id. A server request that has no subscriber gets an error response, because it would block its turn.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dw_agent::CancellationToken;
use dw_ir::{Failure, FailureKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::CodexProcessConfig;
use crate::process::CodexProcess;
use crate::protocol::jsonrpc::{ErrorObject, Incoming, METHOD_NOT_FOUND, Outgoing, SERVER_OVERLOADED, take_payload};
use crate::protocol::{
    ClientCapabilities, ClientInfo, INITIALIZED_NOTIFICATION, InitializeParams, Request, RequestId, ServerMessage,
    ToolCallResponse, UNUSED_NOTIFICATIONS, decode_payload,
};

/// The reason that a request has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RpcError {
    /// The server did not respond to this method within the timeout, and was terminated.
    #[error("the Codex request `{0}` timed out")]
    Timeout(&'static str),
    /// The server did not start, or has exited.
    #[error(transparent)]
    Exited(Failure),
    /// The server sent an error response.
    #[error("Codex rejected `{method}`: {message}")]
    Rejected {
        /// The method of the request.
        method: &'static str,
        /// The JSON-RPC error code.
        code: i64,
        /// The server's error message.
        message: String,
    },
    /// The server sent output that violates the protocol.
    #[error("{0}")]
    Protocol(String),
}

impl From<RpcError> for Failure {
    fn from(error: RpcError) -> Self {
        let kind = match error {
            RpcError::Exited(failure) => return failure,
            RpcError::Timeout(_) => FailureKind::Transient,
            RpcError::Rejected { code: SERVER_OVERLOADED, .. } => FailureKind::Throttled,
            RpcError::Rejected { .. } => FailureKind::Refused,
            RpcError::Protocol(_) => FailureKind::Violation,
        };
        Self::new(kind, error.to_string())
    }
}

/// An initialised connection to an app-server. Dropping the client terminates the server.
pub struct RpcClient {
    connection: Arc<Connection>,
    rpc_timeout: Duration,
    codex_home: PathBuf,
}

/// The state that the client shares with the task that owns the process.
struct Connection {
    routes: Mutex<Routes>,
    outgoing_lines: mpsc::UnboundedSender<String>,
    shutdown_requested: CancellationToken,
    process_exited: CancellationToken,
}

type Response = Result<Value, ErrorObject>;

#[derive(Default)]
struct Routes {
    last_request_id: u64,
    pending_requests: HashMap<u64, oneshot::Sender<Response>>,
    /// By thread id or process id.
    subscribers: HashMap<String, mpsc::UnboundedSender<ServerMessage>>,
    /// `None` while the connection is open.
    close_reason: Option<RpcError>,
}

/// Receives the notifications and server requests of one thread or command.
pub(crate) struct Subscription<'a> {
    client: &'a RpcClient,
    source_id: &'a str,
    messages: mpsc::UnboundedReceiver<ServerMessage>,
}

impl RpcClient {
    /// Starts `codex app-server` with the additional `flags`, and completes the `initialize` handshake.
    pub async fn start(config: &CodexProcessConfig, flags: &[String]) -> Result<Self, RpcError> {
        let arguments = [&["app-server".to_owned(), "--stdio".to_owned()], flags].concat();
        let (process, stdin) = CodexProcess::spawn(config, &arguments, |_| {}).map_err(RpcError::Exited)?;
        let (outgoing_lines, line_receiver) = mpsc::unbounded_channel();
        let (routes, shutdown_requested, process_exited) = Default::default();
        let connection = Arc::new(Connection { routes, outgoing_lines, shutdown_requested, process_exited });
        tokio::spawn(connection.clone().run(process, stdin, line_receiver));

        let mut client = Self { connection, rpc_timeout: config.rpc_timeout, codex_home: PathBuf::new() };
        match client.initialize(config).await {
            Ok(()) => Ok(client),
            Err(mut error) => {
                client.shutdown().await;
                if let RpcError::Exited(Failure { kind: FailureKind::Transient, message, .. }) = &mut error {
                    *message += &format!(". Check that `{}` is the Codex CLI", config.program.display());
                }
                Err(error)
            }
        }
    }

    async fn initialize(&mut self, config: &CodexProcessConfig) -> Result<(), RpcError> {
        let params = InitializeParams {
            client_info: ClientInfo { name: config.client_name, version: env!("CARGO_PKG_VERSION") },
            capabilities: ClientCapabilities {
                experimental_api: true,
                opt_out_notification_methods: &UNUSED_NOTIFICATIONS,
            },
        };
        self.codex_home = self.request(&params).await?.codex_home;
        if let Some(home) = &config.home
            && home.canonicalize().ok() != self.codex_home.canonicalize().ok()
        {
            let (expected, actual) = (home.display(), self.codex_home.display());
            return Err(RpcError::Protocol(format!("CODEX_HOME is {expected}, but Codex reports codexHome {actual}")));
        }
        self.connection.send(&Outgoing::<()>::Notification { method: INITIALIZED_NOTIFICATION });
        Ok(())
    }

    /// The home directory that the server reported in its response to `initialize`.
    pub fn codex_home(&self) -> &Path {
        &self.codex_home
    }

    /// Sends a request and decodes its result. Terminates the server if no response arrives within `rpc_timeout`.
    pub async fn request<R: Request>(&self, params: &R) -> Result<R::Response, RpcError> {
        self.request_with_timeout(params, self.rpc_timeout).await
    }

    pub(crate) async fn request_with_timeout<R: Request>(
        &self,
        params: &R,
        response_timeout: Duration,
    ) -> Result<R::Response, RpcError> {
        if let Ok(result) = timeout(response_timeout, self.request_without_timeout(params)).await {
            return result;
        }
        self.connection.close(RpcError::Timeout(R::METHOD));
        Err(self.wait_until_closed().await)
    }

    pub(crate) async fn request_without_timeout<R: Request>(&self, params: &R) -> Result<R::Response, RpcError> {
        match self.connection.send_request(params).await {
            Ok(Ok(result)) => decode_payload(R::METHOD, result).map_err(|error| RpcError::Protocol(error.to_string())),
            Ok(Err(ErrorObject { code, message })) => Err(RpcError::Rejected { method: R::METHOD, code, message }),
            Err(_) => Err(self.wait_until_closed().await),
        }
    }

    /// Sends a request and discards its response.
    pub(crate) fn request_in_background(&self, params: &impl Request) {
        self.connection.send_request(params);
    }

    pub(crate) fn respond_to_tool_call(&self, id: &RequestId, result: &ToolCallResponse) {
        self.connection.send(&Outgoing::Response { id, result });
    }

    pub(crate) fn reject_request(&self, id: &RequestId) {
        self.connection.reject_request(id);
    }

    pub(crate) fn subscribe<'a>(&'a self, source_id: &'a str) -> Subscription<'a> {
        let (sender, messages) = mpsc::unbounded_channel();
        let mut routes = self.connection.lock_routes();
        if routes.close_reason.is_none() {
            routes.subscribers.insert(source_id.to_owned(), sender);
        }
        Subscription { client: self, source_id, messages }
    }

    /// Returns false once the server has exited or is being terminated.
    pub fn is_open(&self) -> bool {
        self.connection.lock_routes().close_reason.is_none()
    }

    /// Terminates the server's process tree and waits for the server to exit.
    pub async fn shutdown(&self) {
        self.connection.close(RpcError::Exited(Failure::cancelled()));
        self.wait_until_closed().await;
    }

    /// Waits until the process has exited, which releases its thread locks, and returns the reason.
    pub async fn wait_until_closed(&self) -> RpcError {
        self.connection.process_exited.cancelled().await;
        self.connection.lock_routes().close_reason.clone().unwrap_or_else(|| RpcError::Exited(Failure::cancelled()))
    }
}

impl Drop for RpcClient {
    fn drop(&mut self) {
        self.connection.shutdown_requested.cancel();
    }
}

impl Subscription<'_> {
    pub async fn receive(&mut self) -> Result<ServerMessage, RpcError> {
        match self.messages.recv().await {
            Some(message) => Ok(message),
            None => Err(self.client.wait_until_closed().await),
        }
    }

    pub fn try_receive(&mut self) -> Option<ServerMessage> {
        self.messages.try_recv().ok()
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        self.client.connection.lock_routes().subscribers.remove(self.source_id);
    }
}

impl Connection {
    async fn run(
        self: Arc<Self>,
        mut process: CodexProcess,
        stdin: ChildStdin,
        lines: mpsc::UnboundedReceiver<String>,
    ) {
        // Standard input stays open until termination. On end of file the server would exit and orphan its children
        // before the watchdog lists them.
        let writer = tokio::spawn(write_lines(stdin, lines));
        let mut has_output = false;
        while let Some(message) = self.shutdown_requested.run_until_cancelled(process.read_message()).await {
            match message {
                Ok(Some(message)) => self.route_message(message),
                Ok(None) => break,
                Err(failure) => self.close(RpcError::Protocol(failure.message)),
            }
            has_output = true;
        }
        let is_requested = self.shutdown_requested.is_cancelled();
        let exit = if is_requested { process.terminate().await } else { process.wait_or_terminate().await };
        writer.abort();
        self.close(RpcError::Exited(exit.to_failure(has_output)));
        self.process_exited.cancel();
    }

    fn route_message(&self, mut message: Value) {
        let Incoming { id, method, error } = Incoming::deserialize(&message).unwrap_or_default();
        let mut routes = self.lock_routes();
        if let Some(method) = method {
            let message = ServerMessage::from_parts(id, &method, message);
            let source_id = message.thread_id.as_ref().or(message.process_id.as_ref());
            if let Some(subscriber) = source_id.and_then(|id| routes.subscribers.get(id)) {
                let _ = subscriber.send(message);
            } else if let Some(id) = &message.request_id {
                self.reject_request(id);
            }
        } else if let Some(requester) = id.and_then(|id| routes.pending_requests.remove(&id.0.as_u64()?)) {
            let _ = requester.send(error.map_or_else(|| Ok(take_payload(&mut message, "result")), Err));
        }
    }

    /// Sends at once. The receiver fails if the connection closes before the response arrives.
    fn send_request<R: Request>(&self, params: &R) -> oneshot::Receiver<Response> {
        let (sender, receiver) = oneshot::channel();
        let mut routes = self.lock_routes();
        if routes.close_reason.is_none() {
            routes.last_request_id += 1;
            let id = routes.last_request_id;
            routes.pending_requests.insert(id, sender);
            self.send(&Outgoing::Request { id, method: R::METHOD, params });
        }
        receiver
    }

    fn reject_request(&self, id: &RequestId) {
        let error = ErrorObject { code: METHOD_NOT_FOUND, message: "not supported by this client".to_owned() };
        self.send(&Outgoing::<()>::Error { id, error });
    }

    fn send(&self, message: &Outgoing<impl Serialize>) {
        let line = serde_json::to_string(message).expect("protocol types have string keys and UTF-8 paths");
        let _ = self.outgoing_lines.send(line + "\n");
    }

    /// Keeps the first `reason` if called more than once.
    fn close(&self, reason: RpcError) {
        let mut routes = self.lock_routes();
        routes.close_reason.get_or_insert(reason);
        routes.pending_requests.clear();
        routes.subscribers.clear();
        self.shutdown_requested.cancel();
    }

    fn lock_routes(&self) -> MutexGuard<'_, Routes> {
        self.routes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs as its own task, so that a cancelled request never writes a partial line and a full pipe never blocks reading.
async fn write_lines(mut stdin: ChildStdin, mut lines: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = lines.recv().await
        && stdin.write_all(line.as_bytes()).await.is_ok()
    {}
}
