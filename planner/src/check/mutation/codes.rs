//! Diagnostic codes for writers. `codex-dw explain` prints each doc comment verbatim.

dw_ir::declare_codes! {
    /// A verifier's `outputSchema` has no boolean `accepted`.
    ///
    /// A change is integrated only when its verifier answers with `accepted: true` at the top level. Declare
    /// `accepted: { type: boolean }`, and a string `reason`, which is shown on a rejection and sent to a repair.
    NO_VERDICT = "no-verdict";

    /// A glob in `ownership` or `reads` is not valid, or could leave the repository.
    ///
    /// A glob matches whole paths from the repository's root, and may use `*`, `?`, `**`, `[a-z]` and `{a,b}`. It cannot
    /// be absolute, have a `..` segment or start with `!`. Extglobs such as `@(a|b)` and ranges such as `{1..3}` are not
    /// supported. The value of a placeholder is plain text, and must be a relative path.
    BAD_GLOB = "bad-glob";

    /// A glob in `ownership` or `reads` probably does not match what was meant.
    ///
    /// A glob matches files, so `src` and `src/` match nothing inside that directory: write `src/**`. Brackets pick one
    /// character, so `app/[id]/**` matches `app/i/` and `app/d/`: write `app/[[]id]/**` for a name with brackets.
    MISLEADING_GLOB = "misleading-glob";

    /// A writer owns paths that Codex's sandbox keeps read-only.
    ///
    /// No agent or command can write to `.agents`, `.aws`, `.codex` or `.git` at the repository's root. If `ownership` matches
    /// nothing else, the writer is refused before any call. Write the files to another directory, and move them after
    /// the run. `**` is valid, because it also matches other paths.
    PROTECTED_PATH = "protected-path";

    /// Writers that do not see each other's work may change the same file.
    ///
    /// The branches of a parallel phase and the items of a pipeline all start from the same files. If two of them
    /// change one path, the second fails after it has been paid for. Give each its own paths, as
    /// `packages/{{item.name}}/**` does, or put them in separate phases.
    OVERLAPPING_OWNERSHIP = "overlapping-ownership";

    /// Writers in two branches of one parallel phase have the same `workspaceKey`.
    ///
    /// The key names a branch and a worktree, which only one writer can use at a time. Give each writer its own key, or
    /// leave the key out.
    SHARED_WORKSPACE = "shared-workspace";
}
