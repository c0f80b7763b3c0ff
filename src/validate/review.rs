//! Tries a function's types on values that its schema allows, to tell the author of a mismatch.

use std::collections::BTreeMap;

use mcp_lathe_schema::formats;
use serde_json::{Map, Value, json};

use super::ArgumentRules;
use super::plan::{Kind, NodeId, Object, Plan, ROOT, Shape};
use super::reader::Reader;
use super::second_pass::SecondPass;
use crate::wire::json::Document;

/// How deep samples go into a type, and how many one type gets.
const MAX_DEPTH: usize = 8;
const MAX_SAMPLES: usize = 500;

const USE_WITH: &str = "If it has a `deserialize_with` or `with`, add `#[schemars(with = \"…\")]` with the type that is read.";
const WIDE_INTEGER: &str = "serde reads no 128-bit integer inside a tagged or untagged enum or a flattened field; use `u64`, `i64` or a string there.";
const REORDER: &str = "Put the variant with the most fields or the widest bounds first, add `#[serde(deny_unknown_fields)]`, or give the enum a tag.";
const USE_MCP_TYPE: &str = "Put `#[mcp_type]` on the type with the flattened `Option`, so that its schema says which fields go together.";

impl ArgumentRules {
    /// What the author should mend, as values that the schema allows would be refused.
    pub fn review(&self, reader: &Reader<'_>) -> Vec<String> {
        let plan = match &self.plan {
            Ok(plan) => plan,
            Err(reason) => return vec![format!("its schema cannot be enforced: {reason}")],
        };
        let shapes = plan.nodes.iter().flat_map(|node| &node.shapes);
        let patterns = plan
            .nodes
            .iter()
            .flat_map(|node| node.objects())
            .flat_map(|it| &it.patterns);
        let constraints = shapes
            .filter_map(|it| it.constraint.as_ref())
            .chain(patterns.map(|it| &it.0));
        let faulty = constraints.filter_map(|constraint| constraint.validator().err());
        let mut findings =
            Vec::from_iter(faulty.map(|it| format!("its schema cannot be enforced: {it}")));
        if plan.is_derived && reader.write_back.is_some() {
            let samples = samples(plan, ROOT, 0);
            let found = samples
                .iter()
                .filter_map(|sample| try_sample(plan, reader, sample));
            findings.extend(BTreeMap::from_iter(found.rev()).into_values());
        }
        findings
    }
}

/// The place and the words of a finding. A sample may also fail for a reason that is its own fault.
fn try_sample(plan: &Plan, reader: &Reader<'_>, sample: &str) -> Option<(String, String)> {
    let document = Document::new(sample).ok()?;
    let pass = SecondPass::new(plan, reader, document.root());
    let draft = pass.walk(&Default::default());
    let attempt = reader.read_checked(plan, sample, &[]);
    let (problem, advice) = match attempt.outcome {
        Ok(_) => match pass.misreading()? {
            problem if problem.is_from_reader => return None,
            problem if problem.message.starts_with("missing") => (problem, USE_MCP_TYPE),
            problem => (problem, REORDER),
        },
        Err(refusal) => match refusal.message() {
            message if message.contains("128 is not supported") => {
                (refusal.locate(sample), WIDE_INTEGER)
            }
            message if message.starts_with("invalid type") && draft.numbers.is_empty() => {
                (refusal.locate(sample), USE_WITH)
            }
            _ => return None,
        },
    };
    let place = match problem.spell(false) {
        root if root.is_empty() => "arguments".into(),
        path => path,
    };
    let (text, message) = (crate::util::text::clip(sample, 300), problem.message);
    let words =
        format!("its schema allows {text}, but that is refused at `{place}`: {message}. {advice}");
    Some((place, words))
}

/// Values that between them have each shape of each node below `id`. In each text the member that
/// it is about comes first, so that it is read whatever becomes of the others.
fn samples(plan: &Plan, id: NodeId, depth: usize) -> Vec<String> {
    let mut all = Vec::new();
    for shape in plan.nodes[id].shapes.iter().filter(|_| depth < MAX_DEPTH) {
        let mut add = |text| all.extend((all.len() < MAX_SAMPLES).then_some(text));
        match &shape.kind {
            Kind::Object(object) => {
                add(least(plan, shape, depth).to_string());
                let named = object
                    .properties
                    .iter()
                    .map(|it| (it.name.as_str(), it.node));
                let others = object
                    .patterns
                    .iter()
                    .map(|(_, node)| *node)
                    .chain(object.others);
                for (key, node) in named.chain(others.map(|node| ("1", node))) {
                    let mut rest = members(plan, object, object.find(key), depth);
                    rest.remove(key);
                    let rest = Value::from(rest).to_string();
                    let comma = if rest == "{}" { "" } else { "," };
                    for inner in samples(plan, node, depth + 1) {
                        add(format!("{{{}:{}{comma}{}", json!(key), inner, &rest[1..]));
                    }
                }
            }
            Kind::Array(array) if array.positions.is_empty() && *array.length.end() > 0 => {
                let length = (*array.length.start()).clamp(1, 64);
                for item in samples(plan, array.rest, depth + 1) {
                    add(format!("[{}]", vec![item; length].join(",")));
                }
            }
            _ => add(least(plan, shape, depth).to_string()),
        }
    }
    all
}

/// The required members of an object, and those that the property `with` needs.
fn members(plan: &Plan, object: &Object, with: Option<usize>, depth: usize) -> Map<String, Value> {
    let needs = with.map_or(&[][..], |index| &object.properties[index].needs);
    let wanted = object
        .properties
        .iter()
        .enumerate()
        .filter(|(index, it)| it.required || needs.contains(index));
    wanted
        .map(|(_, it)| (it.name.clone(), first(plan, it.node, depth + 1)))
        .collect()
}

fn first(plan: &Plan, id: NodeId, depth: usize) -> Value {
    let shapes = plan.nodes[id]
        .shapes
        .iter()
        .filter(|_| depth < 2 * MAX_DEPTH);
    // The shape with the fewest values inside ends a recursive type soonest.
    let simplest = shapes.min_by_key(|shape| {
        (
            matches!(shape.kind, Kind::Null),
            shape.kind.children().len(),
        )
    });
    simplest.map_or(Value::Null, |shape| least(plan, shape, depth))
}

/// A small value of a shape, which may still break a constraint.
fn least(plan: &Plan, shape: &Shape, depth: usize) -> Value {
    match &shape.kind {
        Kind::Any | Kind::Null => Value::Null,
        Kind::Boolean => true.into(),
        Kind::Integer { range, .. } => json!(1.min(*range.end()).max(*range.start()) as i64),
        Kind::Number(_) => 1.into(),
        Kind::String(strings) => {
            let name = strings.names.iter().flatten().next().map(String::as_str);
            let example = strings
                .format
                .as_ref()
                .and_then(|(name, _)| formats::example(name));
            name.or(example).unwrap_or("1").into()
        }
        Kind::Array(array) => {
            let indices = 0..(*array.length.start()).min(64);
            indices
                .map(|index| first(plan, array.item(index), depth + 1))
                .collect()
        }
        Kind::Object(object) => members(plan, object, None, depth).into(),
    }
}

/// Values that an enforced schema allows, as JSON text.
pub(crate) fn samples_of(schema: &Value) -> Vec<String> {
    let plan = super::compile::plan(schema, true, &[]);
    plan.map(|plan| samples(&plan, ROOT, 0)).unwrap_or_default()
}
