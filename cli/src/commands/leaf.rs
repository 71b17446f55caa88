//! `codex-dw leaf`: one call on a fixed model, as a new run. No flag can raise its profile or enable the network.

use std::fs::DirBuilder;
use std::iter;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::builder::NonEmptyStringValueParser;
use dw_driver::{ArgumentDocument, parse_json_value};
use dw_ir::EFFORTS;
use dw_runner::{FileSystem, MemoryFiles, RunOptions, Runner, SourceProvider, WorkflowInput};
use serde_json::{Value, json};

use super::launch::{launch_run, print_diagnostics};
use crate::args::{CodexFlags, LaunchFlags, TransportChoice};
use crate::environment;
use crate::error::{Context, Exit, Result};
use crate::render::disclosure::Disclosure;

const DEFAULT_CHECK: &str = "Accept the change only if it does the whole task correctly, and nothing else.";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw leaf --model gpt-5.6-terra --effort high --schema answer.json 'Explain src/'
  codex-dw leaf --model gpt-5.6-luna --effort xhigh --schema done.json \\
    --allow-mutation --own 'src/**' - < task.txt")]
pub struct Args {
    /// The task, sent as it stands; `-` reads it from standard input
    prompt: String,

    /// The model, which is never substituted
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    model: String,

    /// The reasoning effort
    #[arg(long, value_parser = EFFORTS)]
    effort: String,

    /// A JSON file that holds the JSON Schema of the answer
    #[arg(long, value_name = "FILE")]
    schema: PathBuf,

    /// Let the agent change the paths given by --own, on a branch of its own, subject to a verifier
    #[arg(long, requires = "own")]
    allow_mutation: bool,

    /// A glob of paths that the agent may change; may be repeated
    #[arg(long, value_name = "GLOB", requires = "allow_mutation")]
    own: Vec<String>,

    /// What the verifier is to check [default: that the change does the task and nothing else]
    #[arg(long, value_name = "TEXT", requires = "allow_mutation")]
    verify: Option<String>,

    /// Work on this commit, whatever the state of your checkout
    #[arg(long, value_name = "REF")]
    base: Option<String>,

    /// The directory to work on
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,

    /// How the call reaches Codex [default: turn]
    #[arg(long, value_enum)]
    transport: Option<TransportChoice>,

    /// Print the summary, the result and the disclosure as one JSON object
    #[arg(long)]
    json: bool,

    /// Show no progress
    #[arg(long, short)]
    quiet: bool,

    #[command(flatten)]
    codex: CodexFlags,
}

pub fn run(args: Args) -> Result<Exit> {
    environment::require_outside_run("start another")?;
    let task = if args.prompt == "-" { FileSystem.read_text(Path::new("/dev/stdin"))? } else { args.prompt.clone() };
    ensure!(!task.trim().is_empty(), "the prompt is empty");
    let schema = parse_json_value(&args.schema.to_string_lossy(), &FileSystem.read_text(&args.schema)?)?;
    let runner = environment::create_runner()?;
    let entry = generate_entry_path(&runner)?;
    let files = MemoryFiles::default().with_file(&entry, format!("{:#}\n", args.build_workflow(schema)));

    let Args { model, effort, allow_mutation, verify, base, cwd, transport, json, quiet, codex, .. } = args;
    let mut arguments = json!({ "task": task });
    if allow_mutation {
        arguments["check"] = verify.as_deref().unwrap_or(DEFAULT_CHECK).into();
    }
    let mut input = WorkflowInput::new(&files, entry, environment::resolve_working_directory(cwd.as_deref())?);
    input.arguments.document = Some(ArgumentDocument::Text(arguments.to_string()));
    let options = RunOptions {
        allow_mutation,
        base,
        output_paths: environment::list_output_paths(),
        transport: transport.map(Into::into),
        ..RunOptions::default()
    };
    let prepared = runner.prepare_start(&input, &options, None, print_diagnostics)?;
    launch_run(prepared, &LaunchFlags { json, quiet, codex, detach: false }, Some(&Disclosure { model, effort }))
}

impl Args {
    /// The task is an argument, so that its text is not parsed as a template.
    fn build_workflow(&self, output_schema: Value) -> Value {
        let build_object_schema = |properties: Value| {
            let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
            json!({"type": "object", "additionalProperties": false, "required": required, "properties": properties})
        };
        let mut properties = json!({"task": {"type": "string"}});
        let mut agent = json!({
            "id": "task",
            "model": self.model,
            "reasoningEffort": self.effort,
            "prompt": "{{args.task | text}}",
            "outputSchema": output_schema,
        });
        if self.allow_mutation {
            properties["check"] = json!({"type": "string"});
            agent["mode"] = "mutating".into();
            agent["ownership"] = json!(self.own);
            agent["verification"] = json!({
                "prompt": "{{args.check | text}}",
                "outputSchema": build_object_schema(json!({"accepted": {"type": "boolean"}, "reason": {"type": "string"}})),
            });
        }
        json!({
            "apiVersion": "codex.openai.com/v1alpha1",
            "kind": "Workflow",
            "metadata": {"name": "leaf", "description": "One call, pinned to a model and an effort."},
            "argsSchema": build_object_schema(properties),
            "runtime": {"profile": "small", "concurrency": 1, "networkAccess": false},
            "phases": [{"id": "leaf", "type": "agent", "agent": agent}],
        })
    }
}

/// Returns a unique path in a private directory. No file is written there, so a resume uses the run's snapshot unless
/// the user saves a corrected workflow at that path.
fn generate_entry_path(runner: &Runner) -> Result<PathBuf> {
    let directory = runner.leaf_directory();
    let created = DirBuilder::new().recursive(true).mode(0o700).create(&directory);
    created.with_context(|| format!("cannot write to {}", directory.display()))?;
    let suffix: String = iter::repeat_with(fastrand::alphanumeric).take(6).collect();
    Ok(directory.join(format!("leaf-{suffix}.json")))
}
