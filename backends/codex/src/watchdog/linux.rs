//! The watchdog's process and descriptor listings on Linux, read from `/proc` without allocating.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::fs::{Mode, OFlags, RawDir, open};
use rustix::process::{Pid, Signal, kill_process};

use super::process_tree::ProcessInfo;

/// A sandbox process has one of these in its command line.
const SANDBOX_PROGRAMS: [&str; 2] = ["codex-linux-sandbox", "bwrap"];
const BUFFER_BYTES: usize = 4096;

/// Closes every descriptor above standard error, and renames the process so that `pkill codex-dw` does not match it.
pub(super) fn detach_from_host() -> io::Result<()> {
    // SAFETY: `PR_SET_NAME` reads one NUL-terminated string.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"dw-watchdog".as_ptr()) };
    let directory = open_read_only(c"/proc/self/fd")?;
    for_each_numeric_entry(&directory, |descriptor| {
        if descriptor > libc::STDERR_FILENO && descriptor != directory.as_raw_fd() {
            // SAFETY: the owners of these descriptors are in the host's code, which never runs in this process again.
            unsafe { libc::close(descriptor) };
        }
    });
    Ok(())
}

/// Calls `visit` for each process, including zombies.
pub(super) fn for_each_process(mut visit: impl FnMut(ProcessInfo)) {
    for_each_pid(|pid| read_process_info(pid).into_iter().for_each(&mut visit));
}

/// Kills the sandboxes that have `marker` in their environment.
///
/// A sandbox that is signalled while it starts can hang for ever, in its own session and with no parent. Other
/// processes that inherited `marker` are left running, because a daemon may have other clients.
pub(super) fn kill_orphaned_sandboxes(marker: &str) {
    // A sandbox can start another one during the first scan.
    if kill_marked_sandboxes(marker) {
        kill_marked_sandboxes(marker);
    }
}

/// Returns whether any process was killed.
fn kill_marked_sandboxes(marker: &str) -> bool {
    let mut has_killed = false;
    for_each_pid(|pid| {
        let file_contains =
            |name, needles| open_process_file(pid, name).is_some_and(|file| contains_any(file, needles));
        if file_contains("cmdline", &SANDBOX_PROGRAMS) && file_contains("environ", &[marker]) {
            has_killed |= Pid::from_raw(pid).is_some_and(|pid| kill_process(pid, Signal::KILL).is_ok());
        }
    });
    has_killed
}

fn for_each_pid(visit: impl FnMut(i32)) {
    if let Ok(directory) = open_read_only(c"/proc") {
        for_each_numeric_entry(&directory, visit);
    }
}

fn for_each_numeric_entry(directory: &OwnedFd, mut visit: impl FnMut(i32)) {
    let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
    let mut entries = RawDir::new(directory, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Ok(Ok(number)) = entry.file_name().to_str().map(str::parse) {
            visit(number);
        }
    }
}

/// Parses `PID (NAME) STATE PPID PGID SID ...`, where `NAME` can contain any byte.
fn read_process_info(pid: i32) -> Option<ProcessInfo> {
    let mut buffer = [0; BUFFER_BYTES];
    let length = open_process_file(pid, "stat")?.read(&mut buffer).ok()?;
    let after_name = buffer[..length].rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
    let is_zombie = fields.next()? == "Z";
    let mut parse_id = || fields.next()?.parse().ok();
    Some(ProcessInfo { pid, parent_pid: parse_id()?, group_id: parse_id()?, session_id: parse_id()?, is_zombie })
}

/// Opens `/proc/PID/NAME`.
fn open_process_file(pid: i32, name: &str) -> Option<File> {
    let mut path = [0; 64];
    write!(&mut path[..], "/proc/{pid}/{name}").ok()?;
    open_read_only(CStr::from_bytes_until_nul(&path).ok()?).ok().map(File::from)
}

fn open_read_only(path: &CStr) -> rustix::io::Result<OwnedFd> {
    open(path, OFlags::RDONLY, Mode::empty())
}

/// Searches a stream of any length. Each needle must be non-empty and shorter than `BUFFER_BYTES`.
fn contains_any(mut stream: impl Read, needles: &[&str]) -> bool {
    let max_overlap = needles.iter().map(|needle| needle.len()).max().unwrap_or(0);
    let (mut buffer, mut overlap) = ([0; BUFFER_BYTES], 0);
    while let Ok(length @ 1..) = stream.read(&mut buffer[overlap..]) {
        let end = overlap + length;
        let contains = |needle: &&str| buffer[..end].windows(needle.len()).any(|window| window == needle.as_bytes());
        if needles.iter().any(contains) {
            return true;
        }
        overlap = end.min(max_overlap);
        buffer.copy_within(end - overlap..end, 0);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::{BUFFER_BYTES, contains_any};

    #[test]
    fn a_needle_is_found_across_a_buffer_boundary() {
        for offset in BUFFER_BYTES - 8..BUFFER_BYTES + 2 {
            let text = format!("{}marker{}", "\0".repeat(offset), "x".repeat(BUFFER_BYTES));
            assert!(contains_any(text.as_bytes(), &["absent", "marker"]), "offset {offset}");
            assert!(!contains_any(text.as_bytes(), &["markers"]), "offset {offset}");
        }
    }
}
