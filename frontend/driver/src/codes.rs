//! The diagnostic codes of errors that occur before a frontend runs.

dw_ir::declare_codes! {
    /// A workflow could not be found, or could not be read as text.
    ///
    /// A name such as `team/review` is looked up in `.codex/dynamic-workflows/` under the working directory, then in
    /// `$CODEX_HOME/dynamic-workflows/workflows/`. A file holds at most 16 MiB of UTF-8, or of UTF-16 with a byte
    /// order mark.
    UNREADABLE = "unreadable";
}
