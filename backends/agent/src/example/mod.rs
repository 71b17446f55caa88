//! Generates a deterministic example value for a JSON Schema.
//!
//! The example makes a workflow run as many calls as possible: booleans are true, optional fields are present, array
//! items are distinct, and null is chosen last.

mod scalar;

use std::collections::HashSet;

use dw_ir::types::{Case, Constraints, Kind, SchemaMode, Type};
use dw_ir::{ObjectId, Span, SpannedValue};
use serde_json::{Map, Value};

const DEFAULT_ITEM_COUNT: u64 = 2;
/// Beyond this value count or this recursion depth, optional fields and array items are omitted.
const OPTIONAL_VALUE_LIMIT: u32 = 2_000;
const OPTIONAL_RECURSION_LIMIT: usize = 3;
/// Generation fails beyond any of these three limits.
const MAX_VALUES: u32 = 200_000;
const MAX_DEPTH: usize = 100;
const MAX_BYTES: usize = 16 << 20;

/// Returns a value with the structure that `schema` requires. It can violate constraints that need a search, such as
/// `not`, `contains` or a look-ahead. Returns null if it would exceed 200,000 values, 100 levels or 16 MiB.
pub fn generate_example(schema: &Value) -> Value {
    generate_numbered_example(schema, 0)
}

/// Numbers the generated strings from `string_offset`, which affects no other value.
pub(crate) fn generate_numbered_example(schema: &Value, string_offset: u64) -> Value {
    let root = Type::from_spanned_schema(&SpannedValue::from_value(schema, Span::default()), SchemaMode::Answer);
    if root.is_unknown() {
        return Value::Object(Map::new());
    }
    ExampleGenerator { string_offset, ..ExampleGenerator::default() }.generate_value(&root, 0).unwrap_or_default()
}

#[derive(Default)]
struct ExampleGenerator {
    value_count: u32,
    byte_count: usize,
    string_offset: u64,
    /// The arrays and objects that are being generated, outermost first.
    ancestors: Vec<(Kind, Vec<ObjectId>)>,
}

impl ExampleGenerator {
    /// Distinct values of `variant` produce distinct results if `value_type` allows that.
    fn generate_value(&mut self, value_type: &Type, variant: u64) -> Option<Value> {
        self.value_count += 1;
        if self.value_count > MAX_VALUES || self.ancestors.len() > MAX_DEPTH || self.byte_count > MAX_BYTES {
            return None;
        }
        let (nulls, mut cases): (Vec<_>, Vec<_>) =
            value_type.cases().iter().partition(|case| case.kind() == Some(Kind::Null));
        if cases.iter().all(|case| matches!(case, Case::Value(..))) && !cases.is_empty() {
            cases.sort_by_key(|case| matches!(case, Case::Value(value, _) if value.as_bool() == Some(false)));
            let first = variant as usize % cases.len();
            cases.rotate_left(first);
        }
        cases.extend(nulls);
        if self.should_omit_optional() {
            cases.sort_by_key(|case| case.kind() == Some(Kind::Object));
        }
        cases.into_iter().find_map(|case| match case {
            Case::Value(value, _) => Some(self.record_size(value.to_value())),
            Case::Schema(schema) => self.generate_constrained(schema, variant),
            _ => Some(scalar::format_placeholder(variant).into()),
        })
    }

    fn generate_constrained(&mut self, schema: &Constraints, variant: u64) -> Option<Value> {
        let generate_container = match schema.kind() {
            Kind::Null => return Some(Value::Null),
            Kind::Boolean => return Some(true.into()),
            Kind::Integer | Kind::Number => return Some(scalar::generate_number(schema, variant)),
            Kind::String => {
                return Some(self.record_size(scalar::generate_string(schema, self.string_offset + variant).into()));
            }
            Kind::Array => Self::generate_array,
            Kind::Object => Self::generate_object,
        };
        let identity = schema.identity();
        if self.ancestors.iter().filter(|ancestor| **ancestor == identity).count() > OPTIONAL_RECURSION_LIMIT {
            return None;
        }
        self.ancestors.push(identity);
        let value = generate_container(self, schema, variant);
        self.ancestors.pop();
        value
    }

    fn record_size(&mut self, value: Value) -> Value {
        self.byte_count += value.to_string().len();
        value
    }

    fn should_omit_optional(&self) -> bool {
        let recursion_depth = self.ancestors.iter().filter(|ancestor| Some(*ancestor) == self.ancestors.last()).count();
        self.value_count > OPTIONAL_VALUE_LIMIT || recursion_depth >= OPTIONAL_RECURSION_LIMIT
    }

    fn generate_array(&mut self, schema: &Constraints, variant: u64) -> Option<Value> {
        let length = schema.length();
        let target_length =
            if self.should_omit_optional() { 0 } else { DEFAULT_ITEM_COUNT.min(length.max.unwrap_or(u64::MAX)) };
        let has_unique_items = schema.get_keyword_values("uniqueItems").any(|flag| flag.as_bool() == Some(true));
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        for index in 0..target_length.max(length.min) {
            let is_required = index < length.min;
            let Some(mut item) = self.generate_value(&schema.get_item_type(index as usize), variant + index) else {
                break;
            };
            if !seen.insert(item.to_string()) {
                match item {
                    _ if !is_required => break,
                    Value::Bool(true) if has_unique_items => item = false.into(),
                    _ => {}
                }
            }
            items.push(item);
        }
        (items.len() as u64 >= length.min).then_some(items.into())
    }

    fn generate_object(&mut self, schema: &Constraints, variant: u64) -> Option<Value> {
        let size = schema.range("minProperties", "maxProperties");
        let required: HashSet<_> = schema.list_required_names().collect();
        let mut remaining_count = size.max.unwrap_or(u64::MAX).saturating_sub(required.len() as u64);
        let case = Case::Schema(schema.clone());
        let mut fields = Map::new();
        for name in schema.list_field_names() {
            let is_required = required.contains(name);
            if !is_required && (remaining_count == 0 || self.should_omit_optional()) {
                continue;
            }
            match case.look_up(name).into_type().and_then(|field| self.generate_value(&field, variant)) {
                Some(value) => {
                    fields.insert(name.to_owned(), value);
                    remaining_count -= u64::from(!is_required);
                }
                None if is_required => return None,
                None => {}
            }
        }
        for extra in fields.len() as u64..size.min {
            let name = scalar::format_placeholder(extra);
            let value = self.generate_value(&case.look_up(&name).into_type()?, variant)?;
            fields.insert(name, value);
        }
        Some(fields.into())
    }
}
