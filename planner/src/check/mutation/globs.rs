//! Checks the globs of one node: their syntax, their constant values, and patterns that match no intended file.

use dw_ir::{
    Diagnostic, Glob, GlobError, GlobKind, Node, PROTECTED_PATHS, Severity, Template, check_writable_ownership,
};

use super::codes;
use crate::plan::constants::ConstantEnvironment;

/// Names that conventionally belong to directories and not to files.
const DIRECTORY_NAMES: [&str; 12] =
    ["app", "apps", "crates", "docs", "examples", "include", "lib", "packages", "scripts", "src", "test", "tests"];

/// Checks the globs of `node` without the values of their placeholders.
pub fn check_glob_syntax(node: &Node) -> Vec<Diagnostic> {
    let Some((kind, templates)) = node.get_globs() else { return Vec::new() };
    let parsed: Vec<_> = templates.iter().map(|template| Glob::parse_unrendered(template, kind)).collect();
    let globs: Option<Vec<_>> = parsed.iter().map(|glob| glob.clone().ok()).collect();
    if let Some(diagnostic) = globs.and_then(|globs| detect_protected_ownership(node, &globs, Severity::Error)) {
        return vec![diagnostic];
    }
    let check_template = |(template, glob): (&Template, Result<Glob, GlobError>)| match glob {
        Ok(glob) => detect_protected_glob(kind, &glob, template)
            .or_else(|| detect_misleading_glob(kind, &glob.to_string(), template)),
        Err(error) => Some(Diagnostic::error(codes::BAD_GLOB, template.span, error.message).help(error.help)),
    };
    templates.iter().zip(parsed).filter_map(check_template).collect()
}

/// Checks the globs of `node` whose syntax is valid, after substituting `constants`. An invalid result is an error if
/// the node `is_certain` to run, and a warning otherwise.
pub fn check_glob_values(node: &Node, constants: ConstantEnvironment, is_certain: bool) -> Vec<Diagnostic> {
    let Some((kind, templates)) = node.get_globs() else { return Vec::new() };
    let severity = if is_certain { Severity::Error } else { Severity::Warning };
    let check_template = |template: &Template| {
        let source = Glob::parse_unrendered(template, kind).ok()?.to_string();
        match constants.render_glob(template, kind)? {
            Ok(_) if detect_misleading_glob(kind, &source, template).is_some() => None,
            Ok(glob) => detect_bare_directory(kind, &glob.to_string(), &source, template),
            Err(error) => {
                Some(Diagnostic::new(severity, codes::BAD_GLOB, template.span, error.message).help(error.help))
            }
        }
    };
    let variable_templates = || templates.iter().filter(|template| template.placeholders().next().is_some());
    // `check_glob_syntax` has reported ownership that is protected whatever the values are.
    let depends_on_values = variable_templates().any(|template| {
        Glob::parse_unrendered(template, kind).is_ok_and(|glob| !glob.is_confined_to(&PROTECTED_PATHS))
    });
    let rendered = templates.iter().map(|template| constants.render_glob(template, kind)?.ok());
    let globs = depends_on_values.then(|| rendered.collect::<Option<Vec<_>>>()).flatten();
    let protected = globs.and_then(|globs| detect_protected_ownership(node, &globs, severity));
    protected.into_iter().chain(variable_templates().filter_map(check_template)).collect()
}

/// Detects a writer that can change no file. `globs` has one entry for each of its ownership templates.
fn detect_protected_ownership(node: &Node, globs: &[Glob], severity: Severity) -> Option<Diagnostic> {
    let (GlobKind::Ownership, [first, ..]) = node.get_globs()? else { return None };
    let error = check_writable_ownership(globs).err()?;
    Some(Diagnostic::new(severity, codes::PROTECTED_PATH, first.span, error.message).help(error.help))
}

/// Detects one ownership glob that permits no change.
fn detect_protected_glob(kind: GlobKind, glob: &Glob, template: &Template) -> Option<Diagnostic> {
    (kind == GlobKind::Ownership && glob.is_confined_to(&PROTECTED_PATHS)).then(|| {
        let message = format!("Codex's sandbox keeps `{glob}` read-only, so this writer cannot change it");
        Diagnostic::warning(codes::PROTECTED_PATH, template.span, message).help("remove this glob")
    })
}

fn detect_misleading_glob(kind: GlobKind, glob: &str, template: &Template) -> Option<Diagnostic> {
    detect_bare_directory(kind, glob, glob, template).or_else(|| detect_bracketed_name(kind, glob, template))
}

/// Detects a glob that names a directory instead of its contents. `glob` is `source` with its values substituted.
fn detect_bare_directory(kind: GlobKind, glob: &str, source: &str, template: &Template) -> Option<Diagnostic> {
    let is_directory =
        glob.ends_with('/') || glob.rsplit('/').next().is_some_and(|name| DIRECTORY_NAMES.contains(&name));
    is_directory.then(|| {
        let suggestion = format!("{}/**", source.trim_end_matches('/'));
        create_warning(kind, glob, template, "matches nothing inside that directory", &suggestion)
    })
}

/// Detects a path segment such as `[id]`, which the glob treats as a character class.
fn detect_bracketed_name(kind: GlobKind, glob: &str, template: &Template) -> Option<Diagnostic> {
    let is_word =
        |word: &str| word.len() > 1 && word.chars().all(|character| character.is_alphabetic() || character == '.');
    let name = glob.split('/').find(|name| name.strip_circumfix('[', ']').is_some_and(is_word))?;
    let suggestion = glob.replace(name, &format!("[[]{}", &name[1..]));
    Some(create_warning(kind, glob, template, &format!("reads `{name}` as any one of those characters"), &suggestion))
}

fn create_warning(kind: GlobKind, glob: &str, template: &Template, reason: &str, suggestion: &str) -> Diagnostic {
    let message = format!("the {kind} glob `{glob}` {reason}");
    Diagnostic::warning(codes::MISLEADING_GLOB, template.span, message).help(format!("write `{suggestion}`"))
}
