//! `codex-dw new`

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use dw_driver::FileSystem;

use crate::environment;
use crate::error::{Context, Error, Exit, Result};
use crate::render::terminal;

/// Holds the editor files, next to the workflow. Git ignores it, because an untracked file would block a mutating run.
const EDITOR_DIRECTORY: &str = ".codex-dw";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  codex-dw new review
  codex-dw new team/security --template audit
  codex-dw new ./fix.yaml --template fix-until-green")]
pub struct Args {
    /// A name to save it under in .codex/dynamic-workflows, or a path that ends in .yaml or .ts
    name: String,

    /// The example to start from
    #[arg(long, value_enum, default_value_t = Example::Review)]
    template: Example,

    /// The project's directory
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Example {
    /// Review from several angles, then write one report
    Review,
    /// Find issues, verify each one, and survive a failed check
    Audit,
    /// Fix the code until a test command passes
    FixUntilGreen,
    /// Change each package at once, with a verifier for each
    Migrate,
    /// Plan, wait for approval, then change each package
    GatedMigration,
    /// The review, as a TypeScript coordinator
    TypescriptReview,
}

/// The file extensions and the editor support of one workflow language.
struct Language {
    extensions: &'static [&'static str],
    first_line: &'static str,
    editor_file: &'static str,
    editor_text: fn() -> String,
}

const YAML: Language = Language {
    extensions: &["yaml", "yml"],
    first_line: "# yaml-language-server: $schema=.codex-dw/workflow.schema.json",
    editor_file: "workflow.schema.json",
    editor_text: || format!("{:#}\n", dw_syntax::build_editor_schema()),
};

const TYPESCRIPT: Language = Language {
    extensions: &["ts", "mts", "cts"],
    first_line: r#"/// <reference path=".codex-dw/workflow.d.ts" />"#,
    editor_file: "workflow.d.ts",
    editor_text: || dw_typescript::DECLARATIONS.to_owned(),
};

impl Example {
    /// The file's name under `examples/`, and its text.
    fn get_source(self) -> (&'static str, &'static str) {
        macro_rules! example {
            ($file:literal) => {
                ($file, include_str!(concat!("../../../examples/", $file)))
            };
        }
        match self {
            Self::Review => example!("review.workflow.yaml"),
            Self::Audit => example!("audit.workflow.yaml"),
            Self::FixUntilGreen => example!("fix-until-green.workflow.yaml"),
            Self::Migrate => example!("migrate.workflow.yaml"),
            Self::GatedMigration => example!("gated-migration.workflow.yaml"),
            Self::TypescriptReview => example!("typescript-review.workflow.ts"),
        }
    }
}

pub fn run(Args { name, template, cwd }: Args) -> Result<Exit> {
    let (example, text) = template.get_source();
    let language = if example.ends_with(".ts") { TYPESCRIPT } else { YAML };
    let path = language.resolve_destination(&name, &environment::resolve_working_directory(cwd.as_deref())?)?;
    let id = path.file_stem().unwrap_or_default().to_string_lossy();
    if let Some(reason) = dw_syntax::find_id_error(&id) {
        bail!("`{id}` cannot name a workflow: {reason}");
    }
    let text = replace_workflow_name(&text.replace(&format!("examples/{example}"), &name), &id);
    language.write_editor_file(&path.with_file_name(EDITOR_DIRECTORY))?;
    match File::create_new(&path).and_then(|mut file| write!(file, "{}\n{text}", language.first_line)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(create_exists_error(&path)),
        result => result.with_context(|| format!("cannot write {}", path.display()))?,
    }
    terminal::print_line(&terminal::escape_control_characters(&path.to_string_lossy()))?;
    terminal::print_stderr(&format!(
        "Edit it, then see what it would do: codex-dw plan {}",
        terminal::escape_control_characters(&name)
    ));
    Ok(Exit::Done)
}

/// In both languages, an example's own name is the first `name` in it.
fn replace_workflow_name(text: &str, id: &str) -> String {
    let Some((before, rest)) = text.split_once("\n  name: ") else { return text.to_owned() };
    format!("{before}\n  name: \"{id}\"{}", rest.trim_start_matches(|character| !matches!(character, ',' | '\n')))
}

impl Language {
    fn resolve_destination(&self, name: &str, cwd: &Path) -> Result<PathBuf> {
        let default_extension = self.extensions[0];
        match dw_driver::get_workflow_extension(Path::new(name)) {
            _ if name.contains(char::is_control) => bail!("a workflow's name cannot hold control characters"),
            Some(extension) if self.extensions.contains(&extension) => Ok(cwd.join(name).components().collect()),
            Some(other) => bail!("this template needs a .{default_extension} file, not .{other}; see --template"),
            None if dw_driver::is_workflow_name(name) => {
                let stem = cwd.join(dw_driver::PROJECT_WORKFLOWS).join(name);
                // A file with the same stem and another extension would shadow the new file, or be shadowed by it.
                dw_driver::find_by_stem(&FileSystem, &stem)
                    .map_or(Ok(stem.with_added_extension(default_extension)), |existing| {
                        Err(create_exists_error(&existing))
                    })
            }
            None => {
                bail!("`{name}` is neither a name such as `team/review` nor a path to a .{default_extension} file")
            }
        }
    }

    fn write_editor_file(&self, directory: &Path) -> Result<()> {
        fs::create_dir_all(directory)
            .and_then(|()| fs::write(directory.join(".gitignore"), "*\n"))
            .and_then(|()| fs::write(directory.join(self.editor_file), (self.editor_text)()))
            .with_context(|| format!("cannot write to {}", directory.display()))
    }
}

fn create_exists_error(path: &Path) -> Error {
    anyhow!("{} already exists; choose another name", path.display())
}
