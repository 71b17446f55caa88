//! Diagnostic codes for the text of prompts and commands. `codex-dw explain` prints each code's doc comment.

dw_ir::declare_codes! {
    /// Text looks like a placeholder from another language, such as `${args.path}`, and is sent as it stands.
    ///
    /// Placeholders are written `{{args.path}}`, and are filled in only in prompts, approval messages, globs, commands
    /// and `stdin`. `input`, a list of `items`, `model` and `workspaceKey` are data.
    FOREIGN_PLACEHOLDER = "foreign-placeholder";

    /// A `#` in unquoted YAML text starts a comment, so the rest of the line is dropped.
    ///
    /// `prompt: Fix issue #12` sends only "Fix issue". Quote the text, or write it as a block after `|`.
    CUT_BY_COMMENT = "cut-by-comment";
}
