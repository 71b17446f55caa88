//! `codex-dw skill`

use std::io::{self, ErrorKind};
use std::path::Path;
use std::{env, fs};

use crate::environment;
use crate::error::{Context, Exit, Result};
use crate::render::terminal;

/// The documents keep their paths relative to `SKILL.md`, so its links work in the repository and when installed.
const FILES: [(&str, &str); 5] = [
    ("SKILL.md", include_str!("../../../SKILL.md")),
    ("agents/openai.yaml", include_str!("../../../docs/skill/agents/openai.yaml")),
    ("docs/skill/runtime.md", include_str!("../../../docs/skill/runtime.md")),
    ("docs/skill/patterns.md", include_str!("../../../docs/skill/patterns.md")),
    ("docs/skill/contracts.md", include_str!("../../../docs/skill/contracts.md")),
];

/// Lists the hash of every file version that was installed, which distinguishes an old version from an edited file.
const MANIFEST_FILE: &str = ".installed";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  codex-dw skill install")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install or update the skill in ~/.agents/skills, keeping any file that you have edited
    #[command(after_help = "Examples:\n  codex-dw skill install\n  codex-dw skill install --project")]
    Install {
        /// Install it in .agents/skills under the current directory instead
        #[arg(long)]
        project: bool,
    },
}

pub fn run(Args { action: Action::Install { project } }: Args) -> Result<Exit> {
    let base = match project {
        true => environment::resolve_working_directory(None)?,
        false => env::home_dir().context("set HOME, or use --project")?,
    };
    let directory = base.join(".agents/skills/dynamic-workflows");
    let edited_files =
        install_files(&directory).with_context(|| format!("cannot install the skill in {}", directory.display()))?;
    for name in edited_files {
        terminal::print_stderr(&format!(
            "kept {name}, which was edited; for the shipped one, remove it and install again"
        ));
    }
    terminal::print_line(&terminal::escape_control_characters(&directory.to_string_lossy()))?;
    Ok(Exit::Done)
}

/// Returns the names of the files that the user has edited, which are not overwritten.
fn install_files(directory: &Path) -> io::Result<Vec<&'static str>> {
    let format_hash = |bytes: &[u8]| format!("{}\n", blake3::hash(bytes));
    let mut manifest =
        String::from_utf8_lossy(&read_if_exists(&directory.join(MANIFEST_FILE))?.unwrap_or_default()).into_owned();
    let mut edited_files = Vec::new();
    for (name, text) in FILES {
        let (path, hash) = (directory.join(name), format_hash(text.as_bytes()));
        if !manifest.contains(&hash) {
            manifest += &hash;
        }
        if read_if_exists(&path)?.is_some_and(|contents| !manifest.contains(&format_hash(&contents))) {
            edited_files.push(name);
        } else {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, text)?;
        }
    }
    fs::write(directory.join(MANIFEST_FILE), manifest).map(|()| edited_files)
}

fn read_if_exists(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some),
    }
}
