//! Pins the permission profiles. A stored thread refers to its profile by name, so a name must keep its meaning.

use dw_codex::{AppServer, CodexProcessConfig};
use dw_test_support::TestEnvironment;

use crate::build_config;

const EXPECTED_PROFILES: &str = r#"
[permissions]
codex_dw_writes_nothing_offline = { extends = ":read-only", network.enabled = false }
codex_dw_writes_nothing_online = { extends = ":read-only", network.enabled = true }
codex_dw_writes_nothing_offline_strict = { extends = ":read-only", network.enabled = false, filesystem = { "~/.codex/auth.json" = "deny" } }
codex_dw_writes_nothing_online_strict = { extends = ":read-only", network.enabled = true, filesystem = { "~/.codex/auth.json" = "deny" } }
codex_dw_writes_tmpdir_offline = { extends = ":read-only", network.enabled = false, filesystem = { ":tmpdir" = "write" } }
codex_dw_writes_tmpdir_online = { extends = ":read-only", network.enabled = true, filesystem = { ":tmpdir" = "write" } }
codex_dw_writes_tmpdir_offline_strict = { extends = ":read-only", network.enabled = false, filesystem = { ":tmpdir" = "write", "~/.codex/auth.json" = "deny" } }
codex_dw_writes_tmpdir_online_strict = { extends = ":read-only", network.enabled = true, filesystem = { ":tmpdir" = "write", "~/.codex/auth.json" = "deny" } }
codex_dw_writes_roots_offline = { extends = ":workspace", network.enabled = false, filesystem = { ":slash_tmp" = "read", ":tmpdir" = "read" } }
codex_dw_writes_roots_online = { extends = ":workspace", network.enabled = true, filesystem = { ":slash_tmp" = "read", ":tmpdir" = "read" } }
codex_dw_writes_roots_offline_strict = { extends = ":workspace", network.enabled = false, filesystem = { ":slash_tmp" = "read", ":tmpdir" = "read", "~/.codex/auth.json" = "deny" } }
codex_dw_writes_roots_online_strict = { extends = ":workspace", network.enabled = true, filesystem = { ":slash_tmp" = "read", ":tmpdir" = "read", "~/.codex/auth.json" = "deny" } }
codex_dw_writes_rootsandtmpdir_offline = { extends = ":workspace", network.enabled = false, filesystem = { ":slash_tmp" = "read", ":tmpdir" = "write" } }
codex_dw_writes_rootsandtmpdir_online = { extends = ":workspace", network.enabled = true, filesystem = { ":slash_tmp" = "read", ":tmpdir" = "write" } }
codex_dw_writes_rootsandtmpdir_offline_strict = { extends = ":workspace", network.enabled = false, filesystem = { ":slash_tmp" = "read", ":tmpdir" = "write", "~/.codex/auth.json" = "deny" } }
codex_dw_writes_rootsandtmpdir_online_strict = { extends = ":workspace", network.enabled = true, filesystem = { ":slash_tmp" = "read", ":tmpdir" = "write", "~/.codex/auth.json" = "deny" } }
"#;

#[tokio::test]
async fn permission_profile_names_and_definitions_are_stable() {
    let environment = TestEnvironment::new();
    let program = environment.write_program("spy", "printf '%s\\n' \"$@\" > \"$HOME/arguments\"; exec codex \"$@\"");

    AppServer::new(CodexProcessConfig { program, ..build_config(&environment) }).check_configuration().await.unwrap();

    let arguments = environment.read(environment.home.join("arguments"));
    let overrides: Vec<_> = arguments.lines().filter(|argument| argument.starts_with("permissions.")).collect();
    assert_eq!(overrides.join("\n").parse::<toml::Table>().unwrap(), EXPECTED_PROFILES.parse().unwrap());
}
