//! The watchdog, in a host program that has no hook for it, with a fake Codex that ignores SIGTERM.

use std::fs::File;

use dw_codex::{CodexProcessConfig, RpcClient};
use dw_test_support::TestEnvironment;

use crate::{build_config, wait_until};

/// `set -m` gives the child its own process group, as Codex does for a shell command.
const FAKE_CODEX: &str = r#"
trap '' TERM
read -r line
echo '{"id":1,"result":{"codexHome":"/"}}'
exec bash -c 'set -m; sleep 601 & exec sleep 600'"#;

async fn start_fake_codex(environment: &TestEnvironment) -> RpcClient {
    let program = environment.write_program("fake-codex", FAKE_CODEX);
    let client = RpcClient::start(&CodexProcessConfig { program, ..build_config(environment) }, &[]).await.unwrap();
    wait_until(|| count_sleeping_processes(environment) == 2).await;
    client
}

fn count_sleeping_processes(environment: &TestEnvironment) -> usize {
    environment.processes().iter().filter(|process| process.command.starts_with("sleep 60")).count()
}

#[tokio::test]
async fn dropping_the_client_kills_every_process_group_of_its_tree_and_no_other() {
    let (environment, other_environment) = (TestEnvironment::new(), TestEnvironment::new());
    // The second watchdog is forked while the pipe of the first is open.
    let (client, _other_client) = (start_fake_codex(&environment).await, start_fake_codex(&other_environment).await);

    drop(client);

    wait_until(|| count_sleeping_processes(&environment) == 0).await;
    assert_eq!(count_sleeping_processes(&other_environment), 2);
}

#[tokio::test]
async fn the_watchdog_does_not_keep_a_file_lock_of_its_host() {
    let environment = TestEnvironment::new();
    let path = environment.write("lock", "");
    let locked_file = File::open(&path).unwrap();
    locked_file.lock().unwrap();
    let _client = start_fake_codex(&environment).await;

    drop(locked_file);

    wait_until(|| File::open(&path).unwrap().try_lock().is_ok()).await;
}
