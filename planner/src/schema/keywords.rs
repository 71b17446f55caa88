//! The keywords of JSON Schema draft-07.

use dw_ir::types::Kind;

/// The required form of a keyword's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    Anything,
    Boolean,
    Text,
    Pattern,
    Number,
    Positive,
    Count,
    List,
    Choices,
    Names,
    Types,
    Dialect,
    Reference,
    Schema,
    SchemaOrList,
    SchemaList,
    SchemaMap,
    Dependencies,
}

pub struct Keyword {
    pub name: &'static str,
    pub value_kind: ValueKind,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Does not affect validation.
    Annotation,
    Constrains,
    /// Has no effect on values of any other kind.
    ConstrainsOnly(Kind),
}

const fn define_annotation(name: &'static str, value_kind: ValueKind) -> Keyword {
    Keyword { name, value_kind, role: Role::Annotation }
}

const fn define_constraint(name: &'static str, value_kind: ValueKind) -> Keyword {
    Keyword { name, value_kind, role: Role::Constrains }
}

const fn define_kind_constraint(kind: Kind, name: &'static str, value_kind: ValueKind) -> Keyword {
    Keyword { name, value_kind, role: Role::ConstrainsOnly(kind) }
}

pub const KEYWORDS: &[Keyword] = &[
    define_constraint("type", ValueKind::Types),
    define_kind_constraint(Kind::Object, "properties", ValueKind::SchemaMap),
    define_kind_constraint(Kind::Object, "required", ValueKind::Names),
    define_kind_constraint(Kind::Object, "additionalProperties", ValueKind::Schema),
    define_kind_constraint(Kind::Object, "patternProperties", ValueKind::SchemaMap),
    define_kind_constraint(Kind::Object, "propertyNames", ValueKind::Schema),
    define_kind_constraint(Kind::Object, "dependencies", ValueKind::Dependencies),
    define_kind_constraint(Kind::Object, "minProperties", ValueKind::Count),
    define_kind_constraint(Kind::Object, "maxProperties", ValueKind::Count),
    define_kind_constraint(Kind::Array, "items", ValueKind::SchemaOrList),
    define_kind_constraint(Kind::Array, "additionalItems", ValueKind::Schema),
    define_kind_constraint(Kind::Array, "contains", ValueKind::Schema),
    define_kind_constraint(Kind::Array, "uniqueItems", ValueKind::Boolean),
    define_kind_constraint(Kind::Array, "minItems", ValueKind::Count),
    define_kind_constraint(Kind::Array, "maxItems", ValueKind::Count),
    define_kind_constraint(Kind::String, "pattern", ValueKind::Pattern),
    define_kind_constraint(Kind::String, "minLength", ValueKind::Count),
    define_kind_constraint(Kind::String, "maxLength", ValueKind::Count),
    define_kind_constraint(Kind::Number, "minimum", ValueKind::Number),
    define_kind_constraint(Kind::Number, "maximum", ValueKind::Number),
    define_kind_constraint(Kind::Number, "exclusiveMinimum", ValueKind::Number),
    define_kind_constraint(Kind::Number, "exclusiveMaximum", ValueKind::Number),
    define_kind_constraint(Kind::Number, "multipleOf", ValueKind::Positive),
    define_constraint("enum", ValueKind::Choices),
    define_constraint("const", ValueKind::Anything),
    define_constraint("allOf", ValueKind::SchemaList),
    define_constraint("anyOf", ValueKind::SchemaList),
    define_constraint("oneOf", ValueKind::SchemaList),
    define_constraint("not", ValueKind::Schema),
    define_constraint("if", ValueKind::Schema),
    define_constraint("then", ValueKind::Schema),
    define_constraint("else", ValueKind::Schema),
    define_constraint("$ref", ValueKind::Reference),
    define_annotation("$defs", ValueKind::SchemaMap),
    define_annotation("definitions", ValueKind::SchemaMap),
    define_annotation("$schema", ValueKind::Dialect),
    define_annotation("$id", ValueKind::Text),
    define_annotation("$comment", ValueKind::Text),
    define_annotation("title", ValueKind::Text),
    define_annotation("description", ValueKind::Text),
    define_annotation("format", ValueKind::Text),
    define_annotation("contentMediaType", ValueKind::Text),
    define_annotation("contentEncoding", ValueKind::Text),
    define_annotation("default", ValueKind::Anything),
    define_annotation("examples", ValueKind::List),
    define_annotation("readOnly", ValueKind::Boolean),
    define_annotation("writeOnly", ValueKind::Boolean),
    // Annotations from other dialects, listed so that they are not reported as misspellings.
    define_annotation("deprecated", ValueKind::Anything),
    define_annotation("example", ValueKind::Anything),
];

/// Constraints from other dialects that draft-07 ignores, each with its help text.
pub const FOREIGN_KEYWORDS: &[(&str, &str)] = &[
    ("nullable", "add `\"null\"` to `type`, as in `type: [string, \"null\"]`"),
    ("optional", "leave the property out of its object's `required`"),
    ("prefixItems", "write the list under `items`"),
    ("unevaluatedProperties", "write `additionalProperties`"),
    ("unevaluatedItems", "write `additionalItems`"),
    ("dependentRequired", "write `dependencies`"),
    ("dependentSchemas", "write `dependencies`"),
    ("min", "write `minimum`, `minItems` or `minLength`"),
    ("max", "write `maximum`, `maxItems` or `maxLength`"),
];

/// Pairs of lower and upper bounds. No value is valid if the first exceeds the second.
pub const RANGE_KEYWORDS: [(&str, &str); 4] =
    [("minItems", "maxItems"), ("minLength", "maxLength"), ("minProperties", "maxProperties"), ("minimum", "maximum")];

impl Keyword {
    pub fn from_name(name: &str) -> Option<&'static Self> {
        KEYWORDS.iter().find(|keyword| keyword.name == name)
    }
}

impl ValueKind {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Anything => "any value",
            Self::Boolean => "true or false",
            Self::Text | Self::Pattern | Self::Dialect | Self::Reference => "a string",
            Self::Number => "a number",
            Self::Positive => "a number above 0",
            Self::Count => "a whole number, 0 or more",
            Self::List => "a list",
            Self::Choices => "a list of one or more values",
            Self::Names => "a list of property names",
            Self::Types => "the name of a type, or a list of them",
            Self::Schema => "a schema",
            Self::SchemaOrList => "a schema, or a list of one or more",
            Self::SchemaList => "a list of one or more schemas",
            Self::SchemaMap | Self::Dependencies => "a mapping from names to schemas",
        }
    }
}
