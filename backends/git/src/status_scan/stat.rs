//! Reads file metadata in the format of an index entry, and compares it with nanosecond precision.

use std::io;
use std::os::fd::AsFd;

use gix::index::entry::Stat;
use gix::index::entry::stat::Time;
use rustix::fs::{AtFlags, CWD, statat};
use rustix::path::Arg;

/// Does not follow a symbolic link at `path`.
pub(crate) fn read_stat(path: impl Arg) -> io::Result<Stat> {
    read_stat_at(CWD, path)
}

/// Truncates each field to 32 bits, as the index format does.
pub(super) fn read_stat_at(directory: impl AsFd, name: impl Arg) -> io::Result<Stat> {
    let stat = statat(directory, name, AtFlags::SYMLINK_NOFOLLOW)?;
    Ok(Stat {
        mtime: Time { secs: stat.st_mtime as u32, nsecs: stat.st_mtime_nsec as u32 },
        ctime: Time { secs: stat.st_ctime as u32, nsecs: stat.st_ctime_nsec as u32 },
        dev: stat.st_dev as u32,
        ino: stat.st_ino as u32,
        uid: stat.st_uid,
        gid: stat.st_gid,
        size: stat.st_size as u32,
    })
}

pub(crate) fn is_same_stat(recorded: &Stat, current: &Stat) -> bool {
    (recorded.mtime, recorded.ctime, recorded.size, recorded.ino)
        == (current.mtime, current.ctime, current.size, current.ino)
}

/// Ignores the nanoseconds if `recorded` has none, as when Git was built without support for them.
pub(crate) fn has_same_size_and_mtime(recorded: &Stat, current: &Stat) -> bool {
    (recorded.size, recorded.mtime.secs) == (current.size, current.mtime.secs)
        && [0, current.mtime.nsecs].contains(&recorded.mtime.nsecs)
}

/// A file that changed at or after `threshold` could change again within one clock tick and keep the same timestamps.
pub(super) fn is_racy(stat: &Stat, threshold: Time) -> bool {
    stat.mtime.max(stat.ctime) >= threshold
}
