//! JSON Schemas: their validity, their strict form for a model, and the validation of values.

mod contract;
mod keyword_conflicts;
mod keywords;
mod strict;
mod validity;

use dw_ir::SpannedValue;
use dw_ir::message_format::{format_preview, truncate_text};
use dw_ir::types::resolve_reference;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

pub use self::contract::OutputContract;
pub use self::strict::derive_strict_form;
pub use self::validity::{Validity, check_validity};

/// The maximum number of validation errors reported for one value.
pub const MAX_REPORTED_ERRORS: usize = 8;
const MAX_ERROR_CHARS: usize = 240;
const MAX_ROOT_REFERENCES: usize = 32;

pub fn compile_validator(schema: &Value) -> Result<Validator, String> {
    jsonschema::draft7::options().should_validate_formats(false).build(schema).map_err(|error| error.to_string())
}

/// Formats `error` as a selector from `root` and a reason. Truncates the path, the reason and the quoted value.
pub fn format_validation_error(root: &str, error: &ValidationError) -> String {
    let path: String = error.instance_path().segments().map(|segment| format!(".{segment}")).collect();
    let reason = error.masked_with(format_preview(error.instance())).to_string();
    format!("{root}{}: {}", truncate_text(&path, MAX_ERROR_CHARS), truncate_text(&reason, MAX_ERROR_CHARS))
}

/// Follows the chain of `$ref`s that starts at `root`, for at most `MAX_ROOT_REFERENCES` schemas.
pub fn dereference_root(root: &SpannedValue) -> &SpannedValue {
    let chain = std::iter::successors(Some(root), |schema| resolve_reference(root, schema.get("$ref")?.as_str()?));
    chain.take(MAX_ROOT_REFERENCES).last().unwrap_or(root)
}
