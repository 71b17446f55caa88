//! Translates filesystem and network permissions into one of Codex's built-in sandbox modes or a permission profile.
//!
//! A thread stores the name of its profile, and `codex resume` then requires `--sandbox`. A turn therefore uses a
//! profile only if no built-in mode is sufficient, and the profile names must not change.

use std::fs;
use std::path::Path;

use dw_agent::{Turn, WorkingDirectories};
use dw_ir::{Failure, Filesystem, Permissions, Tools};
use toml::{Table, toml};

use crate::protocol::{SandboxMode, SandboxPolicy, ThreadSandbox, TurnSandbox};

/// The default value is read-only and offline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sandbox {
    write_access: WriteAccess,
    has_network: bool,
    /// Codex runs a command that one of the user's rules allows outside the sandbox, unless the sandbox denies access
    /// to some file. Denying one triples the cost of a short call, so this is set only if rules exist.
    overrides_rules: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum WriteAccess {
    #[default]
    None,
    /// Only the temporary directory. An app-server turn has it as its only workspace root.
    Tmpdir,
    /// For a turn, whose temporary directory is its second workspace root.
    WorkspaceRoots,
    /// For a command, which has one workspace root and receives its temporary directory as `TMPDIR`.
    WorkspaceRootsAndTmpdir,
}

impl Sandbox {
    /// A turn with a tool allowlist has no shell, so neither rules nor a temporary directory apply to it.
    pub fn for_turn(turn: &Turn, codex_home: &Path) -> Self {
        let has_shell = turn.permissions.tools == Tools::Inherited;
        let has_tmpdir = has_shell && turn.directories.temporary_directory.is_some();
        Self {
            overrides_rules: has_shell && has_rules(codex_home, &turn.directories.cwd),
            ..Self::from_permissions(&turn.permissions, has_tmpdir, WriteAccess::WorkspaceRoots)
        }
    }

    /// A command must use the profile. A built-in mode would make the server's working directory writable.
    pub fn for_command(permissions: &Permissions, directories: &WorkingDirectories) -> Self {
        let has_tmpdir = directories.temporary_directory.is_some();
        Self::from_permissions(permissions, has_tmpdir, WriteAccess::WorkspaceRootsAndTmpdir)
    }

    fn from_permissions(permissions: &Permissions, has_tmpdir: bool, access_if_writable: WriteAccess) -> Self {
        let write_access = match permissions.filesystem {
            Filesystem::ReadOnly if has_tmpdir => WriteAccess::Tmpdir,
            Filesystem::ReadOnly => WriteAccess::None,
            Filesystem::WorkspaceWrite => access_if_writable,
        };
        Self { write_access, has_network: permissions.network, overrides_rules: false }
    }

    pub fn list_all() -> impl Iterator<Item = Self> {
        let flags = [(false, false), (false, true), (true, false), (true, true)];
        [WriteAccess::None, WriteAccess::Tmpdir, WriteAccess::WorkspaceRoots, WriteAccess::WorkspaceRootsAndTmpdir]
            .into_iter()
            .flat_map(move |write_access| {
                flags.map(|(has_network, overrides_rules)| Self { write_access, has_network, overrides_rules })
            })
    }

    /// A thread is always read-only, and each turn adds its own write access. Starting a writable thread would mark the
    /// repository as trusted in the user's configuration.
    pub fn to_thread_sandbox(self) -> ThreadSandbox {
        if self.overrides_rules {
            ThreadSandbox::Profile(Self { write_access: WriteAccess::None, ..self }.get_profile_name())
        } else {
            ThreadSandbox::Mode(SandboxMode::ReadOnly)
        }
    }

    /// Returns the `runtimeWorkspaceRoots` of a turn. `workspaceWrite` makes these writable, and not the turn's `cwd`.
    pub fn list_workspace_roots(self, directories: &WorkingDirectories) -> Vec<String> {
        let cwd = (self.write_access != WriteAccess::Tmpdir).then_some(&directories.cwd);
        let tmpdir = directories.get_writable_temporary_directory().filter(|_| self.write_access != WriteAccess::None);
        cwd.into_iter().chain(tmpdir).map(|root| format_path(root)).collect()
    }

    pub fn to_turn_sandbox(self, directories: &WorkingDirectories) -> TurnSandbox {
        if self.overrides_rules {
            // For a patch, `:tmpdir` is the `TMPDIR` of the server process, so a turn uses its workspace roots instead.
            let write_access = match self.write_access {
                WriteAccess::Tmpdir => WriteAccess::WorkspaceRoots,
                write_access => write_access,
            };
            return TurnSandbox::Profile(Self { write_access, ..self }.get_profile_name());
        }
        TurnSandbox::Policy(match self.write_access {
            WriteAccess::None => SandboxPolicy::ReadOnly { network_access: self.has_network },
            WriteAccess::Tmpdir | WriteAccess::WorkspaceRoots | WriteAccess::WorkspaceRootsAndTmpdir => {
                SandboxPolicy::WorkspaceWrite {
                    writable_roots: Vec::from_iter(
                        directories.get_writable_temporary_directory().map(|path| format_path(path)),
                    ),
                    network_access: self.has_network,
                    exclude_slash_tmp: true,
                    exclude_tmpdir_env_var: true,
                }
            }
        })
    }

    /// Returns the value of `codex exec --sandbox`, or `None` if a profile is required. `read-only` is offline,
    /// and `workspace-write` always includes the working directory.
    pub fn get_exec_mode(self) -> Option<&'static str> {
        let mode = match self.write_access {
            WriteAccess::None => (!self.has_network).then_some("read-only"),
            WriteAccess::Tmpdir => None,
            WriteAccess::WorkspaceRoots | WriteAccess::WorkspaceRootsAndTmpdir => Some("workspace-write"),
        };
        mode.filter(|_| !self.overrides_rules)
    }

    pub fn get_profile_name(self) -> String {
        let write_access = match self.write_access {
            WriteAccess::None => "nothing",
            WriteAccess::Tmpdir => "tmpdir",
            WriteAccess::WorkspaceRoots => "roots",
            WriteAccess::WorkspaceRootsAndTmpdir => "rootsandtmpdir",
        };
        let network = if self.has_network { "online" } else { "offline" };
        let suffix = if self.overrides_rules { "_strict" } else { "" };
        format!("codex_dw_writes_{write_access}_{network}{suffix}")
    }

    pub fn build_profile(self) -> Table {
        let (base_profile, mut filesystem) = match self.write_access {
            WriteAccess::None => (":read-only", Table::new()),
            WriteAccess::Tmpdir => (":read-only", toml! { ":tmpdir" = "write" }),
            WriteAccess::WorkspaceRoots => (":workspace", toml! { ":slash_tmp" = "read" ":tmpdir" = "read" }),
            WriteAccess::WorkspaceRootsAndTmpdir => (":workspace", toml! { ":slash_tmp" = "read" ":tmpdir" = "write" }),
        };
        if self.overrides_rules {
            filesystem.insert("~/.codex/auth.json".to_owned(), "deny".into());
        }
        let has_network = self.has_network;
        let mut profile = toml! { extends = base_profile network.enabled = has_network };
        if !filesystem.is_empty() {
            profile.insert("filesystem".to_owned(), filesystem.into());
        }
        profile
    }
}

/// Whether any configuration layer that applies in `cwd` has a `rules/*.rules` file.
fn has_rules(codex_home: &Path, cwd: &Path) -> bool {
    let project_layers = cwd.ancestors().map(|directory| directory.join(".codex"));
    let layers = project_layers.chain([codex_home.to_owned(), "/etc/codex".into()]);
    let mut files = layers.filter_map(|layer| fs::read_dir(layer.join("rules")).ok()).flatten().flatten();
    files.any(|file| file.path().extension().is_some_and(|extension| extension == "rules"))
}

/// Codex accepts a missing directory without an error, and accepts only UTF-8 paths.
pub(crate) fn check_directories(directories: &WorkingDirectories) -> Result<(), Failure> {
    let mut paths = directories.temporary_directory.iter().chain([&directories.cwd]);
    paths.find(|path| path.to_str().is_none() || !path.is_dir()).map_or(Ok(()), |path| {
        Err(Failure::failed(format!("{} is not a directory, or its name is not UTF-8", path.display())))
    })
}

/// Lossless for a path that has passed [`check_directories`].
pub(crate) fn format_path(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
