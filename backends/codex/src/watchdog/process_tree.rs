//! Terminates the process groups of one process tree. Only [`ProcessTree::new`] allocates.

use std::time::Duration;
use std::{iter, thread};

use super::platform::for_each_process;

/// Processes beyond this count are not listed. The capacity is reserved, and only the used pages become resident.
const MAX_PROCESS_COUNT: usize = 1 << 17;
/// The delays between SIGTERM, each liveness check, and SIGKILL. They add up to 500 ms.
const POLL_INTERVALS_MS: [u64; 9] = [5, 10, 10, 15, 20, 40, 100, 100, 200];
/// Makes `killpg` test that a group exists without signalling it.
const NULL_SIGNAL: i32 = 0;

/// One row of the kernel's process table.
#[derive(Clone, Copy)]
pub(super) struct ProcessInfo {
    pub pid: i32,
    pub parent_pid: i32,
    pub group_id: i32,
    pub session_id: i32,
    pub is_zombie: bool,
}

/// A session leader, the members of its session, and all their descendants.
pub(super) struct ProcessTree {
    root_pid: i32,
    /// Every process on the machine, sorted by pid.
    processes: Vec<ProcessInfo>,
    /// The process groups of the tree that still exist.
    group_ids: Vec<i32>,
}

impl ProcessTree {
    pub fn new(root_pid: i32) -> Self {
        let (processes, group_ids) = (Vec::with_capacity(MAX_PROCESS_COUNT), Vec::with_capacity(MAX_PROCESS_COUNT + 1));
        Self { root_pid, processes, group_ids }
    }

    /// Sends SIGTERM to every group of the tree, then SIGKILL to the groups that still exist after 500 ms.
    pub fn terminate(&mut self) {
        self.collect_groups();
        self.signal_groups(libc::SIGTERM);
        for interval_ms in POLL_INTERVALS_MS {
            thread::sleep(Duration::from_millis(interval_ms));
            self.signal_groups(NULL_SIGNAL);
            if self.group_ids.is_empty() || self.has_only_zombie_children() {
                break;
            }
        }
        self.signal_groups(libc::SIGKILL);
    }

    /// Codex gives each shell command and MCP server its own process group. An orphaned one stays in Codex's session.
    fn collect_groups(&mut self) {
        for_each_process(|process| {
            if self.processes.len() < MAX_PROCESS_COUNT {
                self.processes.push(process);
            }
        });
        self.processes.sort_unstable_by_key(|process| process.pid);
        self.group_ids.push(self.root_pid);
        for process in &self.processes {
            if process.group_id > 1 && !self.group_ids.contains(&process.group_id) && self.contains(process) {
                self.group_ids.push(process.group_id);
            }
        }
    }

    fn contains(&self, process: &ProcessInfo) -> bool {
        let find_parent = |child: &&ProcessInfo| {
            self.processes.get(self.processes.binary_search_by_key(&child.parent_pid, |process| process.pid).ok()?)
        };
        // The listing is not atomic, so a reused pid can form a cycle.
        let mut ancestors = iter::successors(Some(process), find_parent).take(self.processes.len());
        ancestors.any(|ancestor| ancestor.pid == self.root_pid || ancestor.session_id == self.root_pid)
    }

    /// Removes from `group_ids` each group that no longer exists.
    fn signal_groups(&mut self, signal: i32) {
        // SAFETY: `killpg` takes no pointer and is async-signal-safe.
        self.group_ids.retain(|&group_id| unsafe { libc::killpg(group_id, signal) } == 0);
    }

    /// Whether the groups other than the root's have at least one member, and every member is a zombie.
    ///
    /// Codex does not reap its MCP servers, and waits 2 s for their groups to exit, after saving its state.
    fn has_only_zombie_children(&self) -> bool {
        if self.group_ids == [self.root_pid] {
            return false;
        }
        let (mut has_zombie, mut has_live_process) = (false, false);
        for_each_process(|process| {
            if process.group_id != self.root_pid && self.group_ids.contains(&process.group_id) {
                has_zombie |= process.is_zombie;
                has_live_process |= !process.is_zombie;
            }
        });
        has_zombie && !has_live_process
    }
}
