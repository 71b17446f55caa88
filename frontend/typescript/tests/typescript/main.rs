//! The diagnostics of the TypeScript frontend. No test here executes a coordinator.

mod files;
mod outline;

use std::fs;
use std::path::Path;

use dw_typescript::Coordinator;

const META: &str = r#"export const meta = { name: "test", description: "A test.", argsSchema: {} };"#;

fn lower_file(path: &Path) -> Coordinator {
    let read_text = |path: &Path| fs::read_to_string(path).map_err(|error| error.to_string());
    dw_typescript::lower(path, &read_text(path).unwrap(), &read_text).unwrap()
}

fn lower_source(source: &str) -> Coordinator {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("main.ts"), source).unwrap();
    lower_file(&directory.path().join("main.ts"))
}

/// Formats the severity and code of each diagnostic, such as `Error bad-import`.
fn format_diagnostic_codes(coordinator: &Coordinator) -> String {
    let codes =
        coordinator.diagnostics.iter().map(|diagnostic| format!("{:?} {}", diagnostic.severity, diagnostic.code.name));
    codes.collect::<Vec<_>>().join(", ")
}
