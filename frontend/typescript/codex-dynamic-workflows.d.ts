// The types of a codex-dw coordinator. Save this beside it, and import from it with `import type`.

declare module "codex-dynamic-workflows" {
  export type JsonValue = null | boolean | number | string | JsonValue[] | { [key: string]: JsonValue };

  /** JSON Schema, draft-07. */
  export type JsonSchema = Readonly<Record<string, unknown>>;

  /** A number and a unit, such as `90s`, `10m` or `1h 30m`. */
  export type Duration = string;

  /** A program and its arguments. It is not interpreted by a shell. */
  export type Argv = readonly string[];

  export interface ProgramOptions {
    /** Whether this program may use the network. */
    networkAccess?: boolean;
    /** The names of environment variables to pass through. Their values are redacted in the output. */
    env?: readonly string[];
  }

  /** An entry of `setup` or `verification.commands`. Without `networkAccess`, it has the worker's access. */
  export type Program = Argv | (ProgramOptions & { run: Argv });

  /** What a coordinator exports as `meta`. */
  export interface WorkflowMetadata {
    name: string;
    description: string;
    /** Validates the arguments and provides their defaults, before any call. */
    argsSchema: JsonSchema;
    /** The concurrency limit and call budget: small (the default) 4 and 25, medium 8 and 50, large 16 and 100. */
    profile?: "small" | "medium" | "large";
    /** No call starts once the run has used this many tokens. */
    maxTokens?: number;
    /** Commands that run in each new worktree before it is used. */
    setup?: readonly Program[];
  }

  export interface CallOptions {
    /** The phase to record the call under, in place of the innermost `phase()`. */
    phaseId?: string;
  }

  export interface Verification {
    prompt: string;
    /** Must declare a boolean property `accepted`. */
    outputSchema: JsonSchema;
    /** Each command must exit with code 0 before the verifier is called. */
    commands?: readonly Program[];
    /** The maximum number of repair calls after a rejection. The default is 0. */
    repairs?: number;
  }

  export interface AgentCallOptions extends CallOptions {
    /** The schema that the agent's output must conform to. */
    outputSchema: JsonSchema;
    /** A JSON value that is sent to the model after the prompt. */
    input?: unknown;
    /** A mutating agent needs `ownership` and `verification`, and the run needs `--allow-mutation`. */
    mode?: "read-only" | "mutating";
    model?: string;
    /** The default is `high`. */
    reasoningEffort?: "minimal" | "low" | "medium" | "high" | "xhigh";
    networkAccess?: boolean;
    /** Globs of the paths that the agent may change. */
    ownership?: readonly string[];
    verification?: Verification;
    /** Writers with the same key work in the same worktree, so await one before starting the next. */
    workspaceKey?: string;
    /** Globs of the files that a read-only agent's answer depends on. The default is every file. */
    reads?: readonly string[];
    /** The timeout of the whole call. The default is `60m`. */
    timeout?: Duration;
    /** The maximum time without an event from Codex. The default is `10m`. */
    idleTimeout?: Duration;
    /** The maximum number of retries after a transient failure. The default is 3. */
    retries?: number;
  }

  /** The checks of a mutating command. A verifier is optional, and needs both `prompt` and `outputSchema`. */
  export type CommandVerification = Pick<Verification, "commands"> &
    (Pick<Verification, "prompt" | "outputSchema"> | { prompt?: never; outputSchema?: never });

  export interface CommandOptions extends CallOptions, ProgramOptions {
    /** Resolve even if the exit code is not 0. The change of a mutating command is then still a candidate. */
    allowFailure?: boolean;
    timeout?: Duration;
    /**
     * `build` runs in a disposable writable worktree. `mutating` keeps the change: it needs `ownership`, and the run
     * needs `--allow-mutation`. The default is `read-only`.
     */
    mode?: "read-only" | "build" | "mutating";
    /** Globs of the paths that a mutating command may change. */
    ownership?: readonly string[];
    verification?: CommandVerification;
    /** The program's standard input. */
    stdin?: string;
    /** Globs of the files that the output depends on, unless the command is mutating. The default is every file. */
    reads?: readonly string[];
  }

  export interface CommandResult {
    ok: boolean;
    exitCode: number;
    stdout: string;
    stderr: string;
  }

  /** What a branch or an item yields under `onError: "continue"`. */
  export type Outcome<T> = { ok: true; value: T; error: null } | { ok: false; value: null; error: string };

  export interface PipelineOptions<Item = unknown> {
    /** The maximum number of items in progress, from 1 to 16. */
    concurrency?: number;
    /** Must return a unique id for each item. */
    key?: (item: Item, index: number) => string;
  }

  export interface LoopOptions<T = unknown> {
    /** From 1 to 100. The loop throws if `until` is still falsy after this many iterations. */
    maxIterations: number;
    until: (value: T, iteration: number) => unknown;
  }

  type Branches = Readonly<Record<string, () => unknown>>;

  /**
   * The first argument of `run`. Its methods may be destructured.
   *
   * An id may be used once for each method in the whole run, and `agent` and `command` share theirs. A resume reuses
   * the calls whose id, prompt and options are unchanged.
   */
  export interface WorkflowContext {
    /** Records a phase around `work`. The calls made inside it are named `<id>/<their id>`. */
    phase<T>(this: void, id: string, work: () => T): Promise<Awaited<T>>;

    /** Makes one call and resolves to its answer. The prompt is not a template. */
    agent<T = JsonValue>(this: void, id: string, prompt: string, options: AgentCallOptions): Promise<T>;

    /** Starts every branch and waits for all. Throws the first failure, in the order of the keys. */
    parallel<B extends Branches>(
      this: void,
      id: string,
      branches: B,
      options?: { onError?: "fail" },
    ): Promise<{ [Name in keyof B]: Awaited<ReturnType<B[Name]>> }>;
    parallel<B extends Branches>(
      this: void,
      id: string,
      branches: B,
      options: { onError: "continue" },
    ): Promise<{ [Name in keyof B]: Outcome<Awaited<ReturnType<B[Name]>>> }>;

    /** Calls `worker` for each item and resolves to the results in item order. A failure stops only one worker. */
    pipeline<Item, T>(
      this: void,
      id: string,
      items: readonly Item[],
      worker: (item: Item, index: number) => T,
      options?: PipelineOptions<Item> & { onError?: "fail" },
    ): Promise<Awaited<T>[]>;
    pipeline<Item, T>(
      this: void,
      id: string,
      items: readonly Item[],
      worker: (item: Item, index: number) => T,
      options: PipelineOptions<Item> & { onError: "continue" },
    ): Promise<Outcome<Awaited<T>>[]>;

    /** Calls `work` with 0, 1, 2 and so on until `until` holds, and resolves to its last value. */
    loop<T>(
      this: void,
      id: string,
      work: (iteration: number) => T,
      options: LoopOptions<Awaited<T>>,
    ): Promise<Awaited<T>>;

    /** Runs a program in Codex's sandbox, by default read-only and offline. Only its verifier, if any, costs a call. */
    command(this: void, id: string, argv: Argv, options?: CommandOptions): Promise<CommandResult>;

    /** Requests approval, and pauses the run if there is no terminal. A rejection throws. */
    approve(this: void, id: string, message: string, options?: CallOptions): Promise<{ approved: true }>;

    /** Writes a message, and any JSON with it, to the run's journal. */
    log(this: void, message: string, data?: unknown): Promise<void>;
  }
}
