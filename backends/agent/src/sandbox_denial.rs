//! Recognises a denial by the sandbox in the output of a failed command. The sandbox itself reports none.

use crate::CommandOutput;

/// The kind of access that the sandbox denied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxDenial {
    /// A write to a path that is not writable.
    Write,
    /// The use of a socket, or the resolution of a host name.
    Network,
}

// All patterns are lowercase.
const WRITE_ERRORS: [&str; 6] = [
    "read-only file system",
    "readonlyfilesystem",
    "erofs:",
    "no usable temporary directory",
    "attempt to write a readonly database",
    // Node's recursive `mkdir` reports a denied parent directory as missing.
    "enoent: no such file or directory, mkdir ",
];

const NETWORK_ERRORS: [&str; 12] = [
    "temporary failure in name resolution",
    "getaddrinfo eai_again",
    "could not resolve host",
    "listen eperm",
    "connect eperm",
    "bind eperm",
    "socket: operation not permitted",
    "socketexception: operation not permitted",
    "immediate connect fail",
    "but --offline was specified",
    "you're using offline mode",
    "offline mode (via `--offline`)",
];

/// On Linux these mean that a name server has answered, so they are no denial.
const MACOS_NETWORK_ERRORS: [&str; 2] = ["getaddrinfo enotfound", "nodename nor servname provided"];

const EPERM_MESSAGE: &str = "operation not permitted";
const SOCKET_WORDS: [&str; 7] = ["socket", "bind", "binding", "listen", "connect", "connection", "tcp"];
/// A line with one of these words quotes a test's expectation.
const ASSERTION_WORDS: [&str; 5] = ["assert", "assertion", "assertionerror", "expect", "expected"];

impl CommandOutput {
    /// Returns the denial that the output of a failed command shows, or `None` for an ordinary failure.
    ///
    /// `Network` has priority, because tools also log failed cache writes that they tolerate. It is meaningful only
    /// for a command that ran offline.
    pub fn find_sandbox_denial(&self) -> Option<SandboxDenial> {
        if self.exit_code == 0 || self.is_unstarted {
            return None;
        }
        classify_output(&format!("{}\n{}", self.stdout, self.stderr), cfg!(target_os = "macos"))
    }
}

/// Linux denies a write with `EROFS` and a socket with `EPERM`. macOS denies both with `EPERM`.
fn classify_output(output: &str, is_macos: bool) -> Option<SandboxDenial> {
    let output = output.to_lowercase();
    let mentions_socket = output.contains("socket");
    let mut denial = None;
    for line in output.lines().map(str::trim).filter(|line| !is_warning(line)) {
        let contains_any = |patterns: &[&str]| patterns.iter().any(|pattern| line.contains(pattern));
        let has_word = |words: &[&str]| line.split([' ', ':', '(', ')', '`']).any(|word| words.contains(&word));
        // Python appends the path to the error of a file operation, and Rust's `Debug` output names no operation.
        let is_socket_error = line.contains(EPERM_MESSAGE)
            && (has_word(&SOCKET_WORDS)
                || (mentions_socket && line.ends_with("[errno 1] operation not permitted"))
                || (!is_macos && line.contains("os { code: 1, kind: permissiondenied")));
        let is_network_error =
            is_socket_error || contains_any(&NETWORK_ERRORS) || (is_macos && contains_any(&MACOS_NETWORK_ERRORS));
        if is_network_error && !has_word(&ASSERTION_WORDS) {
            return Some(SandboxDenial::Network);
        }
        if contains_any(&WRITE_ERRORS) || (is_macos && line.contains(EPERM_MESSAGE)) {
            denial = Some(SandboxDenial::Write);
        }
    }
    denial
}

/// Whether `line` reports an error that the tool tolerated. pip names the cause of its failure only when it retries.
fn is_warning(line: &str) -> bool {
    let has_prefix = ["warn", "[warn", "npm warn"].iter().any(|prefix| line.starts_with(prefix));
    (has_prefix && !line.contains("retrying")) || line.contains(": pytestcachewarning: ")
}

#[cfg(test)]
mod tests {
    use super::SandboxDenial::{Network, Write};
    use super::classify_output;

    #[test]
    fn linux_output_is_classified() {
        for (output, expected) in [
            ("error: Read-only file system (os error 30) at path \"/p/targetYkx4Gp\"", Some(Write)),
            ("Error: EROFS: read-only file system, mkdir '/p/node_modules/.vite-temp'", Some(Write)),
            ("Error: ENOENT: no such file or directory, mkdir '/p/node_modules/.vite'", Some(Write)),
            ("E pytest.PytestCacheWarning: could not create cache path /p: Read-only file system", Some(Write)),
            ("Error: listen EPERM: operation not permitted 127.0.0.1", Some(Network)),
            ("socket.py:233: in __init__\nE   PermissionError: [Errno 1] Operation not permitted", Some(Network)),
            ("value: Os { code: 1, kind: PermissionDenied, message: \"Operation not permitted\" }", Some(Network)),
            ("Read-only file system\nreason: getaddrinfo EAI_AGAIN registry.npmjs.org", Some(Network)),
            ("a.py:4: PytestCacheWarning: could not create cache path /p: Read-only file system\n1 failed", None),
            ("AssertionError: expected 'ok' to be 'getaddrinfo EAI_AGAIN'", None),
            ("warning: could not resolve host for the update check\n1 failed", None),
            ("Error: connect ECONNREFUSED 127.0.0.1:5432", None),
            ("Error: ENOENT: no such file or directory, open 'socket.txt'", None),
            ("chown: changing ownership of 'socket.c': Operation not permitted", None),
            ("", None),
        ] {
            assert_eq!(classify_output(output, false), expected, "{output}");
        }
    }

    #[test]
    fn macos_output_is_classified() {
        for (output, expected) in [
            ("touch: file: Operation not permitted", Write),
            ("Error: EPERM: operation not permitted, mkdir '/p/socket/.vite-temp'", Write),
            ("test_socket.py\nPermissionError: [Errno 1] Operation not permitted: 'out.txt'", Write),
            ("error: Operation not permitted (os error 1) at path \"/p/target\"", Write),
            ("Error: listen EPERM: operation not permitted 127.0.0.1", Network),
            ("socket.gaierror: [Errno 8] nodename nor servname provided, or not known", Network),
        ] {
            assert_eq!(classify_output(output, true), Some(expected), "{output}");
        }
    }
}
