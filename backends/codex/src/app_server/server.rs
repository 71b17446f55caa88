//! One app-server process, with the state that is valid only for that process: loaded threads and cached configuration.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use dw_agent::{CancellationToken, Turn, WorkingDirectories};
use dw_ir::Failure;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

use crate::RpcClient;
use crate::protocol::{ConfigReadParams, Request, ThreadLoadedListParams, ThreadUnsubscribeParams, UserConfig};
use crate::sandbox::{Sandbox, format_path};
use crate::trust::{map_to_checkout, map_trust_levels};

/// A control request normally takes milliseconds. A server that does not respond within this time is terminated.
const CONTROL_TIMEOUT: Duration = Duration::from_secs(10);
const CONTROL_RETRY_INTERVAL: Duration = Duration::from_millis(100);
const UNLOAD_POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Server {
    pub client: Rc<RpcClient>,
    /// By thread id: the path of the rollout file if turns must check that file.
    loaded_threads: RefCell<HashMap<String, Option<PathBuf>>>,
    /// By working directory.
    user_configs: RefCell<HashMap<PathBuf, Rc<OnceCell<Rc<UserConfig>>>>>,
}

impl Server {
    pub fn new(client: RpcClient) -> Self {
        Self { client: Rc::new(client), loaded_threads: RefCell::default(), user_configs: RefCell::default() }
    }

    /// Returns the effective configuration in `cwd`, including project layers. Cached for each `cwd`.
    pub async fn get_user_config(&self, cwd: &Path) -> Result<Rc<UserConfig>, Failure> {
        let read_config = || async {
            Ok(Rc::new(self.client.request(&ConfigReadParams { cwd: Some(format_path(cwd)) }).await?.config))
        };
        let cache_entry = self.user_configs.borrow_mut().entry(cwd.to_owned()).or_default().clone();
        cache_entry.get_or_try_init(read_config).await.cloned()
    }

    /// Returns the configuration that applies in `directories`, and the trust levels that a thread needs for it.
    ///
    /// `config/read` accepts no overrides, so a worktree that inherits trust reads the configuration of the checkout.
    pub async fn get_project_config(
        &self,
        directories: &WorkingDirectories,
    ) -> Result<(Rc<UserConfig>, BTreeMap<String, String>), Failure> {
        let WorkingDirectories { cwd, checkout, .. } = directories;
        let user_config = self.get_user_config(cwd).await?;
        let Some(checkout) = checkout else { return Ok((user_config, BTreeMap::new())) };
        let trust_levels = map_trust_levels(&user_config, cwd, checkout);
        if trust_levels.is_empty() {
            return Ok((user_config, trust_levels));
        }
        let counterpart = map_to_checkout(cwd, checkout);
        let directory = counterpart.ancestors().find(|directory| directory.is_dir()).unwrap_or(checkout);
        Ok((self.get_user_config(directory).await?, trust_levels))
    }

    pub fn select_sandbox(&self, turn: &Turn) -> Sandbox {
        Sandbox::for_turn(turn, self.client.codex_home())
    }

    pub fn is_thread_loaded(&self, thread_id: &str) -> bool {
        self.loaded_threads.borrow().contains_key(thread_id)
    }

    pub fn register_thread(&self, thread_id: &str, rollout_path: Option<PathBuf>) {
        self.loaded_threads.borrow_mut().insert(thread_id.to_owned(), rollout_path);
    }

    pub fn get_rollout_path(&self, thread_id: &str) -> Option<PathBuf> {
        self.loaded_threads.borrow().get(thread_id)?.clone()
    }

    pub fn unload_thread(&self, thread_id: &str) {
        if let Some((thread_id, _)) = self.loaded_threads.borrow_mut().remove_entry(thread_id) {
            self.client.request_in_background(&ThreadUnsubscribeParams { thread_id });
        }
    }

    /// Unloads the thread and waits, for at most 10 s, until the server no longer lists it.
    pub async fn unload_thread_and_wait(&self, thread_id: &str) {
        self.send_control_request(&ThreadUnsubscribeParams { thread_id: thread_id.to_owned() }).await;
        let poll_threads = async {
            while let Ok(loaded) = self.client.request(&ThreadLoadedListParams {}).await
                && loaded.data.iter().any(|id| id == thread_id)
            {
                sleep(UNLOAD_POLL_INTERVAL).await;
            }
        };
        let _ = timeout(CONTROL_TIMEOUT, poll_threads).await;
    }

    /// Ignores an error response, because the work that the request stops may have ended already.
    pub async fn send_control_request(&self, params: &impl Request) {
        let _ = self.client.request_with_timeout(params, CONTROL_TIMEOUT).await;
    }

    /// Repeats `stop_request`, at most 100 times, until `work` completes. An attempt can arrive before the work starts.
    pub async fn stop_work(&self, work: impl Future, stop_request: &impl Request) {
        let repeat_request = async {
            for _ in 0..CONTROL_TIMEOUT.div_duration_f32(CONTROL_RETRY_INTERVAL) as u32 {
                self.send_control_request(stop_request).await;
                sleep(CONTROL_RETRY_INTERVAL).await;
            }
        };
        tokio::select! {
            _ = work => {}
            () = repeat_request => {}
        }
    }

    pub async fn terminate_if_unresponsive(&self) {
        self.send_control_request(&ThreadLoadedListParams {}).await;
    }

    /// A hung server can be the cause of the cancellation, so this terminates one. The retry then starts a new server.
    pub async fn run_cancellable<T>(
        &self,
        cancel: &CancellationToken,
        request: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        if let Some(outcome) = cancel.run_until_cancelled(request).await {
            return outcome;
        }
        self.terminate_if_unresponsive().await;
        Err(Failure::cancelled())
    }
}
