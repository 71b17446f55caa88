//! Diagnostic codes for syntax errors and grammar violations. `codex-dw explain` prints each code's doc comment.

dw_ir::declare_codes! {
    /// The file is not well-formed YAML or JSON, or holds something that JSON cannot express.
    ///
    /// A workflow is one YAML 1.2 document, or strict JSON with no comments or trailing commas. In YAML, text that
    /// starts with `{{` or holds `: ` must be quoted, or written as a block after `|`.
    SYNTAX = "syntax";

    /// The document is nested more than 100 levels deep, or its aliases expand to more than 2,000,000 values.
    ///
    /// Every 16 bytes of aliased text count as one more value. Use `$ref` to share parts of a schema.
    TOO_COMPLEX = "too-complex";

    /// A mapping has the same key twice.
    ///
    /// YAML forbids this. JSON keeps the last value and drops the first, so there it is a warning.
    REPEATED_KEY = "repeated-key";

    /// An object has a field that the language does not know in that place.
    ///
    /// It is usually misspelt, or indented one level too far or not far enough. `codex-dw schema` prints a schema
    /// that lets an editor complete field names.
    UNKNOWN_FIELD = "unknown-field";

    /// A required field is absent.
    ///
    /// An agent needs `id`, `prompt` and `outputSchema`. With `mode: mutating` it also needs `ownership`, the paths
    /// that it may change, and `verification`, the check that its change must pass. A command needs `ownership` if,
    /// and only if, it has `mode: mutating`.
    MISSING_FIELD = "missing-field";

    /// A field's value has the wrong type, is out of range, or is not one of the choices.
    ///
    /// In YAML 1.2 only `true` and `false` are booleans, and an unquoted `1.0` is a number.
    BAD_VALUE = "bad-value";

    /// An id is not well formed.
    ///
    /// An id starts with a letter, goes on with letters, digits, `.`, `_` or `-`, and has at most 128 characters.
    /// A selector cannot reach a phase or branch whose id holds a dot.
    BAD_ID = "bad-id";

    /// A duration has no unit, is zero, or is longer than 30 days.
    ///
    /// Write whole numbers with the units `ms`, `s`, `m`, `h` or `d`, such as `90s` or `1h 30m`.
    BAD_DURATION = "bad-duration";

    /// A command is not a list that holds a program and then its arguments.
    ///
    /// No shell reads a command, so spaces do not split it, and `&&`, `|` and `>` mean nothing. If you need a shell,
    /// name one and pass values as arguments: `[sh, -c, 'make "$1" | tail', sh, "{{item}}"]`.
    BAD_COMMAND = "bad-command";

    /// A workflow file asks for the `fleet` profile.
    ///
    /// A file can ask for at most `large`: 16 calls at once and 100 in all. Only the person who starts the run can
    /// allow more, with `--profile fleet`.
    FLEET_IN_FILE = "fleet-in-file";

    /// A field is allowed here but has no effect.
    ///
    /// `ownership`, `verification` and `workspaceKey` apply only with `mode: mutating`, and `reads` only without it. A
    /// pipeline stage takes its input from the item or the stage before it, and its workspace from the item.
    /// `runtime.setup` runs only in the worktree of a writer or a command. A field that is indented into the schema
    /// above it is not read.
    IGNORED_FIELD = "ignored-field";
}
