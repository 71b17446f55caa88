//! Converts a JSON Schema (draft-07) to a [`Type`], one level at a time.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexSet;

use super::{AbsenceReason, Case, Comparable, Count, Kind, Lookup, MAX_CASES, Origin, Type};
use crate::{Member, ObjectId, Schema, Span, SpannedValue};

/// A value is widened to unknown if its schema needs more subschema visits than this, or nests deeper than `MAX_DEPTH`.
const MAX_VISITS: u32 = 2048;
const MAX_DEPTH: u32 = 64;

/// Determines which fields of a schema count as always present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchemaMode {
    /// For a model's answer: only required fields are always present.
    Answer,
    /// For a run's arguments: a field with a `default` is also always present.
    Arguments,
    /// For a schema with a reported diagnostic: every permitted field counts as present, to avoid follow-on
    /// diagnostics.
    Lenient,
}

#[derive(Debug)]
struct Document {
    root: SpannedValue,
    mode: SchemaMode,
    /// Caches each `required` list as a set, because many selectors may enter one wide object.
    required: RefCell<HashMap<Option<ObjectId>, HashSet<String>>>,
}

/// The values of one kind that satisfy several schema objects at once.
#[derive(Clone, Debug)]
pub struct Constraints {
    document: Rc<Document>,
    kind: Kind,
    parts: Rc<[SpannedValue]>,
}

impl Type {
    /// The type of the values that satisfy `schema`. An unknown schema has the unknown type.
    pub fn from_schema(schema: &Schema, mode: SchemaMode) -> Self {
        schema.spanned_value().map_or_else(Self::unknown, |root| Self::from_spanned_schema(root, mode))
    }

    /// The type of the values that satisfy the schema document `root`.
    pub fn from_spanned_schema(root: &SpannedValue, mode: SchemaMode) -> Self {
        expand_schemas(&Rc::new(Document { root: root.clone(), mode, required: RefCell::default() }), [root])
    }
}

/// Resolves a `$ref` that is a JSON pointer into `root`. Returns `None` for an anchor, another document or a missing
/// target.
pub fn resolve_reference<'a>(root: &'a SpannedValue, reference: &str) -> Option<&'a SpannedValue> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    if pointer.is_empty() {
        return Some(root);
    }
    pointer.strip_prefix('/')?.split('/').try_fold(root, |parent, token| match parent.as_array() {
        Some(items) => items.get(token.parse::<usize>().ok()?),
        None => parent.get(&token.replace("~1", "/").replace("~0", "~")),
    })
}

/// The names in the `required` keyword of `schema` itself.
pub fn list_required_names(schema: &SpannedValue) -> impl Iterator<Item = &str> {
    schema.get("required").and_then(SpannedValue::as_array).into_iter().flatten().filter_map(SpannedValue::as_str)
}

impl Constraints {
    /// The kind that all the values have.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The value of the keyword `name` in each schema object that has it.
    pub fn get_keyword_values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a SpannedValue> {
        self.parts.iter().filter_map(move |part| part.get(name))
    }

    /// The numeric values of the keyword `name`.
    pub fn get_keyword_numbers<'a>(&'a self, name: &'a str) -> impl Iterator<Item = f64> {
        self.get_keyword_values(name).filter_map(SpannedValue::as_f64)
    }

    /// The intersection of the bounds in the keywords `min` and `max`, such as `minLength` and `maxLength`.
    pub fn range(&self, min: &str, max: &str) -> Count {
        let counts = |keyword| self.get_keyword_numbers(keyword).map(|count| count as u64);
        Count { min: counts(min).max().unwrap_or(0), max: counts(max).min() }
    }

    /// The possible array lengths, from `minItems`, `maxItems` and closed tuples.
    pub fn length(&self) -> Count {
        let Count { min, max } = self.range("minItems", "maxItems");
        let closed =
            self.parts.iter().filter(|part| part.get("additionalItems").and_then(SpannedValue::as_bool) == Some(false));
        let tuples = closed.filter_map(|part| part.get("items")?.as_array()).map(|items| items.len() as u64);
        Count { min, max: tuples.chain(max).min() }
    }

    /// The required property names. May contain duplicates.
    pub fn list_required_names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().flat_map(list_required_names)
    }

    fn is_required(&self, name: &str) -> bool {
        let mut required_names = self.document.required.borrow_mut();
        self.parts.iter().any(|part| {
            let collect_names = || list_required_names(part).map(str::to_owned).collect();
            required_names.entry(part.object_id()).or_insert_with(collect_names).contains(name)
        })
    }

    pub(super) fn declares(&self, name: &str) -> bool {
        self.find_declarations(name).next().is_some() || self.is_required(name)
    }

    /// The declared or required property names, without duplicates.
    pub fn list_field_names(&self) -> Vec<&str> {
        self.list_mentioned_names().collect::<IndexSet<_>>().into_iter().collect()
    }

    fn list_mentioned_names(&self) -> impl Iterator<Item = &str> {
        let declared = self
            .get_keyword_values("properties")
            .filter_map(SpannedValue::as_object)
            .flatten()
            .map(|field| field.key.as_str());
        declared.chain(self.list_required_names())
    }

    /// The default of the property `name`. A default that violates its own `type`, such as `default: null` on a string,
    /// is ignored.
    pub fn find_default(&self, name: &str) -> Option<&SpannedValue> {
        let follow_reference =
            |schema: &&SpannedValue| resolve_reference(&self.document.root, schema.get("$ref")?.as_str()?);
        self.find_declarations(name).find_map(|field| {
            let chain = std::iter::successors(Some(&field.value), follow_reference);
            chain
                .take(MAX_DEPTH as usize)
                .find_map(|schema| schema.get("default").filter(|value| Kind::is_allowed_by_type(schema, value)))
        })
    }

    pub(super) fn look_up_field(&self, name: &str) -> Lookup {
        // `additionalProperties` does not apply to a name that `patternProperties` may match.
        let schemas = self.parts.iter().filter_map(|part| {
            let additional = || part.get("additionalProperties").filter(|_| part.get("patternProperties").is_none());
            part.get("properties").and_then(|properties| properties.get(name)).or_else(additional)
        });
        let found = expand_schemas(&self.document, schemas);
        if found.cases().is_empty() {
            return Lookup::Missing;
        }
        let mode = self.document.mode;
        let has_default = mode == SchemaMode::Arguments && self.find_default(name).is_some();
        if has_default || mode == SchemaMode::Lenient || self.is_required(name) {
            return Lookup::Found(found);
        }
        if let Some(declared) = self.find_declarations(name).next() {
            return Lookup::Maybe(found, AbsenceReason::Optional(declared.key.span));
        }
        let allows_undeclared =
            self.get_keyword_values("additionalProperties").chain(self.get_keyword_values("patternProperties")).count()
                > 0;
        if allows_undeclared || self.list_mentioned_names().next().is_none() {
            Lookup::Found(found)
        } else {
            Lookup::Maybe(found, AbsenceReason::Undeclared)
        }
    }

    pub(super) fn look_up_index(&self, index: usize) -> Lookup {
        match Lookup::at_index(index, self.length(), self.get_item_type(index)) {
            Lookup::Maybe(item, _) if self.document.mode == SchemaMode::Lenient => Lookup::Found(item),
            lookup => lookup,
        }
    }

    /// The type of the array item at `index`, if the array is that long.
    pub fn get_item_type(&self, index: usize) -> Type {
        let schemas = self.parts.iter().filter_map(|part| {
            let items = part.get("items")?;
            items.as_array().map_or(Some(items), |tuple| tuple.get(index).or(part.get("additionalItems")))
        });
        expand_schemas(&self.document, schemas)
    }

    pub(super) fn get_any_item_type(&self) -> Type {
        let tuple_length = self
            .get_keyword_values("items")
            .filter_map(SpannedValue::as_array)
            .map(<[SpannedValue]>::len)
            .max()
            .unwrap_or(0);
        let possible = (0..=tuple_length).take_while(|index| *index == 0 || self.length().can_exceed(*index as u64));
        Type::union(possible.map(|index| self.get_item_type(index)))
    }

    pub(super) fn span(&self) -> Option<Span> {
        let find_keyword = |key| self.parts.iter().find_map(|part| part.member(key));
        let fields = find_keyword("properties").filter(|_| self.kind == Kind::Object);
        Some(fields.or_else(|| find_keyword("type"))?.key.span)
    }

    /// A key that is equal for constraints from the same objects of the same schema document.
    pub fn identity(&self) -> (Kind, Vec<ObjectId>) {
        let objects = self.parts.iter().chain([&self.document.root]);
        (self.kind, objects.filter_map(SpannedValue::object_id).collect())
    }

    fn find_declarations(&self, name: &str) -> impl Iterator<Item = &Member> {
        self.get_keyword_values("properties").filter_map(move |properties| properties.member(name))
    }
}

/// The type of the values that satisfy all of `schemas`.
fn expand_schemas<'a>(document: &Rc<Document>, schemas: impl IntoIterator<Item = &'a SpannedValue>) -> Type {
    let mut expansion = Expansion { root: &document.root, visits: 0 };
    let alternatives = schemas
        .into_iter()
        .try_fold(vec![Alternative::default()], |alternatives, schema| expansion.apply_schema(alternatives, schema, 0));
    alternatives.map_or_else(Type::unknown, |all| {
        all.into_iter().flat_map(|alternative| alternative.into_cases(document)).collect()
    })
}

/// One choice of branch for each `anyOf` and `oneOf` of a schema.
#[derive(Clone, Default)]
struct Alternative {
    kinds: Option<Vec<Kind>>,
    values: Option<Vec<SpannedValue>>,
    parts: Vec<SpannedValue>,
}

struct Expansion<'a> {
    root: &'a SpannedValue,
    visits: u32,
}

impl Expansion<'_> {
    /// Intersects `alternatives` with `schema`. Returns `None` if a reference does not resolve or a limit is exceeded.
    fn apply_schema(
        &mut self,
        mut alternatives: Vec<Alternative>,
        schema: &SpannedValue,
        depth: u32,
    ) -> Option<Vec<Alternative>> {
        self.visits += 1;
        if self.visits > MAX_VISITS || depth > MAX_DEPTH || alternatives.len() > MAX_CASES {
            return None;
        }
        if let Some(allows) = schema.as_bool() {
            return Some(if allows { alternatives } else { Vec::new() });
        }
        // Draft-07 ignores the sibling keywords of `$ref`.
        if let Some(reference) = schema.get("$ref") {
            return self.apply_schema(alternatives, resolve_reference(self.root, reference.as_str()?)?, depth + 1);
        }
        alternatives.iter_mut().for_each(|alternative| alternative.apply_keywords(schema));
        let branches = |keyword| schema.get(keyword).and_then(SpannedValue::as_array);
        for part in branches("allOf").into_iter().flatten() {
            alternatives = self.apply_schema(alternatives, part, depth + 1)?;
        }
        for choice in [branches("anyOf"), branches("oneOf")].into_iter().flatten() {
            let expanded = choice.iter().map(|branch| self.apply_schema(alternatives.clone(), branch, depth + 1));
            alternatives = expanded.collect::<Option<Vec<_>>>()?.concat();
        }
        Some(alternatives)
    }
}

impl Alternative {
    fn apply_keywords(&mut self, schema: &SpannedValue) {
        if let Some(declared) = Kind::list_declared_kinds(schema) {
            let includes = |kinds: &[Kind], kind: Kind| kinds.iter().any(|other| kind.is_within(*other));
            self.kinds = Some(match &self.kinds {
                Some(earlier) => Kind::ALL
                    .into_iter()
                    .filter(|kind| includes(earlier, *kind) && includes(&declared, *kind))
                    .collect(),
                None => declared,
            });
        }
        let constant = schema.get("const").map(std::slice::from_ref);
        for allowed in [constant, schema.get("enum").and_then(SpannedValue::as_array)].into_iter().flatten() {
            match &mut self.values {
                Some(values) => {
                    let allowed: HashSet<_> = allowed.iter().map(Comparable::from_spanned).collect();
                    values.retain(|value| allowed.contains(&Comparable::from_spanned(value)));
                }
                None => self.values = Some(allowed.to_vec()),
            }
        }
        self.parts.push(schema.clone());
    }

    fn into_cases(self, document: &Rc<Document>) -> Vec<Case> {
        if let Some(values) = self.values {
            let has_allowed_kind = |value: &SpannedValue| {
                self.kinds
                    .as_ref()
                    .is_none_or(|kinds| kinds.iter().any(|kind| Kind::from_value(value).is_within(*kind)))
            };
            return values
                .into_iter()
                .filter(has_allowed_kind)
                .map(|value| Case::Value(value, Origin::Allowed))
                .collect();
        }
        let implied = || self.parts.iter().find_map(Kind::infer_from_keywords).map(|kind| vec![kind]);
        let Some(kinds) = self.kinds.or_else(implied) else { return vec![Case::Unknown] };
        let parts: Rc<[SpannedValue]> = self.parts.into();
        let case = |kind| Case::Schema(Constraints { document: document.clone(), kind, parts: parts.clone() });
        kinds.into_iter().map(case).collect()
    }
}
