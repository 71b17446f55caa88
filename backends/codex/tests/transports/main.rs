//! Tests of both transports. They run the real Codex CLI unless a module states otherwise.

mod allowlist;
mod command_environment;
mod commands;
mod inherited_tools;
mod login_profile;
mod malformed_streams;
mod permission_profiles;
mod project_settings;
mod protocol_schema;
mod threads;
mod watchdog;

use std::cell::RefCell;
use std::time::Duration;

use async_trait::async_trait;
use dw_agent::{Backend, CancellationToken, ToolReply, Turn, TurnEvent, TurnObserver, WorkingDirectories};
use dw_codex::{AppServer, CodexProcessConfig, Exec};
use dw_ir::{Failure, ModelSelection, Permissions};
use dw_test_support::{TestEnvironment, Value, json};

/// Defines one test for each transport from `async fn name(create_backend: BackendFactory)`.
#[macro_export]
macro_rules! on_both_transports {
    ($($(#[$attribute:meta])* $name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test]
            $(#[$attribute])*
            async fn turn() {
                super::$name($crate::create_app_server).await;
            }

            #[tokio::test]
            $(#[$attribute])*
            async fn exec() {
                super::$name($crate::create_exec).await;
            }
        }
    )*};
}

type BackendFactory = fn(CodexProcessConfig) -> Box<dyn Backend>;

fn create_app_server(config: CodexProcessConfig) -> Box<dyn Backend> {
    Box::new(AppServer::new(config))
}

fn create_exec(config: CodexProcessConfig) -> Box<dyn Backend> {
    Box::new(Exec::new(config))
}

fn build_config(environment: &TestEnvironment) -> CodexProcessConfig {
    CodexProcessConfig::new("codex", environment.environment_variables())
}

fn build_config_with_variables(environment: &TestEnvironment, variables: &[(&str, &str)]) -> CodexProcessConfig {
    let added = variables.iter().map(|(name, value)| (name.into(), value.into()));
    CodexProcessConfig::new("codex", environment.environment_variables().into_iter().chain(added))
}

fn build_turn(environment: &TestEnvironment, prompt: &str) -> Turn {
    Turn {
        call_id: "phase/call".to_owned(),
        thread_id: None,
        prompt: prompt.to_owned(),
        schema: json!({"type": "object"}),
        wire_schema: None,
        model_selection: ModelSelection::default(),
        role: None,
        project_instructions: None,
        permissions: Permissions { callee_namespace: "callees".to_owned(), ..Permissions::default() },
        directories: WorkingDirectories::new(environment.project.clone()),
        is_durable: true,
    }
}

/// Polls `condition` without blocking the backend's tasks.
async fn wait_until(condition: impl Fn() -> bool) {
    let polling = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(3), polling).await.expect("the condition becomes true within 3 minutes");
}

#[derive(Default)]
struct RecordingObserver {
    events: RefCell<Vec<TurnEvent>>,
    invocations: RefCell<Vec<(String, Value)>>,
    cancel: CancellationToken,
}

impl RecordingObserver {
    async fn run_turn(&self, backend: &dyn Backend, turn: &Turn) -> Result<String, Failure> {
        backend.run_turn(turn, self, &self.cancel).await
    }

    fn get_thread_id(&self) -> Option<String> {
        self.events.borrow().iter().rev().find_map(|event| match event {
            TurnEvent::Thread { id } => Some(id.clone()),
            _ => None,
        })
    }

    /// Formats each completed item as its type, followed by its status if it has one.
    fn list_completed_items(&self) -> Vec<String> {
        let describe = |event: &TurnEvent| match event {
            TurnEvent::ItemCompleted(item) => {
                Some(item.status.iter().fold(item.item_type.clone(), |kind, status| format!("{kind} {status}")))
            }
            _ => None,
        };
        self.events.borrow().iter().filter_map(describe).collect()
    }
}

#[async_trait(?Send)]
impl TurnObserver for RecordingObserver {
    fn on_event(&self, event: TurnEvent) {
        self.events.borrow_mut().push(event);
    }

    async fn invoke_tool(&self, alias: &str, arguments: Value) -> Result<ToolReply, Failure> {
        self.invocations.borrow_mut().push((alias.to_owned(), arguments));
        Ok(ToolReply { success: true, text: format!("{alias} has answered") })
    }
}
