//! Validates a value against a grammar rule, and returns a normalized copy.
//!
//! In the copy, misspelt and misplaced keys are corrected and unknown keys are removed. A value that is invalid, or
//! that a script computes, is null. Lowering therefore never reports the same error again.

mod argv;
mod keys;
mod unknown_fields;

use std::time::Duration;

use dw_ir::{Diagnostic, Member, Profile, SpannedValue, SpannedValueKind};

use crate::grammar::{FILE_PROFILES, MAX_ID_CHARS};
use crate::spec::Rule;
use crate::{Field, Reader, codes};

const MAX_DURATION: Duration = Duration::from_hours(30 * 24);

/// Adds each violation of `rule` to `diagnostics`, and returns the normalized value of `field`.
///
/// In the result, misspelt and misplaced keys are corrected, unknown keys are removed, and invalid or computed values
/// are null.
pub fn validate_grammar(field: Field, rule: &Rule, diagnostics: &mut Vec<Diagnostic>) -> SpannedValue {
    GrammarValidator { reader: Reader { diagnostics }, grammar: rule }.normalize_value(field, rule)
}

struct GrammarValidator<'a> {
    reader: Reader<'a>,
    /// Root rule, which is searched for the objects that do accept an unknown key.
    grammar: &'a Rule,
}

impl GrammarValidator<'_> {
    fn normalize_value(&mut self, field: Field, rule: &Rule) -> SpannedValue {
        let kind = field.filter_known().and_then(|field| self.validate_field(field, rule));
        SpannedValue { span: field.value.span, kind: kind.unwrap_or(SpannedValueKind::Null) }
    }

    /// Returns `None` if the value was reported as invalid, or contains a computed value and cannot be checked.
    fn validate_field(&mut self, field: Field, rule: &Rule) -> Option<SpannedValueKind> {
        match rule {
            Rule::Any | Rule::Schema if field.value.contains_computed() => return None,
            Rule::Any => {}
            Rule::Boolean => _ = self.reader.read_boolean(field)?,
            Rule::Integer(minimum, maximum) => _ = self.reader.read_integer(field, *minimum..=*maximum)?,
            Rule::Choice(choices) => {
                return Some(SpannedValueKind::String(self.reader.read_choice(field, choices)?.into()));
            }
            Rule::Profile => return self.validate_profile(field),
            Rule::Text(max_chars) => self.validate_text(field, *max_chars)?,
            Rule::Template => self.validate_text(field, usize::MAX)?,
            Rule::Data => _ = self.reader.read_str(field)?,
            Rule::VariableName => self.validate_variable_name(field)?,
            Rule::Selector => self.validate_selector(field)?,
            Rule::Id => self.validate_id(field)?,
            Rule::Duration => self.validate_duration(field)?,
            Rule::Schema => self.validate_schema(field)?,
            Rule::Argv => return self.validate_argv(field),
            Rule::List { element, may_be_empty } => return self.validate_list(field, element, *may_be_empty),
            Rule::Object(spec) => return self.validate_object(field, spec),
            Rule::Either(description, rules) => return self.validate_alternatives(field, description, rules),
        }
        Some(field.value.kind.clone())
    }

    fn validate_alternatives(&mut self, field: Field, description: &str, rules: &[Rule]) -> Option<SpannedValueKind> {
        match Rule::select_alternative(rules, field.value) {
            Some(rule) => self.correct_type_tag(field, rule, rules).or_else(|| self.validate_field(field, rule)),
            None if let [argv @ Rule::Argv, ..] = rules => self.validate_field(field, argv),
            None => {
                let takes_selector =
                    rules.iter().any(|rule| matches!(rule, Rule::Object(spec) if spec.find_key("select").is_some()));
                let selector =
                    field.value.as_str().filter(|_| takes_selector).map(|text| text.trim_matches(['{', '}', ' ']));
                let help = selector.map(|selector| format!("write `{{select: {selector}}}`"));
                self.reader.report_error(Diagnostic { help, ..field.build_type_error(description) })
            }
        }
    }

    fn validate_list(&mut self, field: Field, element: &Rule, may_be_empty: bool) -> Option<SpannedValueKind> {
        if field.value.as_array().is_none() && element.accepts_type(field.value) {
            return self.reader.report_error(
                field.build_type_error("a list").help("even a single entry goes in `[ ]`, or after `- `"),
            );
        }
        let entries = self.reader.read_list(field)?;
        if entries.is_empty() && !may_be_empty {
            return self.reader.report_error(field.build_value_error("must not be empty"));
        }
        if matches!(element, Rule::Either(_, [Rule::Argv, ..])) {
            self.reject_flat_command_list(field)?;
        }
        let list = SpannedValue {
            span: field.value.span,
            kind: SpannedValueKind::Array(self.merge_split_entries(&entries, element).into()),
        };
        Some(SpannedValueKind::Array(
            field.with_value(&list).entries().map(|entry| self.normalize_value(entry, element)).collect(),
        ))
    }

    /// Reports and merges adjacent entries that are one object, split by an extra `- `.
    fn merge_split_entries(&mut self, entries: &[Field], element: &Rule) -> Vec<SpannedValue> {
        let mut merged_entries: Vec<SpannedValue> = Vec::with_capacity(entries.len());
        for entry in entries {
            match merged_entries.last_mut() {
                Some(last)
                    if let Some(merged) = merge_disjoint_objects(last, entry.value)
                        .filter(|merged| element.is_distinctive_match(merged)) =>
                {
                    *last = merged;
                    let message = "this starts a new entry, but its fields belong to the one before";
                    let diagnostic = Diagnostic::error(codes::MISSING_FIELD, entry.name_span, message);
                    self.reader.diagnostics.push(diagnostic.help("replace the `- ` before it with spaces"));
                }
                _ => merged_entries.push(entry.value.clone()),
            }
        }
        merged_entries
    }

    /// Reports an object whose keys match another alternative than its `type` selects, and validates it as that
    /// alternative.
    fn correct_type_tag(&mut self, field: Field, tagged_rule: &Rule, rules: &[Rule]) -> Option<SpannedValueKind> {
        let tagged_spec = tagged_rule.as_object_spec()?;
        let unknown_member = tagged_spec.find_unknown_field(field.value)?;
        let matching_spec =
            rules.iter().filter_map(Rule::as_object_spec).find(|spec| spec.has_valid_keys(field.value))?;
        let (tag, tag_span) = (matching_spec.tag?, field.value.get("type")?.span);
        let help = format!("these are the fields of {}: write `type: {tag}`", matching_spec.name);
        self.reader.diagnostics.push(unknown_fields::build_unknown_field_error(tagged_spec, unknown_member).help(help));
        let retag = |mut member: Member| {
            if *member.key == "type" {
                member.value = SpannedValue::from_value(&tag.into(), tag_span);
            }
            member
        };
        let members = field.value.as_object()?.iter().cloned().map(retag).collect();
        self.validate_object(
            field.with_value(&SpannedValue { span: field.value.span, kind: SpannedValueKind::Object(members) }),
            matching_spec,
        )
    }

    fn validate_profile(&mut self, field: Field) -> Option<SpannedValueKind> {
        if field.value.as_str() != Some(Profile::Fleet.name()) {
            return self.validate_field(field, &Rule::Choice(&FILE_PROFILES));
        }
        self.reader.report_error(
            Diagnostic::error(codes::FLEET_IN_FILE, field.value.span, "a workflow file cannot ask for `fleet`")
                .help("write `large` here, and start the run with `--profile fleet`"),
        )
    }

    fn validate_text(&mut self, field: Field, max_chars: usize) -> Option<()> {
        let text = self.reader.read_str(field)?;
        if text.trim().is_empty() {
            return self.reader.report_error(field.build_value_error("must not be empty"));
        }
        if text.len() > max_chars && text.chars().count() > max_chars {
            return self
                .reader
                .report_error(field.build_value_error(format_args!("must have at most {max_chars} characters")));
        }
        Some(())
    }

    fn validate_selector(&mut self, field: Field) -> Option<()> {
        let help = match (&field.value.kind, field.value.get("select").and_then(SpannedValue::as_str)) {
            (SpannedValueKind::String(_), _) => return Some(()),
            (SpannedValueKind::Number(_), _) => "put quotes around it".to_owned(),
            (_, Some(selector)) => format!("write just `{selector}`"),
            _ => "write the path to one value: names and positions, joined by dots".to_owned(),
        };
        self.reader.report_error(field.build_type_error("a selector").help(help))
    }

    /// A malformed id is reported but kept, so that references to it still resolve.
    fn validate_id(&mut self, field: Field) -> Option<()> {
        let id = self.reader.read_str(field)?;
        let Some(reason) = find_id_error(&id) else { return Some(()) };
        self.reader.diagnostics.push(
            Diagnostic::error(codes::BAD_ID, id.span, format!("`{}` is not an id", id.value))
                .label(reason)
                .help("use letters, digits, `-` and `_`, as in `review-api`"),
        );
        Some(())
    }

    fn validate_variable_name(&mut self, field: Field) -> Option<()> {
        let name = self.reader.read_str(field)?.value;
        if name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        {
            return Some(());
        }
        let help = if name.contains('=') {
            "`env` passes variables through by name; to set a value, write `[env, NAME=VALUE, PROGRAM]` in `run`"
        } else {
            "use letters, digits and `_`, and do not start with a digit, as in `NPM_TOKEN`"
        };
        self.reader.report_error(field.build_value_error("must be the name of an environment variable").help(help))
    }

    fn validate_duration(&mut self, field: Field) -> Option<()> {
        let reason = match parse_duration(field.value) {
            Some(Duration::ZERO) => "must be longer than zero",
            Some(duration) if duration > MAX_DURATION => "must be at most 30 days",
            Some(_) => return Some(()),
            None => "must be a duration",
        };
        let diagnostic =
            field.build_value_error(reason).help("write a number and a unit, such as `90s`, `10m` or `1h 30m`");
        self.reader.report_error(Diagnostic { code: codes::BAD_DURATION, ..diagnostic })
    }

    fn validate_schema(&mut self, field: Field) -> Option<()> {
        let diagnostic = match field.value.as_object() {
            Some([]) => field.build_value_error("must not be empty"),
            Some(_) => return Some(()),
            None => field.build_type_error("a JSON Schema"),
        };
        self.reader.report_error(diagnostic.help("write the schema in place, starting with `type: object`"))
    }
}

/// Concatenates two objects. Returns `None` if either is empty or if they share a key.
fn merge_disjoint_objects(first: &SpannedValue, second: &SpannedValue) -> Option<SpannedValue> {
    let (first_members, second_members) = (first.as_object()?, second.as_object()?);
    let are_disjoint = !first_members.is_empty()
        && !second_members.is_empty()
        && second_members.iter().all(|other| first.get(&other.key).is_none());
    are_disjoint.then(|| SpannedValue {
        span: first.span,
        kind: SpannedValueKind::Object([first_members, second_members].concat().into()),
    })
}

/// Parses a string such as `90s` or `1h 30m`. The range is not checked.
pub fn parse_duration(value: &SpannedValue) -> Option<Duration> {
    humantime::parse_duration(value.as_str()?).ok()
}

/// Returns the reason why `id` is malformed, or `None` if it is a valid id.
pub fn find_id_error(id: &str) -> Option<String> {
    if !id.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return Some("an id starts with a letter from A to Z".to_owned());
    }
    match id.chars().find(|&character| !character.is_ascii_alphanumeric() && !"._-".contains(character)) {
        Some(character) => Some(format!("an id cannot hold {character:?}")),
        None => (id.len() > MAX_ID_CHARS).then(|| format!("an id has at most {MAX_ID_CHARS} characters")),
    }
}
