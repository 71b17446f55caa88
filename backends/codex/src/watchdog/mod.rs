//! A helper process that terminates one Codex process tree, even after the host process receives SIGKILL.
//!
//! The watchdog blocks on a pipe whose write end only the host holds. End of file, which the kernel delivers however
//! the host exits, makes the watchdog terminate the tree. One byte on the pipe disarms the watchdog.
//!
//! # Fork without exec
//!
//! This crate is a library, so the host can be any program. Re-executing the host would need either a hook in the
//! host's `main`, which runs that `main` if the host omits the hook, or a static constructor, which is absent if the
//! host loads this crate dynamically and fails on macOS once the executable is deleted. A fork needs neither.
//!
//! A fork has two drawbacks. Its cost grows with the host's resident memory, by about 7 ms for each 100 MB. On macOS
//! the watchdog also keeps the host's process name, so `killall -KILL` with that name kills the watchdog too.
//!
//! # Invariants
//!
//! The host may have other threads, so the code that runs after the fork must be async-signal-safe: it makes system
//! calls only, and never allocates, locks or panics. That excludes the process listing libraries, which allocate.
//! Buffers are on the stack or are allocated before the fork.

#![expect(unsafe_code, reason = "the standard library cannot fork without exec or list processes")]

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;
mod process_tree;

use std::mem::MaybeUninit;
use std::process::Stdio;
use std::{io, ptr};

use rustix::io::{read, retry_on_intr};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use process_tree::ProcessTree;

/// The host's handle to a watchdog process. Dropping the handle triggers the watchdog without waiting for it.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    /// Starts a watchdog for `root_pid`, which must be a session leader.
    ///
    /// `marker` is a unique string in the environment of that process. It identifies the sandboxes that it started.
    pub fn spawn(root_pid: u32, marker: String) -> io::Result<Self> {
        let mut tree = ProcessTree::new(root_pid.cast_signed());
        let run_watchdog = move || {
            block_all_signals();
            // This also closes the pipe on which `spawn` waits for the exec, so `spawn` returns successfully.
            platform::detach_from_host()?;
            if !wait_for_disarm() {
                tree.terminate();
            }
            platform::kill_orphaned_sandboxes(&marker);
            // SAFETY: `_exit` is async-signal-safe, and runs none of the host's exit handlers.
            unsafe { libc::_exit(0) }
        };
        // `run_watchdog` never returns `Ok`, so the program is never executed.
        let mut command = Command::new("/dev/null");
        command.current_dir("/").process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: `run_watchdog` is async-signal-safe, as the invariants of this module require.
        unsafe { command.pre_exec(run_watchdog) };
        command.spawn().map(Self)
    }

    /// Tells the watchdog that Codex exited cleanly. The watchdog then kills only orphaned sandboxes.
    pub async fn disarm(&mut self) {
        if let Some(pipe) = &mut self.0.stdin {
            let _ = pipe.write_all(b"\n").await;
        }
    }

    /// Closes the pipe and waits for the watchdog to exit. Cancel-safe.
    pub async fn trigger(&mut self) {
        let _ = self.0.wait().await;
    }
}

/// Keeps the host's signal handlers from running in the watchdog, and lets it outlive a SIGTERM meant for the host.
fn block_all_signals() {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises `signals` before `sigprocmask` reads it. Both are async-signal-safe.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, signals.as_ptr(), ptr::null_mut());
    }
}

/// Blocks on standard input. Returns true for a byte and false for end of file.
fn wait_for_disarm() -> bool {
    retry_on_intr(|| read(rustix::stdio::stdin(), &mut [0_u8; 1])) == Ok(1)
}
