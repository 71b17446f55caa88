//! Timestamps and run ids. Both sort by time as plain strings.

use std::time::SystemTime;

/// The current time in RFC 3339, in UTC, with milliseconds.
pub(crate) fn format_current_time() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

/// The current time, followed by 8 random hexadecimal digits.
pub(crate) fn generate_run_id() -> String {
    let random = uuid::Uuid::new_v4().as_fields().0;
    format!("{}-{random:08x}", format_current_time().replace([':', '.'], "-"))
}
