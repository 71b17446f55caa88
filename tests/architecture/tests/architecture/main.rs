//! Enforces the dependency rules in `docs/architecture.md`.

mod crates;
mod modules;

use std::path::Path;

fn get_workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}
