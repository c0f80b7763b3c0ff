//! Wraps the `jsonschema` crate's validator, and turns its errors into messages.

use std::borrow::Cow;
use std::panic::resume_unwind;
use std::thread;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as ErrorKind};
use jsonschema::paths::LocationSegment;
use mcp_lathe_schema::{formats, keywords, pattern};
use serde_json::Value;

use super::instance::{InPlace, Instance, first_repeat, with_few_errors};
use super::interrupt::CAN_INTERRUPT;
use super::plan::Scalar;
use super::problems::{Problem, Segment, describe_value};
use crate::util::text::clip;
use crate::wire::json::{JsonRef, JsonType};

/// Compiling grows faster than the number of objects and booleans in a schema.
const MAX_PARTS: usize = 20_000;
/// The stack for one subschema in use, with room to spare in a debug build.
const FRAME_BYTES: usize = 4 << 10;
/// The stack that any thread is assumed to have left.
const SMALL_STACK: usize = 512 << 10;
/// Only address space is taken until the stack is used.
const LARGEST_STACK: usize = 1 << 30;
/// How many keys of one object are named as unknown.
const MAX_KEYS: usize = 40;

/// A compiled schema. The default dialect is 2020-12, and no file or URL is ever read.
pub(super) struct Validator {
    compiled: jsonschema::Validator<InPlace>,
    /// The most subschemas that references can put inside each other on one value.
    chain: usize,
}

/// Says what [`Validator::new`] would find wrong with `schema`, mostly without compiling it.
pub(crate) fn check_schema(schema: &Value) -> Result<(), String> {
    let is_beyond_metaschema = |keyword: &String| {
        keyword.starts_with(['$', 'p']) && !matches!(&**keyword, "properties" | "prefixItems")
    };
    let needs_compiling =
        |part: &Value| matches!(part, Value::Object(it) if it.keys().any(is_beyond_metaschema));
    let is_plain =
        count(schema, &|_| true) <= MAX_PARTS && !keywords::any_subschema(schema, &needs_compiling);
    match is_plain && jsonschema::draft202012::meta::is_valid(schema) {
        true => Ok(()),
        false => Validator::new(schema).map(drop),
    }
}

/// How many of the objects and booleans in `value` pass `test`.
fn count(value: &Value, test: &dyn Fn(&Value) -> bool) -> usize {
    let inside = match value {
        Value::Array(items) => items.iter().map(|item| count(item, test)).sum(),
        Value::Object(members) => members.values().map(|member| count(member, test)).sum(),
        _ => 0,
    };
    inside + usize::from((value.is_object() || value.is_boolean()) && test(value))
}

fn count_with(schema: &Value, keywords: &[&str]) -> usize {
    let has_keyword = |part: &Value| keywords.iter().any(|it| part.get(it).is_some());
    count(schema, &has_keyword)
}

/// The validator reads patterns as JavaScript does, and an author may have written the `regex` crate's.
fn translate_patterns(schema: &mut Value) {
    if let Value::Object(keywords) = schema {
        pattern::translate_keywords(keywords);
        keywords::for_each_subschema_mut(keywords, &mut |_, child| translate_patterns(child));
    }
}

impl Validator {
    /// Compiles `schema`, or says what is wrong with it.
    pub fn new(schema: &Value) -> Result<Self, String> {
        Self::compile(schema, false)
    }

    pub fn asserting_formats(schema: &Value) -> Result<Self, String> {
        Self::compile(schema, true)
    }

    fn compile(schema: &Value, asserts_formats: bool) -> Result<Self, String> {
        if count(schema, &|_| true) > MAX_PARTS {
            let reason = format!("it holds more than {MAX_PARTS} objects and booleans");
            return Err(reason);
        }
        let mut options = jsonschema::options_for::<InPlace>().offline();
        if asserts_formats {
            options = options.should_validate_formats(true);
        }
        let mut schema = schema.clone();
        translate_patterns(&mut schema);
        let compiled = options.build(&schema).map_err(|error| {
            let place = error.instance_path().as_str();
            let at = if place.is_empty() { "" } else { " at " };
            format!("{}{at}{place}", clip(&error.to_string(), 600))
        })?;
        let references = count_with(&schema, &["$ref", "$dynamicRef", "$recursiveRef"]);
        let combinators = [
            "allOf",
            "anyOf",
            "oneOf",
            "not",
            "if",
            "dependentSchemas",
            "dependencies",
        ];
        Ok(Self {
            compiled,
            chain: references + references.min(1) * count_with(&schema, &combinators),
        })
    }

    /// Only for a schema without references, since it runs on the caller's stack.
    pub fn accepts(&self, scalar: Scalar<'_>) -> bool {
        self.compiled.is_valid(Instance::Scalar(scalar))
    }

    /// Only for a schema without references, since it runs on the caller's stack.
    pub fn is_valid(&self, value: JsonRef<'_>) -> bool {
        self.compiled.is_valid(Instance::Text(value))
    }

    /// What is wrong with `value`. One that is too costly to check is refused for that.
    pub fn problems(&self, value: JsonRef<'_>) -> Vec<Problem> {
        let unchecked = |cause| vec![Problem::at_root(format!("cannot be checked: {cause}"))];
        self.try_validate(value).unwrap_or_else(unchecked)
    }

    /// What is wrong with `value`, or else why finding out would cost too much.
    pub fn try_validate(&self, value: JsonRef<'_>) -> Result<Vec<Problem>, String> {
        let check = || match self.is_valid(value) {
            true => Vec::new(),
            false => self.explain(value),
        };
        match self.chain * (value.document_depth() + 1) * FRAME_BYTES {
            ..=SMALL_STACK => Ok(check()),
            stack @ ..=LARGEST_STACK => thread::scope(|scope| {
                let deep = thread::Builder::new().stack_size(stack + SMALL_STACK);
                let running = deep.spawn_scoped(scope, check);
                let running = running.map_err(|error| error.to_string())?;
                Ok(running.join().unwrap_or_else(|panic| resume_unwind(panic)))
            }),
            _ => Err("it nests too deeply for a schema with so many references".into()),
        }
    }

    /// Every problem of an invalid value. If those are too many, the first, or else a general one.
    fn explain(&self, value: JsonRef<'_>) -> Vec<Problem> {
        let instance = Instance::Text(value);
        let describe = |error: ValidationError<'_>| explain(&error, value);
        let errors = || self.compiled.iter_errors(instance);
        let all = || errors().flat_map(describe).collect();
        let first = || self.compiled.validate(instance).err().map(describe);
        let found: Option<Vec<_>> = CAN_INTERRUPT.then(|| with_few_errors(all)).flatten();
        let may_try_first = CAN_INTERRUPT || self.chain == 0;
        found
            .or_else(|| may_try_first.then(|| with_few_errors(first))??)
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| vec![Problem::at_root("does not fit the schema".into())])
    }
}

fn explain(error: &ValidationError<'_>, root: JsonRef<'_>) -> Vec<Problem> {
    let (mut value, mut path) = (root, Vec::new());
    for step in error.instance_path() {
        let (child, segment) = match step {
            LocationSegment::Index(index) if value.json_type() == JsonType::Array => {
                (value.children().nth(index), Segment::Index(index))
            }
            step => {
                let key = match step {
                    LocationSegment::Property(key) => key,
                    LocationSegment::Index(digits) => Cow::Owned(digits.to_string()),
                };
                (value.get(&key), Segment::key(&key))
            }
        };
        value = child.unwrap_or(value);
        path.push(segment);
    }
    let at_key = |key: &str, message: &str| {
        let path = path.iter().cloned().chain([Segment::key(key)]).collect();
        Problem::new(path, message.into())
    };
    let found = match error.kind() {
        // The branch that got furthest into the value is the one that was meant.
        ErrorKind::AnyOf { context } | ErrorKind::OneOfNotValid { context } => {
            let reach = |found: &Vec<Problem>| found.iter().map(|problem| problem.path.len()).min();
            let of_branch =
                |errors: &Vec<_>| errors.iter().flat_map(|it| explain(it, root)).collect();
            (context.iter().map(of_branch))
                .min_by_key(|found| (std::cmp::Reverse(reach(found)), found.len()))
                .unwrap_or_default()
        }
        ErrorKind::Required { property } => {
            vec![at_key(property.as_str().unwrap_or_default(), "missing")]
        }
        ErrorKind::AdditionalProperties { unexpected }
        | ErrorKind::UnevaluatedProperties { unexpected } => {
            let keys = unexpected.iter().take(MAX_KEYS);
            keys.map(|key| at_key(key, "unknown key")).collect()
        }
        _ => Vec::new(),
    };
    if found.is_empty() {
        vec![Problem::new(path, message(error.kind(), value))]
    } else {
        found
    }
}

/// A format by its name, with an example if there is one.
pub(super) fn describe_format(name: &str) -> String {
    match formats::example(name) {
        Some(example) => format!("the format {name:?}, as in {example:?}"),
        None => format!("the format {name:?}"),
    }
}

fn message(kind: &ErrorKind, value: JsonRef<'_>) -> String {
    let length = |side: &str, limit: &u64| {
        let got = match value.json_type() {
            JsonType::String => value.string_or_text().chars().count(),
            JsonType::Object => value.members().count(),
            _ => value.children().count(),
        };
        format!("expected a length of at {side} {limit}, got {got}")
    };
    let expected = match kind {
        ErrorKind::Type { kind } => match kind {
            TypeKind::Single(name) => name.to_string(),
            TypeKind::Multiple(names) => {
                Vec::from_iter(names.iter().map(|name| name.to_string())).join(" or ")
            }
        },
        ErrorKind::Enum { options } => format!("one of {}", clip(&options.to_string(), 300)),
        ErrorKind::Constant { expected_value } => {
            clip(&expected_value.to_string(), 300).into_owned()
        }
        ErrorKind::Format { format } => describe_format(format),
        ErrorKind::Pattern { pattern } => format!("a string that matches {pattern}"),
        ErrorKind::Minimum { limit } => format!("at least {limit}"),
        ErrorKind::Maximum { limit } => format!("at most {limit}"),
        ErrorKind::ExclusiveMinimum { limit } => format!("more than {limit}"),
        ErrorKind::ExclusiveMaximum { limit } => format!("less than {limit}"),
        ErrorKind::MultipleOf { multiple_of } => format!("a multiple of {multiple_of}"),
        ErrorKind::Not { .. } | ErrorKind::FalseSchema => "something else".into(),
        ErrorKind::MinLength { limit }
        | ErrorKind::MinItems { limit }
        | ErrorKind::MinProperties { limit } => {
            return length("least", limit);
        }
        ErrorKind::MaxLength { limit }
        | ErrorKind::MaxItems { limit }
        | ErrorKind::MaxProperties { limit } => {
            return length("most", limit);
        }
        ErrorKind::UniqueItems => {
            let (first, second) = first_repeat(value).unwrap_or_default();
            return format!("items at {first} and {second} are equal");
        }
        ErrorKind::OneOfMultipleValid { .. } => {
            return "fits several forms that exclude each other".into();
        }
        other => format!("a value that passes `{}`", other.keyword()),
    };
    format!("expected {expected}, got {}", describe_value(value.text()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;
    use crate::wire::json::Document;

    /// Definitions that each lead to the next, and `link` says how.
    fn chain(length: usize, link: fn(Value) -> Value) -> Value {
        let link = |n| {
            (
                format!("d{n}"),
                link(json!({"$ref": format!("#/$defs/d{}", n + 1)})),
            )
        };
        let mut links: Map<_, _> = (0..length).map(link).collect();
        links.insert(format!("d{length}"), json!({"type": "string"}));
        json!({"$ref": "#/$defs/d0", "$defs": links})
    }

    fn nested(depth: usize) -> Value {
        (0..depth).fold(json!(1), |inner, _| json!({"left": inner}))
    }

    fn verdict(schema: Value, value: &Value) -> String {
        let text = value.to_string();
        let document = Document::new(&text).unwrap();
        let problems = Validator::new(&schema).and_then(|it| it.try_validate(document.root()));
        problems.map_or_else(
            |cause| cause,
            |found| found.into_iter().map(|it| it.message).collect(),
        )
    }

    #[test]
    fn long_chains_and_wide_fans_of_references_get_a_verdict() {
        let branch = json!({"properties": {"left": {"$ref": "#"}}, "type": "object"});
        let tree = json!({"oneOf": [{"type": "null"}, branch]});
        let either = |next| json!({"anyOf": [next, {"type": "null"}]});
        for (schema, value, expected) in [
            (chain(10_000, |next| next), json!(1), "expected string"),
            (chain(3_000, either), json!(1), "does not fit"),
            (
                chain(60, |next| json!({"allOf": [next, next]})),
                json!(1),
                "expected string",
            ),
            (
                chain(60, |next| json!({"anyOf": [next, next]})),
                json!(1),
                "does not fit",
            ),
            (
                json!({"oneOf": [branch, branch]}),
                nested(60),
                "does not fit",
            ),
            (tree, nested(127), "got the number 1"),
            (chain(3_000, |next| next), nested(100), "nests too deeply"),
            (
                chain(30_000, |next| next),
                json!(1),
                "more than 20000 objects",
            ),
        ] {
            let verdict = verdict(schema, &value);
            assert!(verdict.contains(expected), "{expected}: {verdict}");
        }
    }

    #[test]
    fn a_recursive_union_of_conditions_and_a_metaschema_take_deep_values() {
        let case = |n: u8| json!({"if": {"properties": {"op": {"const": n.to_string()}}}, "then": {"properties": {"not": {"$ref": "#"}}}});
        let value = (0..100).fold(
            json!({"op": "0"}),
            |inner, _| json!({"op": "3", "not": inner}),
        );
        for schema in [
            json!({"allOf": Vec::from_iter((0..10).map(case))}),
            json!({"$ref": "https://json-schema.org/draft/2020-12/schema"}),
        ] {
            assert_eq!(verdict(schema, &value), "");
        }
    }
}
