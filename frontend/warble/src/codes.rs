//! Diagnostic codes for Warble IR and its bindings. `codex-dw explain` prints each code's doc comment.

dw_ir::declare_codes! {
    /// The file is Warble IR of a version that cannot be read.
    ///
    /// `warble_ir_version` must be the string `"0.8"` or `"0.9"`, which Warble 0.14 to 0.19 emit. Compile the profile
    /// again with one of those.
    VERSION = "warble-version";

    /// The component cannot be started from outside.
    ///
    /// `--component` must name exactly one component of the profile, and that one must have `entrypoint: true`. Other
    /// components run only when a step calls them.
    ENTRY = "warble-entry";

    /// The component needs something that Codex on this transport cannot give it.
    ///
    /// Only an `analytical` `skill` with a `one_shot` trigger and no outcome runs here, with no slots or assets. The
    /// `turn` transport needs a `pinned` context, `orchestrate` a `runtime_selected` one, and `exec` renders nothing.
    TARGET = "warble-target";

    /// A capability or guardrail is unknown, repeated, missing or not in the form that can be enforced.
    ///
    /// A capability is either native to the dispatcher or realised by the tools of the MCP server. One that reaches the
    /// server needs the guardrail that bounds it, such as `read_only_execution` for `semantic_introspection`.
    CAPABILITY = "warble-capability";

    /// A component's steps do not form a chain that can be run.
    ///
    /// Each step has its own name, produces an artifact and consumes only artifacts of earlier steps. A conditional step
    /// is a repair: it has `when: {guard: "on_failure", target}`, follows every unconditional step, and is the only
    /// repair of its target.
    STEP = "warble-step";

    /// The tools, models or limits given for a component do not fit it.
    ///
    /// They come from flags such as `--step-tool`, or from the `--component-bindings` file. A grant must name a step of
    /// the component, and a step that must use a tool must be granted one. So must a component that borrows actions.
    BINDING = "warble-binding";

    /// Components cannot call one another as written.
    ///
    /// Calls need `--component-bindings`. Every component that the entry can reach must exist, be bound and be
    /// read-only, and none may reach itself.
    COMPOSITION = "warble-composition";

    /// A component's context does not meet its preconditions, or was not given.
    ///
    /// The context is a prepared-context document (`context_version: 2`), from `--context FILE` or from the component's
    /// entry in the bindings file. What the compiler recorded in `precondition_result` is not trusted, because the
    /// context may have changed since.
    PRECONDITION = "warble-precondition";

    /// A component declares something that will have no effect here.
    ///
    /// A render field of an unknown type accepts no value, so a block that needs it is never valid.
    UNREALISED = "warble-unrealised";
}
