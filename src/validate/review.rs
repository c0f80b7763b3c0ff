//! Finds values that a function's schema allows but its types refuse, for the contract test.

use std::collections::BTreeMap;

use mcp_lathe_schema::formats;
use serde_json::{Map, Value, json};

use super::ArgumentRules;
use super::plan::{NodeId, Object, Plan, ROOT, ShapeKind};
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
        let objects = plan.nodes.iter().flat_map(|node| node.objects());
        let patterns = objects.flat_map(|it| &it.patterns).map(|it| &it.0);
        let constraints = shapes.flat_map(|it| &it.constraint).chain(patterns);
        let faulty = constraints.filter_map(|constraint| constraint.validator().err());
        let mut findings =
            Vec::from_iter(faulty.map(|it| format!("its schema cannot be enforced: {it}")));
        if plan.is_derived && reader.write_back.is_some() {
            let samples = samples(plan, ROOT, 0);
            let found = samples.iter().filter_map(|it| try_sample(plan, reader, it));
            findings.extend(BTreeMap::from_iter(found.rev()).into_values());
        }
        findings
    }
}

/// The path and message of a finding. Errors that an imperfect sample could cause are ignored.
fn try_sample(plan: &Plan, reader: &Reader<'_>, sample: &str) -> Option<(String, String)> {
    let document = Document::new(sample).ok()?;
    let pass = SecondPass::new(plan, reader, document.root());
    let output = pass.walk(&Default::default());
    let attempt = reader.read_checked(plan, sample, &[]);
    let (problem, advice) = match attempt.outcome {
        Ok(_) => match pass.find_data_loss()? {
            problem if problem.is_from_reader => return None,
            problem if problem.message.starts_with("missing") => (problem, USE_MCP_TYPE),
            problem => (problem, REORDER),
        },
        Err(refusal) => match refusal.message() {
            message if message.contains("128 is not supported") => {
                (refusal.locate(sample), WIDE_INTEGER)
            }
            message if message.starts_with("invalid type") && output.numbers.is_empty() => {
                (refusal.locate(sample), USE_WITH)
            }
            _ => return None,
        },
    };
    let place = problem.path_text(false, "arguments");
    let (text, message) = (crate::util::text::clip(sample, 300), problem.message);
    let words =
        format!("its schema allows {text}, but that is refused at `{place}`: {message}. {advice}");
    Some((place, words))
}

/// Samples that together cover each shape of each node below `id`. The member under test comes
/// first in each, so that serde reads it even if it refuses the others.
fn samples(plan: &Plan, id: NodeId, depth: usize) -> Vec<String> {
    let mut all = Vec::new();
    for kind in plan.nodes[id].kinds().filter(|_| depth < MAX_DEPTH) {
        let mut add = |text| all.extend((all.len() < MAX_SAMPLES).then_some(text));
        match kind {
            ShapeKind::Object(object) => {
                add(minimal(plan, kind, depth).to_string());
                let named = object.properties.iter().map(|it| (&*it.name, it.node));
                let others = object.patterns.iter().map(|it| it.1).chain(object.others);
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
            ShapeKind::Array(array) if array.positions.is_empty() && *array.length.end() > 0 => {
                let length = (*array.length.start()).clamp(1, 64);
                for item in samples(plan, array.rest, depth + 1) {
                    add(format!("[{}]", vec![item; length].join(",")));
                }
            }
            _ => add(minimal(plan, kind, depth).to_string()),
        }
    }
    all
}

/// The required members of an object, and those that the property `with` needs.
fn members(plan: &Plan, object: &Object, with: Option<usize>, depth: usize) -> Map<String, Value> {
    let needs = with.map_or(&[][..], |index| &object.properties[index].needs);
    let properties = object.properties.iter().enumerate();
    properties
        .filter(|(index, it)| it.required || needs.contains(index))
        .map(|(_, it)| (it.name.clone(), simplest_value(plan, it.node, depth + 1)))
        .collect()
}

fn simplest_value(plan: &Plan, id: NodeId, depth: usize) -> Value {
    let kinds = plan.nodes[id].kinds().filter(|_| depth < 2 * MAX_DEPTH);
    // The shape with the fewest values inside ends a recursive type soonest.
    let simplest = kinds.min_by_key(|it| (matches!(it, ShapeKind::Null), it.children().len()));
    simplest.map_or(Value::Null, |kind| minimal(plan, kind, depth))
}

/// A small value of a shape, which may still break a constraint.
fn minimal(plan: &Plan, kind: &ShapeKind, depth: usize) -> Value {
    match kind {
        ShapeKind::Any | ShapeKind::Null => Value::Null,
        ShapeKind::Boolean => true.into(),
        ShapeKind::Integer { range, .. } => json!(1.min(*range.end()).max(*range.start()) as i64),
        ShapeKind::Number(_) => 1.into(),
        ShapeKind::String(strings) => {
            let name = strings.names.iter().flatten().next().map(String::as_str);
            let format = strings.format.as_ref();
            let example = format.and_then(|(name, _)| formats::example(name));
            name.or(example).unwrap_or("1").into()
        }
        ShapeKind::Array(array) => {
            let indices = 0..(*array.length.start()).min(64);
            indices
                .map(|index| simplest_value(plan, array.item(index), depth + 1))
                .collect()
        }
        ShapeKind::Object(object) => members(plan, object, None, depth).into(),
    }
}

/// Values that an enforced schema allows, as JSON text.
pub(crate) fn samples_of(schema: &Value) -> Vec<String> {
    let plan = super::compile::plan(schema, true, &[]);
    plan.map(|plan| samples(&plan, ROOT, 0)).unwrap_or_default()
}
