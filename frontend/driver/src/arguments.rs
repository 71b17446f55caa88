//! Builds a workflow's arguments from the user's input or from a stored run. The checker validates the result.

use std::path::PathBuf;

use dw_ir::types::{Kind, SchemaMode, Type};
use dw_ir::{Diagnostic, FileId, Schema, Workflow};
use serde_json::{Value, json};

use crate::provider::{ReadError, SourceProvider};

/// The origin of a compilation's arguments.
#[derive(Clone, Copy, Debug)]
pub enum Arguments<'a> {
    /// The user's input, and what to use if it is empty.
    Given(&'a GivenArguments, DefaultArguments),
    /// The arguments of a run that is being resumed.
    Stored {
        /// The arguments that the run was started with.
        given: &'a Value,
        /// `given` with the defaults of the run's previous schema.
        effective: &'a Value,
    },
}

/// Arguments as the user writes them.
#[derive(Clone, Debug, Default)]
pub struct GivenArguments {
    /// The whole value. `None` starts from an empty object.
    pub document: Option<ArgumentDocument>,
    /// `NAME=VALUE` pairs, applied to `document` in order. `VALUE` is a string if the schema allows one, else JSON.
    pub assignments: Vec<String>,
}

/// A JSON document that holds arguments.
#[derive(Clone, Debug)]
pub enum ArgumentDocument {
    /// The document's text.
    Text(String),
    /// The document's path in the compilation's [`SourceProvider`].
    File(PathBuf),
}

/// The meaning of [`GivenArguments`] with no document and no assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultArguments {
    /// The workflow is checked for every value that its schema allows.
    Unknown,
    /// `Empty` if the schema accepts an empty object, else `Unknown`.
    EmptyIfAccepted,
    /// The arguments are an empty object.
    Empty,
}

/// Why the user's input does not form a JSON value.
#[derive(Debug, thiserror::Error)]
pub enum ArgumentError {
    /// The arguments file is unreadable.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A document is not JSON, or exceeds a limit of the parser.
    #[error("{origin}, line {line}, column {column}: {message}")]
    InvalidJson {
        /// The flag or the file that holds the text.
        origin: String,
        /// Counts from 1.
        line: usize,
        /// Counts characters from 1.
        column: usize,
        /// The parser's message, followed by its help text.
        message: String,
    },
    /// This assignment has no `=` or no name.
    #[error("--arg {0}: write NAME=VALUE")]
    InvalidAssignment(String),
    /// This name cannot be assigned, because the document is not an object.
    #[error("--arg {0}: the other arguments are not an object, so it cannot be added")]
    NotAnObject(String),
    /// The schema does not allow a string, and the value is not JSON.
    #[error("--arg {name}={value}: `{name}` must be {expected}, written as JSON")]
    InvalidValue {
        /// The text before `=`.
        name: String,
        /// The text after `=`.
        value: String,
        /// A description of the type that the schema requires.
        expected: String,
    },
}

/// Parses JSON with the rules and limits of a workflow file. `origin` names the flag or the file in an error.
pub fn parse_json_value(origin: &str, text: &str) -> Result<Value, ArgumentError> {
    let mut diagnostics = Vec::new();
    let document = dw_syntax::parse_json(text, FileId::default(), &mut diagnostics);
    let Some(Diagnostic { span, message, help, .. }) = diagnostics.pop() else {
        return Ok(document.map_or_default(|document| document.to_value()));
    };
    let prefix = &text[..text.floor_char_boundary(span.range().start)];
    Err(ArgumentError::InvalidJson {
        origin: origin.to_owned(),
        line: prefix.split('\n').count(),
        column: prefix.chars().rev().take_while(|character| *character != '\n').count() + 1,
        message: format!("{message}{}", help.map_or_default(|help| format!("; {help}"))),
    })
}

impl Arguments<'_> {
    /// Returns `None` if the arguments are unknown. `workflow` is `None` if lowering failed.
    pub(crate) fn build_value(
        self,
        files: &dyn SourceProvider,
        workflow: Option<&Workflow>,
    ) -> Result<Option<Value>, ArgumentError> {
        let schema = workflow.map(|workflow| &workflow.args);
        let (given, default) = match self {
            Self::Given(given, default) => (given, default),
            Self::Stored { given, effective } => return Ok(Some(complete_stored_arguments(given, effective, schema))),
        };
        let mut arguments = match (&given.document, default) {
            (Some(ArgumentDocument::Text(text)), _) => parse_json_value("--args-json", text)?,
            (Some(ArgumentDocument::File(path)), _) => {
                parse_json_value(&path.to_string_lossy(), &files.read_text(path)?)?
            }
            (None, _) if !given.assignments.is_empty() => json!({}),
            (None, DefaultArguments::Empty) => json!({}),
            (None, DefaultArguments::EmptyIfAccepted) if workflow.is_some_and(dw_planner::needs_no_arguments) => {
                json!({})
            }
            (None, DefaultArguments::EmptyIfAccepted | DefaultArguments::Unknown) => return Ok(None),
        };
        given.assignments.iter().try_for_each(|assignment| apply_assignment(&mut arguments, assignment, schema))?;
        Ok(Some(arguments))
    }
}

fn apply_assignment(arguments: &mut Value, assignment: &str, schema: Option<&Schema>) -> Result<(), ArgumentError> {
    let Some((name, text)) = assignment.split_once('=').filter(|(name, _)| !name.is_empty()) else {
        return Err(ArgumentError::InvalidAssignment(assignment.to_owned()));
    };
    let members = arguments.as_object_mut().ok_or_else(|| ArgumentError::NotAnObject(name.to_owned()))?;
    let expected = schema
        .map_or_else(Type::unknown, |schema| Type::from_schema(schema, SchemaMode::Arguments).get_field_type(name));
    let value = match parse_json_value(name, text) {
        // The checker reports a name that the schema forbids.
        parsed if expected.is_unknown() || expected.cases().is_empty() => parsed.unwrap_or_else(|_| text.into()),
        _ if expected.can_be(Kind::String) => text.into(),
        parsed => parsed.map_err(|_| ArgumentError::InvalidValue {
            name: name.to_owned(),
            value: text.to_owned(),
            expected: expected.describe().to_string(),
        })?,
    };
    members.insert(name.to_owned(), value);
    Ok(())
}

/// A resume accepts no new arguments. A required argument whose default was removed therefore keeps its stored value.
fn complete_stored_arguments(given: &Value, effective: &Value, schema: Option<&Schema>) -> Value {
    let mut arguments = given.clone();
    let schema = schema.map_or(&Value::Null, |schema| schema.json());
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    for name in required.filter(|name| schema["properties"][name].get("default").is_none()) {
        if let (Some(members), Some(stored)) = (arguments.as_object_mut(), effective.get(name)) {
            members.entry(name).or_insert_with(|| stored.clone());
        }
    }
    arguments
}
