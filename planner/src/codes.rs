//! Diagnostic codes of the checker. `codex-dw explain` prints each doc comment verbatim.

dw_ir::declare_codes! {
    /// A selector starts with a name that is not a root.
    ///
    /// The roots are `args` and `outputs` everywhere, `item`, `index` and `input` in a pipeline's stages, and
    /// `iteration` and `input` in a loop. An earlier phase is `outputs.PHASE`, and an argument is `args.NAME`.
    UNKNOWN_ROOT = "unknown-root";

    /// A selector starts at a root that has no value in this place.
    ///
    /// `item` and `index` exist only in a pipeline's stages, `iteration` only in a loop, and `input` only in those two.
    /// An agent's own `input` field is given to the model after the prompt, and is not a root.
    OUT_OF_SCOPE = "out-of-scope";

    /// A selector or `after` names a phase that the workflow does not have.
    ///
    /// Outputs are stored under the id of the phase, not of its agent. A phase whose id holds a dot cannot be selected.
    UNKNOWN_PHASE = "unknown-phase";

    /// A phase reads, or waits for, one that cannot have finished.
    ///
    /// A phase can read only the phases written above it, under either schedule. The agents of a parallel phase cannot
    /// read one another, and a stage reads the one before it as `input`. Under `schedule: dataflow`, `after` may name a
    /// later phase.
    PHASE_ORDER = "phase-order";

    /// Phases wait for one another in a circle, so none of them can start.
    ///
    /// A phase waits for those that it reads or names in `after`. A phase that writes, runs a command or asks for
    /// approval also waits for every phase above it, and every phase below waits for it.
    PHASE_CYCLE = "phase-cycle";

    /// A selector names a field or position that the value cannot have.
    ///
    /// The type comes from `argsSchema`, an `outputSchema`, a literal list or the run's arguments. A parallel phase
    /// yields an object keyed by agent id, and a pipeline yields an array of its last stage's outputs.
    NO_SUCH_FIELD = "no-such-field";

    /// A selector may find nothing, and the run then fails at that point.
    ///
    /// The field is optional, the array may be too short, or a value on the way may be null, as that of a skipped phase
    /// or a failed item is. Tighten the schema, guard the reader with `when`, or write `{{selector | default: JSON}}`.
    MAYBE_ABSENT = "maybe-absent";

    /// A selector's value has the wrong type for its use.
    ///
    /// `items` needs an array, `key` a string or a number, and `until` and a plain `when` a boolean.
    WRONG_TYPE = "wrong-type";

    /// A condition has the same outcome on every run.
    ///
    /// The value can never equal what `when` compares it with, so the work is always skipped or never is.
    CONSTANT_CONDITION = "constant-condition";

    /// Two phases, two agents of one phase, or two calls have the same id.
    ///
    /// Ids name outputs and stored calls. A call's id is `PHASE/AGENT`, followed by `.KEY` in a pipeline, `.ROUND` in
    /// a loop and `.verify` for a verifier, so ids with dots in them can collide.
    REPEATED_ID = "repeated-id";

    /// An item of a pipeline has no key, or the same key as another.
    ///
    /// The key is the value of `key`, with each run of characters other than ASCII letters, digits, `.`, `_` and `-`
    /// replaced by `-`, and cut to 80 characters. Without `key` it is a hash of the item, so equal items collide.
    BAD_ITEM_KEY = "bad-item-key";

    /// Nothing uses what a phase returns, so its calls are paid for in vain.
    ///
    /// Read it in a later phase, make it part of `result`, or remove it. If it is there only to stop the run when it
    /// fails, say so by naming it in a later phase's `after`.
    UNREAD_OUTPUT = "unread-output";

    /// A prompt is longer than the 1,048,576 characters that Codex accepts.
    ///
    /// Put large material in a file and name the file in the prompt.
    PROMPT_TOO_LONG = "prompt-too-long";

    /// The workflow needs more calls than its budget (an error), or may need more (a warning).
    ///
    /// The budget is `runtime.maxAgents`, else the profile's: small 25, medium 50, large 100 and fleet 2,000. Each worker
    /// and each verifier is one call. Arguments, literal lists, `maxItems` and `maxIterations` bound the count.
    OVER_BUDGET = "over-budget";

    /// `runtime.concurrency` or `runtime.maxAgents` is higher than the profile allows.
    ///
    /// They can only lower the profile's limits: small 4 and 25, medium 8 and 50, large 16 and 100.
    ABOVE_PROFILE = "above-profile";

    /// The run's arguments do not fit `argsSchema`.
    ///
    /// Give them with `--arg NAME=VALUE`, `--args-json` or `--args-file`. Defaults in the schema are applied first.
    /// An argument that the schema allows but does not declare gets a warning if it looks like a misspelling.
    BAD_ARGUMENTS = "bad-arguments";

    /// The workflow changes files, and the run was not allowed to.
    ///
    /// Review it with `codex-dw plan`, then pass `--allow-mutation`. No file can grant this.
    MUTATION_NOT_ALLOWED = "mutation-not-allowed";

    /// The chosen transport cannot do something that the workflow needs.
    ///
    /// `exec` starts a process for each call and has no channel for a model to call a component through.
    UNSUPPORTED_TRANSPORT = "unsupported-transport";

    /// A schema is not valid JSON Schema draft-07, or contradicts itself.
    ///
    /// A `$ref` must point into the same schema, as `#/$defs/NAME` or `#/definitions/NAME` does.
    BAD_SCHEMA = "bad-schema";

    /// A schema has a keyword that has no effect, and looks as if it was meant to.
    ///
    /// JSON Schema ignores what it does not know, so a misspelt `required` or a property written outside `properties`
    /// checks nothing. Keywords that start with `x-` are never reported.
    IGNORED_KEYWORD = "ignored-keyword";

    /// An output schema does not describe an object.
    ///
    /// A model's answer is always a JSON object. Put a list or a string under a property.
    OUTPUT_NOT_OBJECT = "output-not-object";

    /// An output schema is outside the subset that Structured Outputs can enforce.
    ///
    /// In that subset every object has `additionalProperties: false` and requires all its properties, and every value
    /// has a `type`. Your schema still judges the answer. The model is sent the nearest strict form or, if there is
    /// none, is shown the schema in its prompt, which makes a wrong answer and a corrective turn more likely.
    NOT_STRICT = "not-strict";
}
