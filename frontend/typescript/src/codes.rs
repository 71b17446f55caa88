//! The diagnostic codes that are specific to coordinators.

dw_ir::declare_codes! {
    /// A coordinator, or a file that it imports, is not valid TypeScript or JavaScript.
    ///
    /// Types are erased, not checked, so this is always about syntax. JSX, decorators and `accessor` fields are not
    /// supported.
    SCRIPT_SYNTAX = "script-syntax";

    /// A coordinator's source is too large, or nests too deeply.
    ///
    /// A file may hold 2 MiB and nest 1,000 levels, and a coordinator may have 1,000 files and 16 MiB in all. Pass
    /// large data as arguments, or let an agent read it from the repository.
    SCRIPT_TOO_LARGE = "script-too-large";

    /// A coordinator imports something that it cannot have.
    ///
    /// It may import files in its own directory tree, by a path that starts with `./` or `../` and ends in `.ts`,
    /// `.mts`, `.cts`, `.js`, `.mjs` or `.cjs`, and the built-in modules that only compute. Packages, URLs and
    /// `import()` are refused, so that a run can be resumed from its snapshot alone. Imports of types are erased, and
    /// may come from anywhere.
    BAD_IMPORT = "bad-import";

    /// A module does not export a name that is needed.
    ///
    /// A coordinator exports `meta`, an object, and `run(context, args)`, a function. A default export is not used.
    MISSING_EXPORT = "missing-export";

    /// Two `export *` bring different things of one name, and that name is needed.
    ///
    /// JavaScript then passes on neither, so the coordinator could not be loaded. Name the one that you mean in the module
    /// that has the `export *`, as in `export { review } from "./strict.ts"`.
    AMBIGUOUS_EXPORT = "ambiguous-export";

    /// A coordinator's `run` returns nothing.
    ///
    /// What it returns is the run's result, which must be JSON. If the work itself is the result, end with `return null`.
    MISSING_RESULT = "missing-result";

    /// A coordinator's `meta` is not what it must be.
    ///
    /// `name` and `description` are text that is not blank, and `argsSchema` is a JSON Schema (`{}` accepts anything).
    /// `profile`, `maxTokens` and `setup` are optional, and mean what they do under `runtime` in YAML.
    BAD_META = "bad-meta";

    /// A method of the context does not exist, or is given something that it cannot take.
    ///
    /// `codex-dw types` prints every method with its parameters. An id starts with a letter or a digit, goes on with
    /// letters, digits and `._:/-`, and has at most 128 characters.
    BAD_CONTEXT_CALL = "bad-context-call";

    /// A coordinator uses one id twice for the same kind of operation.
    ///
    /// Resuming matches calls by id, so an id may be used once in the whole run, not once in each phase. Agents and
    /// commands share their ids. In a pipeline or a loop, put the index or the round in the id, as in
    /// `review-${index}`. It is an error if every run would repeat the id, and otherwise a warning.
    REPEATED_SCRIPT_ID = "repeated-script-id";

    /// The time or a random number may reach a call's id, prompt or input.
    ///
    /// Resuming runs the coordinator again and reuses a call only if it is unchanged. This one would differ each time,
    /// and be paid for again. Pass the value as an argument instead.
    UNSTABLE_CALL = "unstable-call";

    /// A coordinator uses a global that its engine does not have.
    ///
    /// A coordinator has no network, and only the common part of each built-in module. Leave that work to an agent or a command.
    UNAVAILABLE_GLOBAL = "unavailable-global";
}
