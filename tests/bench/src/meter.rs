//! Runs one command and measures it together with its descendants.
//!
//! The meter is a separate process so that it can be the subreaper of orphans, and so that the command's peak memory
//! does not include memory inherited from the benchmark.

use std::collections::HashMap;
use std::fs;
use std::mem::MaybeUninit;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, WaitId, WaitIdOptions, WaitOptions};
use serde::{Deserialize, Serialize};

/// Reading the proportional set size of one process takes milliseconds, which limits the sampling rate.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(200);
const MB: f64 = 1e6;

#[derive(clap::Args)]
pub struct Args {
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

/// Times are in seconds and sizes in megabytes. The `own_` fields exclude descendants.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Measurements {
    pub wall: f64,
    pub cpu: f64,
    pub memory: f64,
    pub written: f64,
    pub own_cpu: f64,
    /// 0 if the command exited before the first sample.
    pub own_memory: f64,
    pub own_written: f64,
}

/// Prints the [`Measurements`] as JSON, and returns whether the command succeeded.
pub fn run(args: &Args) -> bool {
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid())).expect("cannot become a subreaper");
    let start = Instant::now();
    let mut child = Command::new(&args.command[0]).args(&args.command[1..]).stdout(Stdio::null()).spawn().unwrap();
    let (root, (running, ended)) = (child.id(), mpsc::channel::<()>());
    let sampler = thread::spawn(move || {
        let mut peaks = Peaks::default();
        while ended.recv_timeout(SAMPLE_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            peaks.sample(root);
        }
        peaks
    });
    // `NOWAIT` leaves a zombie, whose `/proc` entry still has its CPU time without that of its children.
    process::waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
    let (wall, own_cpu) = (start.elapsed().as_secs_f64(), read_own_cpu_seconds(root).unwrap_or_default());
    let succeeded = child.wait().unwrap().success();
    drop(running);
    while process::wait(WaitOptions::empty()).is_ok() {}

    let (peaks, usage) = (sampler.join().unwrap(), read_children_usage());
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let largest_process = usage.ru_maxrss as f64 * if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let measurements = Measurements {
        wall,
        cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        memory: peaks.tree.max(largest_process) / MB,
        written: usage.ru_oublock as f64 * 512.0 / MB,
        own_cpu,
        own_memory: peaks.own / MB,
        own_written: peaks.written_by_thread.values().sum::<f64>() / MB,
    };
    println!("{}", serde_json::json!(measurements));
    succeeded
}

#[expect(unsafe_code, reason = "no safe wrapper reads resource usage")]
fn read_children_usage() -> libc::rusage {
    let mut usage = MaybeUninit::zeroed();
    // SAFETY: the call only fills in `usage`, for which all zeroes are valid too.
    unsafe {
        libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr());
        usage.assume_init()
    }
}

/// User plus system time. `/proc/PID/stat` reports both in ticks of 10 ms.
fn read_own_cpu_seconds(pid: u32) -> Option<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let times = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    times.map(|ticks| Some(ticks.parse::<f64>().ok()? / 100.0)).sum()
}

/// In bytes, from Linux's `/proc`.
#[derive(Default)]
struct Peaks {
    tree: f64,
    own: f64,
    /// Counted by thread, because the counter of a process includes its reaped children.
    written_by_thread: HashMap<String, f64>,
}

impl Peaks {
    fn sample(&mut self, root: u32) {
        let process_ids = list_descendants(&std::process::id().to_string());
        let tree: f64 =
            process_ids.iter().filter_map(|pid| read_proc_field(&format!("/proc/{pid}/smaps_rollup"), "Pss:")).sum();
        self.tree = self.tree.max(tree * 1024.0);
        self.own = self.own.max(read_proc_field(&format!("/proc/{root}/status"), "VmHWM:").unwrap_or(0.0) * 1024.0);
        for thread in list_threads(&root.to_string()) {
            self.written_by_thread
                .extend(read_proc_field(&format!("{thread}/io"), "write_bytes:").map(|bytes| (thread, bytes)));
        }
    }
}

/// Skips a child that has not called `exec` yet. It may share its parent's memory, which would be counted twice.
fn list_descendants(pid: &str) -> Vec<String> {
    let children: String =
        list_threads(pid).filter_map(|thread| fs::read_to_string(thread + "/children").ok()).collect();
    let arguments = |pid: &str| fs::read(format!("/proc/{pid}/cmdline")).ok();
    let is_distinct = |child: &String| arguments(child) != arguments(pid);
    let with_descendants =
        |child: &str| list_descendants(child).into_iter().chain(Some(child.to_owned()).filter(is_distinct));
    children.split_whitespace().flat_map(with_descendants).collect()
}

fn list_threads(pid: &str) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path().to_string_lossy().into_owned())
}

fn read_proc_field(file: &str, name: &str) -> Option<f64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
