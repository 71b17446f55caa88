//! The sets of paths that a step declares: the `ownership` of a writer and the `reads` of a read-only step.

use regex_automata::meta::Regex;

use crate::message_format::join_quoted;
use crate::{Failure, Glob, GlobError, GlobKind, Template, Values};

/// The entries at the root of a worktree that Codex's sandbox keeps read-only, with everything below them.
pub const PROTECTED_PATHS: [&str; 4] = [".agents", ".aws", ".codex", ".git"];

/// The paths that one writer may change.
#[derive(Clone, Debug)]
pub struct Ownership(GlobSet);

impl Ownership {
    /// Renders and compiles `templates`. Fails if a placeholder's value or a resulting glob is invalid, or if the globs
    /// match only [`PROTECTED_PATHS`].
    pub fn render(templates: &[Template], values: &dyn Values) -> Result<Self, Failure> {
        let globs = render_globs(templates, GlobKind::Ownership, values)?;
        check_writable_ownership(&globs).map_err(|error| Failure::failed(error.message))?;
        Self::new(&globs)
    }

    /// Compiles `globs` into one matcher. Fails if the matcher exceeds the regex size limit.
    pub fn new(globs: &[Glob]) -> Result<Self, Failure> {
        GlobSet::new(globs, GlobKind::Ownership).map(Self)
    }

    /// The text of each glob, with placeholder values substituted.
    pub fn globs(&self) -> &[String] {
        &self.0.globs
    }

    /// Whether a glob matches `path`, which is relative to the repository root. An invalid UTF-8 sequence counts as one
    /// character.
    pub fn allows(&self, path: &[u8]) -> bool {
        self.0.is_match(path)
    }
}

/// Fails if `globs` is not empty and every path that it matches is in [`PROTECTED_PATHS`].
pub fn check_writable_ownership(globs: &[Glob]) -> Result<(), GlobError> {
    if globs.is_empty() || !globs.iter().all(|glob| glob.is_confined_to(&PROTECTED_PATHS)) {
        return Ok(());
    }
    let texts: Vec<_> = globs.iter().map(Glob::to_string).collect();
    let globs = join_quoted(&texts, "and");
    Err(GlobError {
        message: format!("Codex's sandbox keeps {globs} read-only, so this writer can change no file that it owns"),
        help: "write the files to another directory, and move them after the run",
    })
}

/// The files that the result of a read-only call or command depends on.
#[derive(Clone, Debug)]
pub struct ReadSet(GlobSet);

impl ReadSet {
    /// Renders and compiles `templates`. Fails if a placeholder's value or a resulting glob is invalid. An empty list
    /// matches no path.
    pub fn render(templates: &[Template], values: &dyn Values) -> Result<Self, Failure> {
        GlobSet::new(&render_globs(templates, GlobKind::Reads, values)?, GlobKind::Reads).map(Self)
    }

    /// The text of each glob, with placeholder values substituted.
    pub fn globs(&self) -> &[String] {
        &self.0.globs
    }

    /// The regular expression of each glob. Unlike the text of a glob, it keeps a placeholder's value literal.
    pub fn patterns(&self) -> &[String] {
        &self.0.patterns
    }

    /// Compiles the result of [`Self::patterns`], which is then also the text of the globs.
    pub fn from_patterns(patterns: &[String]) -> Option<Self> {
        let matcher = Regex::new_many(patterns).ok()?;
        Some(Self(GlobSet { globs: patterns.to_vec(), patterns: patterns.to_vec(), matcher }))
    }

    /// Whether a glob matches `path`, which is relative to the repository root.
    pub fn contains(&self, path: &[u8]) -> bool {
        self.0.is_match(path)
    }
}

#[derive(Clone, Debug)]
struct GlobSet {
    globs: Vec<String>,
    patterns: Vec<String>,
    matcher: Regex,
}

impl GlobSet {
    fn new(globs: &[Glob], kind: GlobKind) -> Result<Self, Failure> {
        let patterns: Vec<_> = globs.iter().map(|glob| format!("^{}$", glob.pattern())).collect();
        let matcher =
            Regex::new_many(&patterns).map_err(|_| Failure::failed(format!("the {kind} globs are too large")))?;
        Ok(Self { globs: globs.iter().map(Glob::to_string).collect(), patterns, matcher })
    }

    fn is_match(&self, path: &[u8]) -> bool {
        self.matcher.is_match(&*String::from_utf8_lossy(path))
    }
}

fn render_globs(templates: &[Template], kind: GlobKind, values: &dyn Values) -> Result<Vec<Glob>, Failure> {
    let globs = templates.iter().map(|template| Glob::render(template, kind, values));
    globs.collect::<Result<_, _>>().map_err(|error| Failure::failed(error.message))
}
