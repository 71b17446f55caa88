//! Diagnostic codes for selectors and templates, shared by all frontends.
//!
//! `codex-dw explain` prints each doc comment verbatim.

crate::declare_codes! {
    /// A selector is not well formed.
    ///
    /// A selector is names and array positions joined by dots, such as `outputs.scan.files.0`. A name starts with a
    /// letter or `_` and goes on with letters, digits, `_` or `-`. There are no brackets, calls or operators.
    BAD_SELECTOR = "bad-selector";

    /// A `{{` has no matching `}}`, a `}}` has no `{{`, or the text between them is not a placeholder.
    ///
    /// A placeholder is `{{selector}}`, optionally followed by `| default: JSON` and `| text`. To put the braces
    /// themselves in a prompt, write `{{"{{"}}` or `{{"}}"}}`.
    BAD_PLACEHOLDER = "bad-placeholder";
}
