//! The grammar tables, which define every field of the workflow language once.
//!
//! The validator, the editor schema and the options of the script API all read these tables.

use dw_ir::EFFORTS;

use crate::spec::Rule::{self, Any, Argv, Boolean, Choice, Data, Duration, Either, Id, Integer, Object};
use crate::spec::Rule::{Profile, Schema, Selector, Template, Text, VariableName};
use crate::spec::{KeySpec, ObjectSpec, list_of, non_empty_list_of, optional, required};

/// Profiles that a workflow file may request. Only the `--profile` flag can select `fleet`.
pub const FILE_PROFILES: [&str; 3] = ["small", "medium", "large"];
/// Maximum length of an id or a workspace key, in characters.
pub const MAX_ID_CHARS: usize = 128;
/// Maximum `concurrency` of a pipeline, in items.
pub const MAX_PIPELINE_CONCURRENCY: u64 = 16;
/// Maximum `maxIterations` of a loop.
pub const MAX_LOOP_ITERATIONS: u64 = 100;

/// Fields that `mode: mutating` can require, each with the help text to show when it is missing.
pub const MUTATION_FIELDS: [(&str, &str); 2] = [
    ("ownership", "`ownership` lists the paths that it may change, such as `[\"src/**\"]`"),
    ("verification", "`verification` gives a second agent a `prompt`, and an `outputSchema` with `accepted`"),
];

/// Root rule of a YAML or JSON workflow file.
pub const WORKFLOW: Rule = Object(&ObjectSpec::new(
    "a workflow",
    &[&[
        required("apiVersion", Choice(&["codex.openai.com/v1alpha1"]), "Always `codex.openai.com/v1alpha1`."),
        required("kind", Choice(&["Workflow"]), "Always `Workflow`."),
        required("metadata", Object(&METADATA), "The workflow's `name` and `description`."),
        required("argsSchema", Schema, "The JSON Schema of the arguments. If there are none, `{type: object}`."),
        optional("runtime", Object(&RUNTIME), "Limits for the run, and defaults for its agents."),
        required("phases", non_empty_list_of(&PHASE), "The work, in order. Each phase's value goes under `outputs`."),
        optional("result", Selector, "What the run yields. The default is the last phase's value."),
    ]],
));

const METADATA: ObjectSpec = ObjectSpec::new(
    "`metadata`",
    &[&[
        required("name", Id, "The workflow's name."),
        required("description", Text(2048), "What the workflow does."),
        optional("namespace", Id, "A group that the workflow belongs to. It plays no part in lookup."),
    ]],
);

const RUNTIME: ObjectSpec = ObjectSpec::new("`runtime`", &[RUN_SETTINGS, SCHEDULING, CALL_SETTINGS]);

const RUN_SETTINGS: &[KeySpec] = &[
    optional("profile", Profile, "Calls at once and in all: small 4 and 25, medium 8 and 50, large 16 and 100."),
    optional("maxTokens", Integer(1, u64::MAX), "The run pauses once it has used this many tokens."),
    optional("setup", list_of(&PROGRAM), "Commands run in each new worktree before it is used."),
];

const SCHEDULING: &[KeySpec] = &[
    optional("concurrency", Integer(1, 16), "Lowers the profile's limit on calls at once."),
    optional("maxAgents", Integer(1, 100), "Lowers the profile's limit on calls in all."),
    optional("schedule", Choice(&["sequential", "dataflow"]), "`dataflow` overlaps independent phases."),
];

const CALL_SETTINGS: &[KeySpec] = &[
    optional("model", Text(usize::MAX), "The default is the model that Codex is configured with."),
    optional("reasoningEffort", Choice(&EFFORTS), "The default is `high`."),
    optional("networkAccess", Boolean, "Allows the network and web search. The default is `false`."),
    TIMEOUT,
    optional("idleTimeout", Duration, "How long a call may be silent before it is retried. The default is `10m`."),
    optional("retries", Integer(0, 100), "Further tries after a transient failure. The default is 3."),
];

const TIMEOUT: KeySpec = optional("timeout", Duration, "How long one call or command may take. The default is `60m`.");

const PHASE: Rule = Either(
    "an object with an `id` and a `type`",
    &[
        Object(&ObjectSpec::tagged(
            "agent",
            "an agent phase",
            &[COMMON_PHASE_KEYS, &[required("agent", Object(&AGENT), "The agent whose answer the phase yields.")]],
        )),
        Object(&ObjectSpec::tagged(
            "parallel",
            "a parallel phase",
            &[
                COMMON_PHASE_KEYS,
                &[required("agents", non_empty_list_of(&Object(&AGENT)), "Agents that run at once."), ON_ERROR],
            ],
        )),
        Object(&ObjectSpec::tagged("pipeline", "a pipeline phase", &[COMMON_PHASE_KEYS, PIPELINE])),
        Object(&ObjectSpec::tagged("loop", "a loop phase", &[COMMON_PHASE_KEYS, LOOP])),
        Object(&ObjectSpec::tagged(
            "command",
            "a command phase",
            &[COMMON_PHASE_KEYS, &[required("command", Object(&COMMAND), "The command's `id`, and what to `run`.")]],
        )),
        Object(&ObjectSpec::tagged(
            "approval",
            "an approval phase",
            &[COMMON_PHASE_KEYS, &[required("message", Template, "What a person is asked to approve.")]],
        )),
    ],
);

const COMMON_PHASE_KEYS: &[KeySpec] = &[
    required("id", Id, "Names the phase under `outputs`."),
    required(
        "type",
        Choice(&["agent", "parallel", "pipeline", "loop", "command", "approval"]),
        "One of `agent`, `parallel`, `pipeline`, `loop`, `command` and `approval`.",
    ),
    WHEN,
    optional("after", list_of(&Id), "Phases that must finish first, though this one does not read them."),
];

const PIPELINE: &[KeySpec] = &[
    required("items", ITEMS, "A list, or `{select: SELECTOR}`."),
    required("stages", non_empty_list_of(&STAGE), "Agents and commands that each item goes through in order."),
    optional("key", Selector, "Selects, within an item, the text or number that names it."),
    optional("concurrency", Integer(1, MAX_PIPELINE_CONCURRENCY), "How many items are in progress at once."),
    ON_ERROR,
];

const LOOP: &[KeySpec] = &[
    required("agent", Object(&AGENT), "The agent that runs in each round."),
    required(
        "maxIterations",
        Integer(1, MAX_LOOP_ITERATIONS),
        "The run fails if this many rounds do not end the loop.",
    ),
    required("until", Selector, "Selects, within the agent's answer, the boolean that ends the loop."),
];

const ON_ERROR: KeySpec =
    optional("onError", Choice(&["fail", "continue"]), "With `continue`, each part yields `{ok, value, error}`.");

const SELECT: KeySpec = required("select", Selector, "The value to read, such as `outputs.scan.files`.");

const ITEMS: Rule =
    Either("a list or `{select: SELECTOR}`", &[list_of(&Any), Object(&ObjectSpec::new("`items`", &[&[SELECT]]))]);

const WHEN: KeySpec = optional("when", CONDITION, "Skips the phase or stage unless this holds.");

const CONDITION: Rule = Either(
    "a selector, `{select, equals}` or `{select, notEquals}`",
    &[
        Selector,
        Object(&ObjectSpec::new(
            "an `equals` condition",
            &[&[SELECT, required("equals", Any, "The value to compare with. Its opposite is `notEquals`.")]],
        )),
        Object(&ObjectSpec::new(
            "a `notEquals` condition",
            &[&[SELECT, required("notEquals", Any, "The value to compare with.")]],
        )),
    ],
);

const STAGE: Rule = Either(
    "an agent or a command",
    &[
        Object(&ObjectSpec::new("an agent stage", &[&[STEP_ID, PROMPT], AGENT_OPTIONS, CALL_SETTINGS, &[WHEN]])),
        Object(&ObjectSpec::new("a command stage", &[&[STEP_ID, RUN], COMMAND_OPTIONS, &[WHEN]])),
    ],
);

const STEP_ID: KeySpec = required("id", Id, "Unique within the phase.");
const PROMPT: KeySpec = required("prompt", Template, "The task, with placeholders such as `{{args.path}}`.");
const RUN: KeySpec = required("run", Argv, "A program and its arguments, such as `[cargo, test]`.");

const AGENT: ObjectSpec = ObjectSpec::new("an agent", &[&[STEP_ID, PROMPT], AGENT_OPTIONS, CALL_SETTINGS]);

const AGENT_OPTIONS: &[KeySpec] = &[
    required("outputSchema", Schema, "The JSON Schema of the answer."),
    optional("input", Any, "JSON that is given to the model after the prompt. It is not a template."),
    optional("mode", Choice(&["read-only", "mutating"]), "`mutating` needs `ownership` and `verification`."),
    optional("ownership", non_empty_list_of(&Template), "Globs of the paths that the agent may change."),
    optional("verification", Object(&VERIFICATION), "The check that the agent's change must pass."),
    optional("workspaceKey", Text(MAX_ID_CHARS), "Writers with the same key share a branch and a worktree."),
    READS,
];

const READS: KeySpec =
    optional("reads", list_of(&Template), "Globs of the files that the result depends on. The default is every file.");

const VERIFICATION: ObjectSpec = ObjectSpec::new(
    "an agent's `verification`",
    &[&[
        required("prompt", Template, "What the verifier is to check."),
        required("outputSchema", Schema, "The JSON Schema of the verdict, with a boolean `accepted`."),
        CHECKS,
        optional("repairs", Integer(0, 100), "How many times a rejection goes back to the worker. The default is 0."),
    ]],
);

const COMMAND: ObjectSpec = ObjectSpec::new("a command", &[&[STEP_ID, RUN], COMMAND_OPTIONS]);

const COMMAND_OPTIONS: &[KeySpec] = &[
    optional("allowFailure", Boolean, "A non-zero exit yields `ok: false` and the run goes on."),
    TIMEOUT,
    optional(
        "mode",
        Choice(&["read-only", "build", "mutating"]),
        "`build` may write, and its writes are discarded. `mutating` keeps them, and needs `ownership`.",
    ),
    optional("ownership", non_empty_list_of(&Template), "Globs of the paths that a mutating command may change."),
    optional("verification", Object(&COMMAND_VERIFICATION), "The check that a mutating command's change must pass."),
    PROGRAM_NETWORK,
    ENV,
    optional("stdin", Data, "The program's standard input, with placeholders such as `{{outputs.draft.text}}`."),
    READS,
];

const COMMAND_VERIFICATION: ObjectSpec = ObjectSpec::new(
    "a command's `verification`",
    &[&[
        optional("prompt", Template, "What a verifier is to check. It needs `outputSchema`."),
        optional("outputSchema", Schema, "The JSON Schema of the verdict, with a boolean `accepted`."),
        CHECKS,
    ]],
);

const CHECKS: KeySpec =
    optional("commands", list_of(&PROGRAM), "Commands that must exit 0 before the verifier is asked.");

const PROGRAM: Rule = Either(
    "a command",
    &[Argv, Object(&ObjectSpec::new("a setup or verification command", &[&[RUN, PROGRAM_NETWORK, ENV]]))],
);

const PROGRAM_NETWORK: KeySpec = optional("networkAccess", Boolean, "Whether this program may use the network.");

const ENV: KeySpec =
    optional("env", list_of(&VariableName), "Environment variables to pass through. Their values are redacted.");

const SCRIPT_CALL_KEYS: &[KeySpec] =
    &[optional("phaseId", Text(MAX_ID_CHARS), "The phase that the call is recorded under.")];

/// Rule for the options of a script's `agent()` call.
pub const SCRIPT_AGENT: Rule = Object(&ObjectSpec::new("`agent()`", &[AGENT_OPTIONS, CALL_SETTINGS, SCRIPT_CALL_KEYS]));
/// Rule for the options of a script's `command()` call.
pub const SCRIPT_COMMAND: Rule = Object(&ObjectSpec::new("`command()`", &[COMMAND_OPTIONS, SCRIPT_CALL_KEYS]));
/// Rule for the options of a script's `approve()` call.
pub const SCRIPT_APPROVAL: Rule = Object(&ObjectSpec::new("`approve()`", &[SCRIPT_CALL_KEYS]));
/// Rule for a script's `meta` export.
pub const SCRIPT_META: Rule = Object(&ObjectSpec::new("`meta`", &[SCRIPT_METADATA, RUN_SETTINGS]));

const SCRIPT_METADATA: &[KeySpec] = &[
    required("name", Text(usize::MAX), "The workflow's name."),
    required("description", Text(usize::MAX), "What the workflow does."),
    required("argsSchema", Any, "The JSON Schema of the arguments. If there are none, `{}`."),
];
