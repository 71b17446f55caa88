//! Models the built-in functions with which coordinators commonly build their calls. The arguments of any other
//! built-in escape.

use dw_ir::{Flow, OnError, Span};

use super::calls::Arguments;
use super::effects::EffectSummary;
use super::value::{CountBound, Field, Fields, Kind, MAX_UNROLLED_ITEMS, Value};
use super::{AbstractInterpreter, create_name};
use crate::imports::get_built_in_exports;

const NONDETERMINISTIC_FUNCTIONS: [&str; 11] = [
    "Date",
    "Date.now",
    "Math.random",
    "performance.now",
    "process.hrtime",
    "process.hrtime.bigint",
    "crypto.getRandomValues",
    "crypto.randomBytes",
    "crypto.randomInt",
    "crypto.randomUUID",
    "crypto.webcrypto.randomUUID",
];

/// Globals that neither mutate nor retain their arguments, unless an argument is a function.
const NON_MUTATING_GLOBALS: [&str; 9] =
    ["JSON", "Math", "console", "String", "Number", "Boolean", "structuredClone", "assert", "path"];

/// Each method that returns an `Option` returns `None` for a built-in that is not modeled, without adding effects.
impl<'a> AbstractInterpreter<'a> {
    pub(super) fn call_built_in_method(
        &mut self,
        receiver: &Value<'a>,
        name: &str,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        let first = arguments.get(0, span);
        Some(match (&receiver.kind, name, arguments.values.len()) {
            (_, "then", 1) if matches!(first.kind, Kind::Function(_)) => {
                self.call_function(&first, vec![receiver.clone()], span).into_promise()
            }
            (_, "then" | "catch", _) => {
                let receiver = self.widen_value(receiver.clone());
                for handler in &arguments.values {
                    let result = self.run_conditionally(|interpreter| {
                        interpreter.call_function(handler, vec![receiver.clone()], span)
                    });
                    self.escape_value(&result);
                }
                receiver
            }
            (_, "finally", _) => {
                self.call_function(&first, Vec::new(), span);
                receiver.clone()
            }
            (Kind::Method(_), "bind", 1) if !arguments.has_unknown_rest => receiver.clone(),
            (Kind::String(text), "trim", _) => Value::string(text.trim(), receiver.span),
            (Kind::Array(..) | Kind::List(..) | Kind::Unknown, "map", 1) => self.transform_effects(
                |effects| effects.group_concurrent(create_name("map", span)),
                |interpreter| interpreter.map_array(receiver, &first, span),
            ),
            (Kind::Array(..) | Kind::List(..) | Kind::Unknown, "forEach", 1) => self.map_array(receiver, &first, span),
            // A negative end index counts from the end of the array, and a number with only an upper bound can be
            // negative.
            (Kind::Array(..) | Kind::List(..) | Kind::Unknown, "slice", _)
                if let CountBound { maximum: Some(end), is_upper_bound: false, .. } =
                    arguments.get(1, span).to_count_bound() =>
            {
                self.copy_array(
                    receiver,
                    CountBound::at_most(Some(end.min(receiver.get_length_bound().maximum.unwrap_or(end)))),
                    span,
                )
            }
            (Kind::Array(..) | Kind::List(..), ..) => self.call_array_method(receiver, name, arguments, span)?,
            _ => return None,
        })
    }

    fn call_array_method(
        &mut self,
        array: &Value<'a>,
        name: &str,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        let (first, length) = (arguments.get(0, span), array.get_length_bound());
        Some(match (name, array.as_unrollable_items()) {
            ("join", Some(items)) if items.iter().all(|item| item.is_nullish() != Some(true)) => {
                let separator = if matches!(first.kind, Kind::Undefined) { Value::string(",", span) } else { first };
                let pieces: Vec<_> = items.iter().flat_map(|item| [separator.clone(), item.clone()]).skip(1).collect();
                self.concatenate_values(&pieces, span)
            }
            ("join" | "includes" | "indexOf", _) => Value::unknown(span).depending_on([array]),
            ("entries", Some(items)) => {
                self.allocate_pairs((0..).map(|index| create_number(index, span)).zip(items.to_vec()), span)
            }
            ("entries" | "keys" | "values" | "toReversed", _) => self.copy_array(array, length, span),
            ("slice", _) => self.copy_array(array, length.into_upper_bound(), span),
            ("filter" | "some" | "every" | "find" | "findIndex" | "flatMap", _) if arguments.values.len() == 1 => {
                self.call_for_each_item(array, &first, &length.clone().into_upper_bound(), span);
                match name {
                    "filter" => self.copy_array(array, length.into_upper_bound(), span),
                    _ => Value::unknown(span).depending_on([array]),
                }
            }
            ("sort" | "reverse" | "fill" | "toSorted", _)
                if name == "toSorted" || matches!(array.kind, Kind::List(..)) =>
            {
                self.escape_value(&first);
                self.join_items(array);
                self.allocate_list(length, std::slice::from_ref(array), span)
            }
            _ => return None,
        })
    }

    /// Allocates an array of `bound` items from `array`.
    fn copy_array(&mut self, array: &Value<'a>, bound: CountBound, span: Span) -> Value<'a> {
        let item = self.join_items(array);
        self.allocate_list(bound, &[], span).depending_on([&item])
    }

    fn map_array(&mut self, array: &Value<'a>, callback: &Value<'a>, span: Span) -> Value<'a> {
        let Some(items) = array.as_unrollable_items().filter(|_| matches!(callback.kind, Kind::Function(_))) else {
            let result = self.call_for_each_item(array, callback, &array.get_length_bound(), span);
            return self.allocate_list(array.get_length_bound(), &[], span).depending_on(&result);
        };
        let mapped = items.iter().enumerate().map(|(index, item)| {
            let arguments = vec![item.clone(), create_number(index, span), array.clone()];
            self.run_as_single_node(callback.span, |interpreter| interpreter.call_function(callback, arguments, span))
        });
        let mapped = mapped.collect();
        self.allocate_array(mapped, span)
    }

    /// Interprets one array item. Its calls form one sequential node, even if the items run concurrently.
    pub(super) fn run_as_single_node(
        &mut self,
        span: Span,
        interpret: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        self.transform_effects(
            |effects| {
                effects.wrap_unless_empty(|effects| effects.group_nodes(create_name("steps", span), Flow::Stages))
            },
            interpret,
        )
    }

    fn call_for_each_item(
        &mut self,
        array: &Value<'a>,
        callback: &Value<'a>,
        bound: &CountBound,
        span: Span,
    ) -> Option<Value<'a>> {
        let is_inline = callback.span.file == span.file && span.range().contains(&(callback.span.start as usize));
        let head =
            if is_inline { Span { end: callback.span.start.saturating_sub(1).max(span.start), ..span } } else { span };
        let interpret = |interpreter: &mut Self, item| {
            let result = interpreter.call_function(callback, vec![item, Value::unknown(span), array.clone()], span);
            interpreter.widen_value(result)
        };
        let map = |effects: EffectSummary| effects.wrap_in_map(create_name("each", head), bound, None, OnError::Fail);
        self.transform_effects(
            |effects| effects.wrap_unless_empty(map),
            |interpreter| interpreter.run_with_joined_item(array, interpret),
        )
    }

    fn allocate_pairs(&mut self, pairs: impl IntoIterator<Item = (Value<'a>, Value<'a>)>, span: Span) -> Value<'a> {
        let pair = |(key, value)| {
            self.extend_call_path("pair", |interpreter| interpreter.allocate_array(vec![key, value], span))
        };
        let pairs = pairs.into_iter().map(pair).collect();
        self.allocate_array(pairs, span)
    }

    pub(super) fn list_keys(&mut self, object: &Value<'a>, span: Span) -> Value<'a> {
        let keys = object.list_entries().map(|entries| entries.into_iter().map(|(key, _)| key).collect());
        keys.map_or(Value::unknown(span), |keys| self.allocate_array(keys, span))
    }

    pub(super) fn call_built_in_function(
        &mut self,
        path: &str,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        let (root, member) = path.split_once('.').unwrap_or((path, "default"));
        let is_unavailable = get_built_in_exports(root).is_some_and(|mut all| all.all(|export| export != member));
        if is_unavailable && !member.contains('.') {
            self.warn_unavailable_global(path, span);
        }
        let first = arguments.get(0, span);
        Some(match path {
            _ if NONDETERMINISTIC_FUNCTIONS.contains(&path) => {
                Value { nondeterminism_source: Some(span), ..self.widen_values(&arguments.values, span) }
            }
            "Object.freeze" => first,
            "Promise.resolve" | "Promise.all" => first.into_promise(),
            "Promise.allSettled" => self.copy_array(&first, first.get_length_bound(), span),
            "Object.keys" => self.list_keys(&first, span),
            "Object.values" => {
                self.allocate_array(first.list_entries()?.into_iter().map(|(_, value)| value).collect(), span)
            }
            "Object.entries" => self.allocate_pairs(first.list_entries()?, span),
            "Object.fromEntries" => self.allocate_object(collect_fields(&first)?, span),
            "Array.from" if arguments.values.len() <= 2 => {
                self.call_array_from(&first, arguments.values.get(1), span)?
            }
            "Array" => self.allocate_sparse_array(arguments, span)?,
            "Array.isArray" => {
                Value::new(first.get_type_name().map_or(Kind::Unknown, |_| Kind::Bool(first.is_array())), span)
            }
            "String" if arguments.values.len() == 1 => self.concatenate_values(&arguments.values, span),
            "Math.min" => {
                let maximum = arguments.values.iter().filter_map(|value| value.to_count_bound().maximum).min();
                Value::new(Kind::Count(CountBound::at_most(maximum)), span).depending_on(&arguments.values)
            }
            "__dw.require" => {
                let (name, _) = self.graph.modules.get_key_value(&*first.as_text()?)?;
                self.widen_value(Value::new(Kind::Module(name), span))
            }
            _ if NON_MUTATING_GLOBALS.contains(&root)
                && arguments.values.iter().all(|value| value.get_type_name() != Some("function")) =>
            {
                Value::unknown(span).depending_on(&arguments.values)
            }
            _ => return None,
        })
    }

    /// Models `Array(length)`. Most methods skip empty slots, so `length` is only an upper bound.
    fn allocate_sparse_array(&mut self, arguments: &Arguments<'a>, span: Span) -> Option<Value<'a>> {
        let [length] = &arguments.values[..] else { return None };
        Some(self.allocate_list(CountBound::at_most(Some(length.to_count_bound().maximum?.max(1))), &[], span))
    }

    fn call_array_from(&mut self, source: &Value<'a>, callback: Option<&Value<'a>>, span: Span) -> Option<Value<'a>> {
        let bound = match &source.kind {
            Kind::Object(_, fields) if fields.len() == 1 => fields.get("length")?.value.as_ref()?.to_count_bound(),
            Kind::Array(..) | Kind::List(..) => {
                self.join_items(source);
                source.get_length_bound()
            }
            _ => return None,
        };
        let array = self.extend_call_path("source", |interpreter| match bound.as_exact() {
            Some(count) if count <= MAX_UNROLLED_ITEMS => {
                interpreter.allocate_array(vec![Value::unknown(span); count], span)
            }
            _ => interpreter.allocate_list(bound, &[], span),
        });
        Some(callback.map_or(array.clone(), |callback| self.map_array(&array, callback, span)).depending_on([source]))
    }

    pub(super) fn construct_built_in(
        &mut self,
        class: &Value<'a>,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        let Kind::Global(name) = &class.kind else { return None };
        Some(match (&**name, &arguments.values[..]) {
            ("Date", []) => Value { nondeterminism_source: Some(span), ..Value::unknown(span) },
            ("Promise", [executor]) => {
                self.call_function(executor, Arguments::with_unknown_rest(Vec::new()), span);
                Value::unknown(span)
            }
            ("Array", _) => self.allocate_sparse_array(arguments, span)?,
            ("Set", [items]) if items.is_array() => {
                self.copy_array(items, items.get_length_bound().into_upper_bound(), span)
            }
            _ => return None,
        })
    }
}

fn create_number<'a>(index: usize, span: Span) -> Value<'a> {
    Value::new(Kind::Number(index as f64), span)
}

/// Models `Object.fromEntries` for known pairs with known keys.
fn collect_fields<'a>(pairs: &Value<'a>) -> Option<Fields<'a>> {
    let field = |pair: &Value<'a>| match pair.as_unrollable_items()? {
        [key, value] => Some((key.as_text()?.to_string(), Field { key_span: key.span, value: Some(value.clone()) })),
        _ => None,
    };
    pairs.as_unrollable_items()?.iter().map(field).collect()
}
