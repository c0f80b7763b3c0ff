//! Reads JSON Schema into shapes, and refuses what has no Rust type.

use std::collections::{BTreeMap, HashMap, HashSet};

use mcp_lathe_schema::keywords::{self, Keywords};
use mcp_lathe_schema::resolve::{Form, ResolveError, Resolver};
use serde_json::Value;

use super::correct::IMPLIED;
use crate::Error;
use crate::generate::names::{self, Namespace};
use crate::generate::shape::{
    Definition, Definitions, Description, IntegerRange, MAX_DEPTH, Member, Object, Origin, Shape,
    schema_error, step,
};

/// Where a schema keeps its definitions.
pub const SECTIONS: [&str; 2] = ["$defs", "definitions"];

const OBJECT_KEYWORDS: [&str; 3] = ["properties", "required", "additionalProperties"];

/// The keywords that make a root schema a type in its own right.
const TYPE_KEYWORDS: [&str; 8] = [
    "type",
    "properties",
    "$ref",
    "anyOf",
    "oneOf",
    "allOf",
    "enum",
    "const",
];

/// Why `keyword` has no Rust type, if it has none.
fn unsupported(keyword: &str, lenient: bool) -> Option<&'static str> {
    Some(match keyword {
        "patternProperties" => "a member's type cannot depend on a pattern",
        "prefixItems" => "an item's type cannot depend on its position",
        "unevaluatedProperties" | "unevaluatedItems" => "a type cannot depend on what else matched",
        "$dynamicRef" | "$recursiveRef" => "a reference must have one fixed target",
        // The rest only narrow a type. A server checks them, so a tool's types can ignore them.
        _ if lenient => return None,
        "not" => "a type cannot exclude another",
        "if" => "a type cannot depend on a condition",
        "dependencies" | "dependentSchemas" => "one member cannot change another's type",
        "dependentRequired" => "one member cannot make another required",
        _ => return None,
    })
}

/// Intersections multiply shapes, so reading stops after this many per subschema, plus the base.
const BUDGET_PER_SUBSCHEMA: usize = 50;
const BASE_BUDGET: usize = 100_000;

/// Reads a tool's schema as the type `name`. A part with no Rust type becomes `Any`, and its
/// error goes into `untyped`.
pub fn lenient(root: &Value, name: &str, untyped: &mut Vec<Error>) -> Result<Definitions, Error> {
    let root = allow_unknown_members(root);
    let mut builder = ShapeBuilder::new(&root, Some(untyped));
    builder.define(String::new(), name);
    builder.finish()
}

pub fn run(root: &Value) -> Result<Definitions, Error> {
    let root = &allow_unknown_members(root);
    let mut builder = ShapeBuilder::new(root, None);
    for section in SECTIONS {
        let pointer = step("", section);
        for name in sorted(root.get(section), &pointer)?.into_keys() {
            builder.define(step(&pointer, name), name);
        }
    }
    if TYPE_KEYWORDS.iter().any(|it| root.get(it).is_some()) {
        builder.define(String::new(), root["title"].as_str().unwrap_or("Root"));
    }
    if builder.queue.is_empty() {
        let reason = "this is not a JSON Schema: it has no `$defs`, `definitions` or `type`";
        return Err(schema_error("", reason));
    }
    builder.finish()
}

/// The schema with every object allowing unknown members, so that a newer peer's additions are
/// kept.
fn allow_unknown_members(schema: &Value) -> Value {
    fn open(schema: &mut Value) {
        if let Value::Object(keywords) = schema {
            keywords.retain(|keyword, value| keyword != "unevaluatedProperties" || *value != false);
            if keywords::is_closed(keywords) {
                keywords["additionalProperties"] = true.into();
            }
            keywords::for_each_subschema_mut(keywords, &mut |_, child| open(child));
        }
    }
    let mut schema = schema.clone();
    open(&mut schema);
    schema
}

fn size(schema: &Value) -> usize {
    let mut total = 1;
    keywords::for_each_subschema(schema, &mut |_, _, child| total += size(child));
    total
}

struct ShapeBuilder<'a> {
    root: &'a Value,
    /// How many more subschemas may be read. None once reading has been given up.
    budget: Option<usize>,
    depth: usize,
    /// In lenient mode, collects the errors instead of stopping at the first.
    untyped: Option<&'a mut Vec<Error>>,
    namespace: Namespace,
    /// The Rust name of each definition, by its pointer.
    idents: HashMap<String, String>,
    /// The pointer and name of each definition that is still to be read.
    queue: std::collections::VecDeque<(String, String)>,
}

impl<'a> ShapeBuilder<'a> {
    fn new(root: &'a Value, untyped: Option<&'a mut Vec<Error>>) -> Self {
        Self {
            root,
            budget: Some(size(root) * BUDGET_PER_SUBSCHEMA + BASE_BUDGET),
            depth: 0,
            untyped,
            namespace: Namespace::default(),
            idents: HashMap::new(),
            queue: Default::default(),
        }
    }

    fn finish(mut self) -> Result<Definitions, Error> {
        let mut definitions = Definitions::new();
        while let Some((pointer, name)) = self.queue.pop_front() {
            let schema = self.root.pointer(&pointer).unwrap_or(&Value::Null);
            let ident = self.idents[&pointer].clone();
            let definition = Definition {
                shape: self.shape(schema, &pointer)?,
                prose: prose(schema),
                origin: Origin::Named { name, pointer },
            };
            definitions.insert(ident, definition);
        }
        Ok(definitions)
    }

    fn define(&mut self, pointer: String, name: &str) -> String {
        let ident = self.idents.entry(pointer).or_insert_with_key(|pointer| {
            self.queue.push_back((pointer.clone(), name.to_owned()));
            self.namespace.claim(names::type_name(name))
        });
        ident.clone()
    }

    fn shape(&mut self, schema: &Value, at: &str) -> Result<Shape, Error> {
        self.budget = self.budget.and_then(|left| left.checked_sub(1));
        if self.budget.is_none() {
            return Err(schema_error(at, ResolveError::TooManyForms.to_string()));
        }
        // Only a recursive intersection can nest deeper than the document is allowed to.
        if self.depth > 2 * MAX_DEPTH {
            self.budget = None;
            let reason = "it extends a type that contains it, so the merged type has no end";
            return Err(schema_error(at, reason));
        }
        self.depth += 1;
        let read = self.exact_shape(schema, at);
        self.depth -= 1;
        match (read, &mut self.untyped) {
            (Err(error), Some(untyped)) if self.budget.is_some() => {
                untyped.push(error);
                Ok(Shape::Any)
            }
            (read, _) => read,
        }
    }

    fn exact_shape(&mut self, schema: &Value, at: &str) -> Result<Shape, Error> {
        let keywords = match schema {
            Value::Bool(true) => return Ok(Shape::Any),
            Value::Bool(false) => return Ok(Shape::NEVER),
            Value::Object(keywords) => keywords,
            _ => return Err(schema_error(at, "a schema must be an object or a boolean")),
        };
        if keywords::is_never(keywords) {
            return Ok(Shape::NEVER);
        }
        self.check_keywords(keywords, at)?;
        let mut parts = Vec::from_iter(["$ref", "const", "enum", "anyOf", "oneOf"]);
        parts.retain(|keyword| keywords.contains_key(*keyword));
        let mut type_keywords = OBJECT_KEYWORDS.iter().chain(&["type", "items"]);
        if type_keywords.any(|keyword| keywords.contains_key(*keyword)) {
            parts.push("type");
        }
        let all = keywords
            .get("allOf")
            .map(|all| list(all, &step(at, "allOf")));
        let all = all.transpose()?.unwrap_or_default().iter().enumerate();
        let all = Vec::from_iter(all.filter(|(_, part)| constrains(part)));
        match (&parts[..], &all[..]) {
            ([], []) => Ok(Shape::Any),
            ([], [(index, only)]) => self.shape(only, &format!("{at}/allOf/{index}")),
            (["$ref"], []) => self.reference(&schema["$ref"], &step(at, "$ref")),
            ([keyword @ ("anyOf" | "oneOf")], []) => {
                let at = step(at, keyword);
                let branches = list(&schema[keyword], &at)?.iter().enumerate();
                let branches = branches.map(|(i, it)| self.shape(it, &format!("{at}/{i}")));
                Ok(Shape::Union(branches.collect::<Result<_, _>>()?))
            }
            ([_], []) => self.plain(schema, at),
            _ => self.intersection(schema, at),
        }
    }

    /// The one shape that satisfies all the parts of a schema.
    fn intersection(&mut self, schema: &Value, at: &str) -> Result<Shape, Error> {
        // A part that has a name of its own still gets its type.
        let parts = schema["allOf"].as_array().into_iter().flatten();
        for target in parts.chain([schema]).filter_map(|part| part.get("$ref")) {
            self.reference(target, &step(at, "$ref"))?;
        }
        let resolved = Resolver::new(self.root).resolve(schema);
        let forms = resolved
            .map_err(|error| schema_error(at, error.to_string()))?
            .forms;
        let shapes = forms.into_iter().map(|form| self.form(form, at));
        let mut shapes = shapes.collect::<Result<Vec<_>, _>>()?;
        Ok(match shapes.len() {
            0 | 1 => shapes.pop().unwrap_or(Shape::NEVER),
            _ => Shape::Union(shapes),
        })
    }

    fn form(&mut self, form: Form, at: &str) -> Result<Shape, Error> {
        let outside = form.keywords.get("$ref").cloned();
        if let Some(target) = form.reference.map(Value::from).or(outside) {
            return self.reference(&target, at);
        }
        let schema = Value::from(form.keywords);
        let apart = schema["allOf"].as_array().into_iter().flatten();
        let mut parts = apart.chain([&schema]).filter_map(Value::as_object);
        parts.try_for_each(|part| self.check_keywords(part, at))?;
        let shape = self.plain(&schema, at)?;
        let is_impossible = matches!(&shape, Shape::Object(object)
            if object.required.iter().any(|name| object.members[name].shape == Shape::NEVER));
        Ok(if is_impossible { Shape::NEVER } else { shape })
    }

    /// A schema with no reference or combinator.
    fn plain(&mut self, schema: &Value, at: &str) -> Result<Shape, Error> {
        match (schema.get("const"), schema.get("enum")) {
            (Some(value), _) => Ok(values(std::slice::from_ref(value))),
            (_, Some(listed)) => Ok(values(list(listed, &step(at, "enum"))?)),
            _ => self.typed(schema, at),
        }
    }

    fn check_keywords(&self, keywords: &Keywords, at: &str) -> Result<(), Error> {
        // `false` only closes an object or array, and a closed one is read like any other.
        let used = keywords.iter().filter(|(_, value)| **value != false);
        let lenient = self.untyped.is_some();
        let faults = used.filter_map(|(key, _)| Some((key, unsupported(key, lenient)?)));
        // The first in alphabetical order is reported, whatever the order in the file.
        let Some((keyword, reason)) = faults.min() else {
            return Ok(());
        };
        let reason = format!("`{keyword}` has no Rust type: {reason}");
        Err(schema_error(&step(at, keyword), reason))
    }

    fn reference(&mut self, target: &Value, at: &str) -> Result<Shape, Error> {
        let reference = target.as_str().unwrap_or("?");
        let Some(pointer) = Resolver::new(self.root).pointer(reference) else {
            let reason = match reference.starts_with('#') {
                true => format!("the reference {target} is dangling"),
                false => format!("{target} is not a reference into this file, and none is fetched"),
            };
            return Err(schema_error(at, reason));
        };
        let name = pointer.rsplit('/').next().filter(|name| !name.is_empty());
        let name = name.unwrap_or("Root").to_owned();
        Ok(Shape::Ref(self.define(pointer, &name)))
    }

    /// What `type` and the keywords for that type say.
    fn typed(&mut self, schema: &Value, at: &str) -> Result<Shape, Error> {
        let has = |keyword: &&str| schema.get(keyword).is_some();
        match schema.get("type") {
            Some(Value::Array(names)) => {
                let shapes = names.iter().map(|it| self.of_type(it, schema, at));
                Ok(Shape::Union(shapes.collect::<Result<_, _>>()?))
            }
            Some(name) => self.of_type(name, schema, at),
            None if OBJECT_KEYWORDS.iter().any(has) => self.object(schema, at),
            None if has(&"items") => self.of_type(&"array".into(), schema, at),
            None => Ok(Shape::Any),
        }
    }

    fn of_type(&mut self, name: &Value, schema: &Value, at: &str) -> Result<Shape, Error> {
        Ok(match name.as_str().unwrap_or_default() {
            "null" => Shape::Null,
            "boolean" => Shape::Boolean,
            "integer" => Shape::Integer(range(schema)),
            "number" => Shape::Number,
            "string" => Shape::String,
            "object" => self.object(schema, at)?,
            "array" if schema["items"].is_array() => {
                let reason = "an item's type cannot depend on its position";
                return Err(schema_error(&step(at, "items"), reason));
            }
            "array" => Shape::Array(Box::new(self.nested(schema, "items", at)?)),
            _ => {
                let reason = format!("{name} is not a JSON type");
                return Err(schema_error(&step(at, "type"), reason));
            }
        })
    }

    fn nested(&mut self, schema: &Value, keyword: &str, at: &str) -> Result<Shape, Error> {
        match schema.get(keyword) {
            Some(nested) => self.shape(nested, &step(at, keyword)),
            None => Ok(Shape::Any),
        }
    }

    fn object(&mut self, schema: &Value, at: &str) -> Result<Shape, Error> {
        let rest = match self.nested(schema, "additionalProperties", at)? {
            rest if rest == Shape::NEVER => Shape::Any,
            rest => rest,
        };
        let properties = step(at, "properties");
        let mut members = BTreeMap::new();
        for (name, property) in sorted(schema.get("properties"), &properties)? {
            let member = Member {
                shape: self.shape(property, &step(&properties, name))?,
                prose: prose(property),
                implied: annotation(property, IMPLIED).map(str::to_owned),
            };
            members.insert(name.to_owned(), member);
        }
        let (mut required, mut seen) = (Vec::new(), HashSet::new());
        let at = step(at, "required");
        let names = schema.get("required").map(|it| list(it, &at)).transpose()?;
        for name in names.unwrap_or_default() {
            let name = name
                .as_str()
                .ok_or_else(|| schema_error(&at, "expected names"))?;
            members.entry(name.to_owned()).or_insert_with(|| Member {
                shape: rest.clone(),
                prose: Description::default(),
                implied: None,
            });
            required.extend(seen.insert(name).then(|| name.to_owned()));
        }
        let rest = Box::new(rest);
        Ok(Shape::Object(Object {
            members,
            required,
            rest,
        }))
    }
}

fn range(schema: &Value) -> IntegerRange {
    let bound = |keywords: [&str; 2]| keywords.iter().find_map(|it| schema[it].as_f64());
    let low = bound(["minimum", "exclusiveMinimum"]).unwrap_or(f64::MIN);
    let high = bound(["maximum", "exclusiveMaximum"]).unwrap_or(f64::MAX);
    if low >= 0.0 {
        IntegerRange::Unsigned
    } else if high < i64::MAX as f64 || matches!(schema["format"].as_str(), Some("int32" | "int64"))
    {
        IntegerRange::Signed
    } else {
        IntegerRange::Either
    }
}

fn values(listed: &[Value]) -> Shape {
    let mut values = listed.to_vec();
    values.iter_mut().for_each(Value::sort_all_objects);
    Shape::Values(values)
}

fn constrains(schema: &Value) -> bool {
    match schema {
        Value::Object(keywords) => keywords::has_assertions(keywords),
        other => *other != true,
    }
}

/// A schema's own annotation, or else that of the last of its parts that has one.
fn annotation<'a>(schema: &'a Value, keyword: &str) -> Option<&'a str> {
    let mut parts = schema["allOf"].as_array().into_iter().flatten().rev();
    schema[keyword]
        .as_str()
        .or_else(|| parts.find_map(|part| annotation(part, keyword)))
}

fn prose(schema: &Value) -> Description {
    let description = annotation(schema, "description");
    Description(description.unwrap_or_default().to_owned())
}

fn list<'a>(value: &'a Value, at: &str) -> Result<&'a [Value], Error> {
    let items = value.as_array().map(Vec::as_slice);
    items.ok_or_else(|| schema_error(at, "expected an array"))
}

/// An object's members by name, so that their order in the file has no effect.
fn sorted<'a>(value: Option<&'a Value>, at: &str) -> Result<BTreeMap<&'a str, &'a Value>, Error> {
    match value {
        None => Ok(BTreeMap::new()),
        Some(Value::Object(members)) => Ok(members.iter().map(|(k, v)| (k.as_str(), v)).collect()),
        Some(_) => Err(schema_error(at, "expected an object")),
    }
}

#[cfg(test)]
#[test]
fn parts_become_one_object() {
    use serde_json::json;
    let base = json!({ "properties": { "code": { "type": "integer" }, "data": {} } });
    let both = json!({ "$ref": "#/$defs/Base", "properties": { "code": { "const": 7 } }, "required": ["code"] });
    let merged =
        json!({ "properties": { "code": { "const": 7 }, "data": {} }, "required": ["code"] });
    super::assert_rewrites(
        |_| Ok(()),
        json!({ "Base": base, "Seven": both }),
        json!({ "Base": base, "Seven": merged }),
    );
}
