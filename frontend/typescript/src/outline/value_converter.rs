//! Converts an abstract value to a [`SpannedValue`], which the rules of the declarative frontend can validate.

use std::collections::HashMap;
use std::rc::Rc;

use dw_ir::{MAX_DEPTH, Member, Span, Spanned, SpannedValue, SpannedValueKind};

use super::value::{Field, Fields, Kind, Value};

/// The nodes beyond this count in one value, and those deeper than `MAX_DEPTH`, are converted to `Computed`.
const MAX_NODES: usize = 50_000;

/// The object keys whose values were converted to `Computed` although they need separate handling.
#[derive(Default)]
pub struct SpecialKeys {
    /// The keys whose value is `undefined`.
    pub undefined: Vec<Spanned<String>>,
    /// The keys that are present only under a condition.
    pub conditional: Vec<Span>,
}

/// Caches converted objects, so that a schema that several calls share is checked once.
#[derive(Default)]
pub struct ValueConverter<'a> {
    /// The converted value and node count of each object. The `Rc` prevents reuse of the object's address.
    cache: HashMap<*const Fields<'a>, (Rc<Fields<'a>>, SpannedValueKind, usize)>,
    special_keys: SpecialKeys,
    node_count: usize,
    /// The number of truncations and special keys so far. An object that contains one is not cached.
    inexact_count: usize,
}

impl Value<'_> {
    pub fn to_spanned_value(&self) -> SpannedValue {
        ValueConverter::default().convert_root(self).0
    }
}

impl<'a> ValueConverter<'a> {
    pub fn convert_root(&mut self, value: &Value<'a>) -> (SpannedValue, SpecialKeys) {
        self.node_count = 0;
        (self.convert_value(value, 0), std::mem::take(&mut self.special_keys))
    }

    fn convert_value(&mut self, value: &Value<'a>, depth: usize) -> SpannedValue {
        self.node_count += 1;
        let kind = match &value.kind {
            _ if self.node_count > MAX_NODES || depth > MAX_DEPTH => self.mark_inexact(),
            Kind::Null | Kind::Undefined => SpannedValueKind::Null,
            Kind::Bool(flag) => SpannedValueKind::Bool(*flag),
            Kind::Number(_) if let Some(Ok(number)) = value.as_text().map(|text| text.parse()) => {
                SpannedValueKind::Number(number)
            }
            Kind::String(text) => SpannedValueKind::String(text.clone()),
            Kind::Array(_, items) => {
                SpannedValueKind::Array(items.iter().map(|item| self.convert_value(item, depth + 1)).collect())
            }
            Kind::Object(_, fields) => self.convert_object(fields, depth),
            _ => SpannedValueKind::Computed,
        };
        SpannedValue { span: value.span, kind }
    }

    /// Only objects at depth 1, which are option values, are cached. At a greater depth, a cached value could exceed
    /// `MAX_DEPTH`.
    fn convert_object(&mut self, fields: &Rc<Fields<'a>>, depth: usize) -> SpannedValueKind {
        if let Some((_, kind, node_count)) = self.cache.get(&Rc::as_ptr(fields)).filter(|_| depth == 1) {
            self.node_count += node_count;
            return kind.clone();
        }
        let (node_count, inexact_count) = (self.node_count, self.inexact_count);
        let kind = SpannedValueKind::Object(
            fields.iter().map(|(key, field)| self.convert_member(key, field, depth + 1)).collect(),
        );
        if depth == 1 && self.inexact_count == inexact_count {
            self.cache.insert(Rc::as_ptr(fields), (fields.clone(), kind.clone(), self.node_count - node_count));
        }
        kind
    }

    fn convert_member(&mut self, key: &str, field: &Field<'a>, depth: usize) -> Member {
        let key = Spanned::new(key.to_owned(), field.key_span);
        match &field.value {
            Some(Value { kind: Kind::Undefined, .. }) => self.special_keys.undefined.push(key.clone()),
            Some(value) => return Member { key, value: self.convert_value(value, depth) },
            None => self.special_keys.conditional.push(key.span),
        }
        Member { value: SpannedValue { span: key.span, kind: self.mark_inexact() }, key }
    }

    fn mark_inexact(&mut self) -> SpannedValueKind {
        self.inexact_count += 1;
        SpannedValueKind::Computed
    }
}
