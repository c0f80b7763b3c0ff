//! Builds a [`Plan`] from a schema.
//!
//! A plan never refuses a value that the schema accepts. Where it cannot express all that the
//! schema says, it carries a validator for the whole document as well.

use std::collections::{HashMap, VecDeque};

use mcp_lathe_schema::formats::{self, integer_range};
use mcp_lathe_schema::keywords::{self, Keywords, is_assertion};
use mcp_lathe_schema::portable::declared;
use mcp_lathe_schema::resolve::{Resolved, Resolver};
use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::{
    ANY, Array, CachedFlag, Constraint, Float, Node, NodeId, Object, Plan, Property, ROOT, Shape,
    ShapeKind, Strings, key_order,
};
use super::validator::Validator;

/// Formats that an attribute can put on a plain `String`. The others come from types that parse them.
const CHECKED_FORMATS: [&str; 2] = ["email", "uri"];
/// What schemars writes for the keys of a map from integers.
const INTEGER_KEYS: [&str; 2] = [r"^\d+$", r"^-?\d+$"];
/// The keywords that a [`ShapeKind`] enforces itself, so that no [`Constraint`] needs them.
const STRUCTURAL: [&str; 10] = [
    "type",
    "format",
    "items",
    "prefixItems",
    "minItems",
    "maxItems",
    "properties",
    "patternProperties",
    "additionalProperties",
    "required",
];
/// Intersections of recursive schemas can go on making new subschemas.
const MAX_NODES: usize = 50_000;

/// `derived` means that the schema comes from a Rust type, so `format` names that type's limits.
pub(super) fn plan(schema: &Value, derived: bool, ignored_keys: &[String]) -> Result<Plan, String> {
    let dialect = schema.get("$schema").and_then(Value::as_str);
    // A nested `$id` changes what the references below it resolve to, so they are not followed.
    let has_id = |part: &Value| !std::ptr::eq(part, schema) && part["$id"].is_string();
    let is_one_resource = !keywords::any_subschema(schema, &has_id);
    let mut compiler = Compiler {
        resolver: Resolver::new(schema),
        derived,
        is_newest_dialect: dialect.is_none_or(|dialect| dialect.contains("/draft/2020-12/")),
        follows_references: is_one_resource,
        complete: is_one_resource,
        pending: VecDeque::from([true.into(), schema.clone()]),
        count: 2,
        ids: HashMap::new(),
    };
    let mut nodes = Vec::new();
    while let Some(source) = compiler.pending.pop_front() {
        nodes.push(compiler.shapes(&source));
    }
    for id in 0..nodes.len() {
        nodes[id].tag_key = tag_key(&nodes[id], &nodes);
    }
    nodes.iter_mut().filter(|_| derived).for_each(mark_overlaps);
    for shape in &mut nodes[ROOT].shapes {
        if let ShapeKind::Object(object) = &mut shape.kind {
            let undeclared = ignored_keys.iter().filter(|key| object.find(key).is_none());
            object.ignored = undeclared.cloned().collect();
        }
    }
    let complete = compiler.complete && compiler.is_newest_dialect;
    if !complete && !derived {
        let shapes = nodes.iter_mut().flat_map(|node| &mut node.shapes);
        shapes.for_each(|shape| shape.constraint = None);
    }
    let flattened = Vec::deserialize(&schema[declared::FLATTENED]).ok();
    let widths = nodes.iter().map(|node| node.shapes.len());
    Ok(Plan {
        widest_union: widths.max().unwrap_or(0),
        nodes,
        validator: (!complete).then(|| Validator::new(schema)).transpose()?,
        is_derived: derived,
        flattened: flattened.filter(|_| derived).unwrap_or_default(),
    })
}

struct Compiler<'s> {
    resolver: Resolver<'s>,
    derived: bool,
    is_newest_dialect: bool,
    follows_references: bool,
    /// Whether the nodes say everything that the schema does.
    complete: bool,
    /// The schemas of the nodes that have an id but no shapes yet.
    pending: VecDeque<Value>,
    count: usize,
    /// The nodes of schemas with references, by their text, so that recursion ends.
    ids: HashMap<String, NodeId>,
}

impl Compiler<'_> {
    fn node(&mut self, schema: &Value) -> NodeId {
        if self.count == MAX_NODES {
            self.complete = false;
            return ANY;
        }
        let id = match keywords::refers_in_place(schema) {
            true => *self.ids.entry(schema.to_string()).or_insert(self.count),
            false => self.count,
        };
        if id == self.count {
            self.pending.push_back(schema.clone());
            self.count += 1;
        }
        id
    }

    fn shapes(&mut self, source: &Value) -> Node {
        let mut node = Node::default();
        let is_readable = self.follows_references || !keywords::refers_in_place(source);
        let is_usable = |it: &Resolved| is_readable && (self.derived || !it.is_too_narrow);
        let Some(resolved) = self.resolver.resolve(source).ok().filter(is_usable) else {
            self.complete = false;
            node.any = true;
            return node;
        };
        self.complete &= !resolved.is_too_wide && !resolved.is_too_narrow;
        for form in &resolved.forms {
            let schema = &form.keywords;
            if !schema.keys().any(|keyword| is_assertion(keyword)) {
                // This branch takes everything, so earlier ones matter only to serde.
                if !self.derived {
                    node.shapes.clear();
                }
                node.any = node.shapes.is_empty();
                let (kind, constraint) = (ShapeKind::Any, None);
                node.shapes
                    .extend((!node.any).then_some(Shape { kind, constraint }));
                break;
            }
            let declared =
                |keyword: &str| schema.get(keyword).or(resolved.annotations.get(keyword));
            for name in types(schema) {
                node.shapes.extend(self.shape(name, schema, &declared));
            }
        }
        node
    }

    fn shape<'v>(
        &mut self,
        name: &str,
        schema: &Keywords,
        declared: &dyn Fn(&str) -> Option<&'v Value>,
    ) -> Option<Shape> {
        let mut rest: Keywords = schema
            .iter()
            .filter(|(keyword, _)| is_assertion(keyword) && keywords::concerns(keyword, name))
            .filter(|(keyword, _)| !STRUCTURAL.contains(&keyword.as_str()))
            .map(|(keyword, value)| (keyword.clone(), value.clone()))
            .collect();
        let format = schema.get("format").and_then(Value::as_str);
        let format = format.filter(|_| self.derived);
        let declared = |keyword: &str| declared(keyword).filter(|_| self.derived);
        let kind = match name {
            "null" => ShapeKind::Null,
            "boolean" => ShapeKind::Boolean,
            "integer" => integer(&mut rest, format),
            "number" => ShapeKind::Number(match format {
                Some("float") => Float::Single,
                Some("double") => Float::Double,
                _ => Float::Unknown,
            }),
            "string" => ShapeKind::String(strings(&mut rest, format, &declared)),
            "array" => ShapeKind::Array(self.array(schema)),
            "object" => {
                let is_open_to_serde = declared(declared::IGNORES_OTHER_KEYS).is_some();
                ShapeKind::Object(self.object(schema, &mut rest, is_open_to_serde))
            }
            _ => {
                self.complete = false;
                return None;
            }
        };
        let rest = (!rest.is_empty()).then_some(Value::Object(rest));
        let is_self_contained = rest.as_ref().is_none_or(is_self_contained);
        self.complete &= is_self_contained;
        Some(Shape {
            kind,
            constraint: rest.filter(|_| is_self_contained).map(Constraint::new),
        })
    }

    fn array(&mut self, schema: &Keywords) -> Array {
        let mut bound = |keyword, default| {
            let Some(value) = schema.get(keyword) else {
                return default;
            };
            self.complete &= value.is_u64();
            let bound = value.as_u64().and_then(|n| usize::try_from(n).ok());
            bound.unwrap_or(default)
        };
        let length = bound("minItems", 0)..=bound("maxItems", usize::MAX);
        let (positions, rest) = match schema.get("items") {
            Some(Value::Array(positions)) => (Some(positions), schema.get("additionalItems")),
            items if self.is_newest_dialect => {
                (schema.get("prefixItems").and_then(Value::as_array), items)
            }
            items => (None, items),
        };
        let positions = positions.into_iter().flatten();
        Array {
            positions: positions.map(|position| self.node(position)).collect(),
            rest: rest.map_or(ANY, |items| self.node(items)),
            length,
            has_overlap: false,
        }
    }

    fn object(&mut self, schema: &Keywords, rest: &mut Keywords, is_open_to_serde: bool) -> Object {
        let named = |keyword| members(schema.get(keyword));
        let required = || keywords::strings(schema.get("required"));
        let mut properties: Vec<_> = named("properties")
            .map(|(name, schema)| Property {
                name: name.clone(),
                node: self.node(schema),
                required: required().any(|key| key == name),
                aliases: keywords::strings(schema.get(declared::KEY_ALIASES))
                    .filter(|_| self.derived)
                    .map(str::to_owned)
                    .collect(),
                needs: Vec::new(),
                is_never_dropped: CachedFlag::default(),
            })
            .collect();
        properties.sort_unstable_by(|a, b| key_order(&a.name, &b.name));
        let matching = |pattern| Constraint::new(json!({ "pattern": pattern }));
        let patterns = named("patternProperties")
            .map(|(pattern, value)| (matching(pattern), self.node(value)))
            .collect();
        let others = match schema.get("additionalProperties") {
            Some(Value::Bool(false)) => None,
            others => Some(others.map_or(ANY, |others| self.node(others))),
        };
        let is_integer = |(pattern, _): (&String, _)| INTEGER_KEYS.contains(&pattern.as_str());
        let mut object = Object {
            properties,
            patterns,
            others,
            ignored: Vec::new(),
            is_open_to_serde,
            has_integer_keys: self.derived && named("patternProperties").any(is_integer),
            has_overlap: false,
        };
        if self.is_newest_dialect {
            take_dependencies(&mut object, rest);
        }
        // A plan checks each key against one subschema, and can require only listed properties.
        self.complete &= required().all(|key| object.find(key).is_some())
            && object.patterns.len() + usize::from(!object.properties.is_empty()) <= 1;
        object
    }
}

fn members(object: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    object.and_then(Value::as_object).into_iter().flatten()
}

/// The types that a schema allows.
fn types(schema: &Keywords) -> Vec<&str> {
    let mut names: Vec<_> = match schema.get("type") {
        None => keywords::TYPES.into(),
        listed => keywords::strings(listed).collect(),
    };
    if let Some(values) = keywords::allowed_values(schema) {
        names.retain(|name| values.iter().any(|value| keywords::has_type(value, name)));
    }
    names
}

/// Whether `schema` means the same when it is taken out of its document and away from the keywords
/// that stood beside it.
fn is_self_contained(schema: &Value) -> bool {
    let needs_context = |part: &Value| {
        let own: &[&str] = match std::ptr::eq(part, schema) {
            true => &["unevaluatedProperties", "unevaluatedItems"],
            false => &["format"],
        };
        let anywhere = ["$ref", "$dynamicRef", "$recursiveRef", "dependencies"];
        own.iter()
            .chain(&anywhere)
            .any(|keyword| part.get(keyword).is_some())
    };
    !keywords::any_subschema(schema, &needs_context)
}

/// The range of the Rust integer type, narrowed by any integral `minimum` and `maximum`.
fn integer(rest: &mut Keywords, format: Option<&str>) -> ShapeKind {
    let of_type = format.and_then(integer_range);
    let (low, high) = of_type.unwrap_or((i128::MIN, i128::MAX));
    let mut take = |keyword| {
        let bound = rest.get(keyword)?.as_number()?.as_i128()?;
        rest.remove(keyword).map(|_| bound)
    };
    let range =
        take("minimum").map_or(low, |n| n.max(low))..=take("maximum").map_or(high, |n| n.min(high));
    ShapeKind::Integer {
        is_narrowed: range != (low..=high),
        range,
    }
}

fn strings<'v>(
    rest: &mut Keywords,
    format: Option<&str>,
    declared: &dyn Fn(&str) -> Option<&'v Value>,
) -> Strings {
    let names = rest.remove("const").or_else(|| rest.remove("enum"));
    let names =
        names.map(|names| Vec::from_iter(keywords::strings(Some(&names)).map(str::to_owned)));
    let aliases = members(declared(declared::VARIANT_ALIASES));
    let alias = |(alias, name): (&String, &Value)| {
        let name = names.iter().flatten().find(|known| name == *known)?;
        Some((alias.clone(), name.clone()))
    };
    if let Some(format) = format.filter(|format| CHECKED_FORMATS.contains(format)) {
        rest.insert("format".into(), format.into());
    }
    if let Some(written) = declared(declared::PATTERN) {
        rest.insert(declared::PATTERN.into(), written.clone());
    }
    Strings {
        aliases: aliases.filter_map(alias).collect(),
        names,
        format: format.map(|name| (name.to_owned(), Constraint::new(formats::as_schema(name)))),
    }
}

/// Moves `dependentRequired` into the object, if it names only properties.
fn take_dependencies(object: &mut Object, rest: &mut Keywords) {
    let dependency = |(name, needed): (&String, &Value)| {
        let needed = keywords::strings(Some(needed)).map(|name| object.find(name));
        Some((object.find(name)?, needed.collect::<Option<Vec<_>>>()?))
    };
    let listed = rest.get("dependentRequired").and_then(Value::as_object);
    let found = listed.and_then(|all| all.iter().map(dependency).collect::<Option<Vec<_>>>());
    if let Some(dependencies) = found {
        rest.remove("dependentRequired");
        for (index, needs) in dependencies {
            object.properties[index].needs = needs;
        }
    }
}

fn tag_key(node: &Node, nodes: &[Node]) -> Option<String> {
    let is_tag = |property: &Property| property.required && nodes[property.node].tag().is_some();
    let has_tag = |object: &Object, key: &str| object.property(key).is_some_and(is_tag);
    let mut keys = node.objects().nth(1)?.properties.iter().map(|it| &it.name);
    keys.find(|key| node.objects().all(|object| has_tag(object, key)))
        .cloned()
}

/// Marks the shapes whose values an earlier variant of an untagged enum may take.
fn mark_overlaps(node: &mut Node) {
    for index in 1..node.shapes.len() {
        let (earlier, [shape, ..]) = node.shapes.split_at_mut(index) else {
            continue;
        };
        let mut earlier = earlier.iter().filter_map(|shape| shape.kind.object());
        match &mut shape.kind {
            // serde reads a struct from an array too.
            ShapeKind::Array(array) => array.has_overlap = earlier.any(|it| it.is_open_to_serde),
            ShapeKind::Object(object) => {
                let may_give =
                    |property: &Property| !property.required || object.takes(&property.name);
                let takes_it =
                    |it: &Object| it.is_open_to_serde && it.properties.iter().all(may_give);
                object.has_overlap = earlier.any(takes_it);
            }
            _ => {}
        }
    }
}
