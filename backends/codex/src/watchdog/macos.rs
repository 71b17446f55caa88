//! The watchdog's process and descriptor listings on macOS, read through `libproc`'s system call wrappers.

use std::{io, mem};

use super::process_tree::ProcessInfo;

/// The capacity of the pid buffer, which takes 128 KiB of stack.
const MAX_PID_COUNT: usize = 1 << 15;
/// The `arg` of `proc_pidinfo` that makes it find zombies too.
const INCLUDE_ZOMBIES: u64 = 1;

/// Closes every descriptor above standard error.
pub(super) fn detach_from_host() -> io::Result<()> {
    loop {
        // SAFETY: `proc_fdinfo` consists of integers.
        let mut entries: [libc::proc_fdinfo; 256] = unsafe { mem::zeroed() };
        let (buffer, capacity) = (entries.as_mut_ptr().cast(), size_of_val(&entries) as i32);
        // SAFETY: `buffer` is writable for `capacity` bytes.
        let byte_count = unsafe { libc::proc_pidinfo(libc::getpid(), libc::PROC_PIDLISTFDS, 0, buffer, capacity) };
        if byte_count <= 0 {
            return Err(io::Error::last_os_error());
        }
        let mut has_closed = false;
        for entry in entries.iter().take(byte_count as usize / size_of::<libc::proc_fdinfo>()) {
            // SAFETY: the owners of these descriptors are in the host's code, which never runs in this process again.
            has_closed |= entry.proc_fd > libc::STDERR_FILENO && unsafe { libc::close(entry.proc_fd) } == 0;
        }
        if !has_closed {
            return Ok(());
        }
    }
}

/// Calls `visit` for each process, including zombies.
pub(super) fn for_each_process(visit: impl FnMut(ProcessInfo)) {
    let mut pids = [0_i32; MAX_PID_COUNT];
    let (buffer, capacity) = (pids.as_mut_ptr().cast(), size_of_val(&pids) as i32);
    // SAFETY: `buffer` is writable for `capacity` bytes.
    let pid_count = unsafe { libc::proc_listallpids(buffer, capacity) };
    let pids = pids.iter().take(pid_count.max(0) as usize).copied();
    // `getsid` takes pid 0, the kernel, to mean the caller.
    pids.filter(|&pid| pid > 0).filter_map(read_process_info).for_each(visit);
}

/// Does nothing: Seatbelt sandboxes a command in place, with no helper process that could be orphaned.
pub(super) fn kill_orphaned_sandboxes(_marker: &str) {}

fn read_process_info(pid: i32) -> Option<ProcessInfo> {
    // SAFETY: `proc_bsdshortinfo` consists of integers.
    let mut info: libc::proc_bsdshortinfo = unsafe { mem::zeroed() };
    let (buffer, capacity) = ((&raw mut info).cast(), size_of::<libc::proc_bsdshortinfo>() as i32);
    // SAFETY: `buffer` is writable for `capacity` bytes.
    let byte_count =
        unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDT_SHORTBSDINFO, INCLUDE_ZOMBIES, buffer, capacity) };
    (byte_count == capacity).then(|| ProcessInfo {
        pid,
        parent_pid: info.pbsi_ppid.cast_signed(),
        group_id: info.pbsi_pgid.cast_signed(),
        // SAFETY: `getsid` takes no pointer. It returns -1 on failure, which matches no session.
        session_id: unsafe { libc::getsid(pid) },
        is_zombie: info.pbsi_status == libc::SZOMB,
    })
}
