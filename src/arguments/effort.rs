//! Bounds the validator's work before it starts, as it has no bound of its own.
//!
//! With references, a few lines of schema can exhaust its stack, or take it years. This counts
//! every subschema that it could apply to every part of a value, and gives up early.

use std::panic::resume_unwind;
use std::thread;

use mcp_lathe_schema::keywords::{self, Slot};
use serde_json::Value;

use super::references::{Targets, visit};

/// Compiling grows faster than the number of objects and booleans in a schema.
const MAX_PARTS: usize = 20_000;
/// How many subschemas may be in use at once.
const MAX_DEPTH: usize = 1_000;
/// Up to so many, any thread's stack will do.
const SHALLOW: usize = 32;
/// A debug build of the validator takes about 12 kB for each.
const STACK_BYTES: usize = MAX_DEPTH * (48 << 10);
/// How many may be applied to any value.
const STEPS: usize = 1_000_000;
/// How many more for each part of the value: as many as the schema has, within these bounds.
const STEPS_PER_PART: (usize, usize) = (50, 1_000);

pub(super) struct Effort {
    schema: Value,
    parts: usize,
}

/// How many subschemas it may have, if that is few enough to compile.
pub(super) fn measure(schema: &Value) -> Result<usize, String> {
    let mut parts = 0;
    visit(schema, &mut |part| {
        parts += usize::from(part.is_object() || part.is_boolean())
    });
    if parts > MAX_PARTS {
        return Err(format!(
            "it holds more than {MAX_PARTS} objects and booleans"
        ));
    }
    Ok(parts)
}

impl Effort {
    pub fn new(schema: &Value) -> Result<Self, String> {
        Ok(Self {
            parts: measure(schema)?,
            schema: schema.clone(),
        })
    }

    /// Runs `check` on a stack that is deep enough for `value`, or says why it must not be tried.
    pub fn within_bounds<T: Send>(
        &self,
        value: &Value,
        check: impl Fn() -> T + Sync,
    ) -> Result<T, String> {
        let run = |depth| self.count(value, depth).map(|()| check());
        let counted = match run(SHALLOW) {
            Err(Excess::Depth) => thread::scope(|scope| {
                let deep = thread::Builder::new().stack_size(STACK_BYTES);
                let running = deep.spawn_scoped(scope, || run(MAX_DEPTH));
                running.map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)))
            })
            .map_err(|error| error.to_string())?,
            counted => counted,
        };
        counted.map_err(|excess| match excess {
            Excess::Depth => format!("it takes more than {MAX_DEPTH} subschemas inside each other"),
            Excess::Steps => "there are too many ways to read it".into(),
            Excess::Reference => "a reference in its schema has an unusual spelling".into(),
        })
    }

    fn count(&self, value: &Value, depth: usize) -> Result<(), Excess> {
        if self.parts == 1 && self.schema.get("$ref").is_none() {
            return Ok(());
        }
        let (mut steps, per_part) = (STEPS, self.parts.clamp(STEPS_PER_PART.0, STEPS_PER_PART.1));
        visit(value, &mut |_| steps = steps.saturating_add(per_part));
        let mut count = Count {
            root: &self.schema,
            targets: None,
            in_use: Vec::new(),
            depth,
            steps,
        };
        count.apply(&self.schema, value)
    }
}

enum Excess {
    Depth,
    Steps,
    Reference,
}

struct Count<'s> {
    root: &'s Value,
    /// Found at the first reference.
    targets: Option<Targets<'s>>,
    in_use: Vec<(*const Value, *const Value)>,
    depth: usize,
    steps: usize,
}

impl<'s> Count<'s> {
    fn spend(&mut self, steps: usize) -> Result<(), Excess> {
        self.steps = self.steps.checked_sub(steps).ok_or(Excess::Steps)?;
        Ok(())
    }

    fn apply(&mut self, schema: &'s Value, value: &Value) -> Result<(), Excess> {
        self.spend(1)?;
        let pair = (schema as *const _, value as *const _);
        // The validator reports a cycle itself.
        if self
            .in_use
            .iter()
            .rev()
            .take_while(|it| it.1 == pair.1)
            .any(|it| *it == pair)
        {
            return Ok(());
        }
        if self.in_use.len() == self.depth {
            return Err(Excess::Depth);
        }
        self.in_use.push(pair);
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            if let Some(reference) = schema.get(keyword).and_then(Value::as_str) {
                let targets = self.targets.get_or_insert_with(|| Targets::of(self.root));
                let (searched, found) = (targets.resource_count(), targets.find(reference));
                self.spend(searched)?;
                // The validator has the metaschemas built in. They take a few subschemas for each level of a value.
                match (reference.contains("json-schema.org/"), found.is_empty()) {
                    (true, _) if self.depth < MAX_DEPTH => return Err(Excess::Depth),
                    (false, true) => return Err(Excess::Reference),
                    _ => {}
                }
                for target in found {
                    self.apply(target, value)?;
                }
            }
        }
        let dependencies = schema.get("dependencies").and_then(Value::as_object);
        for dependency in dependencies.into_iter().flat_map(|named| named.values()) {
            self.apply(dependency, value)?;
        }
        let mut outcome = Ok(());
        keywords::for_each_subschema(schema, &mut |keyword, slot, child| {
            if outcome.is_ok() {
                outcome = self.apply_under(schema, (keyword, slot), child, value);
            }
        });
        self.in_use.pop();
        outcome
    }

    fn apply_under(
        &mut self,
        parent: &Value,
        (keyword, slot): (&str, Slot<'_>),
        schema: &'s Value,
        value: &Value,
    ) -> Result<(), Excess> {
        let mut apply = |part| self.apply(schema, part);
        match (keywords::applies_to(keyword), keyword, slot, value) {
            (_, "$defs" | "definitions", ..) => Ok(()),
            (_, "then", ..) if has_another_tag(&parent["if"], value) => Ok(()),
            (None, ..) | (_, "dependentSchemas", ..) => apply(value),
            (_, "properties", Slot::Name(name), _) => value.get(name).map_or(Ok(()), apply),
            (Some("array"), _, Slot::Index(index), _) => value.get(index).map_or(Ok(()), apply),
            (Some("array"), _, _, Value::Array(items)) => items.iter().try_for_each(apply),
            (_, "propertyNames", _, Value::Object(members)) => {
                members.keys().try_for_each(|_| apply(&Value::Null))
            }
            (Some("object"), _, _, Value::Object(members)) => {
                let is_taken = |key: &str| {
                    keyword != "patternProperties" && parent["properties"].get(key).is_some()
                };
                let mut others = members.iter().filter(|(key, _)| !is_taken(key));
                others.try_for_each(|(_, member)| apply(member))
            }
            _ => Ok(()),
        }
    }
}

/// Whether `condition` fixes a member of `value` to other strings than it holds.
fn has_another_tag(condition: &Value, value: &Value) -> bool {
    let differs = |(name, property): (&String, &Value)| {
        let allowed = property
            .as_object()
            .filter(|it| !it.contains_key("$ref"))
            .and_then(keywords::allowed_values);
        value[name].is_string() && allowed.is_some_and(|allowed| !allowed.contains(&value[name]))
    };
    // Older dialects ignore what stands beside a reference.
    condition.get("$ref").is_none()
        && condition["properties"]
            .as_object()
            .is_some_and(|all| all.iter().any(differs))
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::super::validator::Validator;
    use super::*;

    /// Definitions that each lead to the next, and `link` says how.
    fn chain(length: usize, link: fn(usize) -> Value) -> Value {
        let mut links: Map<_, _> = (0..length).map(|n| (format!("d{n}"), link(n))).collect();
        links.insert(
            format!("d{length}"),
            json!({"$anchor": format!("d{length}"), "type": "string"}),
        );
        json!({"$ref": "#/$defs/d0", "$defs": links})
    }

    fn next(n: usize) -> Value {
        json!({"$ref": format!("#/$defs/d{}", n + 1)})
    }

    fn nested(depth: usize) -> Value {
        (0..depth).fold(json!(1), |inner, _| json!({"left": inner}))
    }

    fn verdict(schema: Value, value: &Value) -> String {
        let problems = Validator::new(&schema).and_then(|validator| validator.judge(value));
        problems.map_or_else(
            |cause| cause,
            |found| found.into_iter().map(|it| it.message).collect(),
        )
    }

    #[test]
    fn schemas_that_would_exhaust_the_validator_are_refused() {
        let by_anchor = |n| json!({"$anchor": format!("d{n}"), "$ref": format!("#d{}", n + 1)});
        let by_url = |n| json!({"$ref": format!("mcp-lathe:///schema.json#/$defs/d{}", n + 1)});
        let branch = json!({"properties": {"left": {"$ref": "#"}}, "type": "object"});
        for (schema, value, cause) in [
            (chain(3_000, next), json!(1), "inside each other"),
            (chain(3_000, by_anchor), json!(1), "inside each other"),
            (
                chain(60, |n| json!({"allOf": [next(n), next(n)]})),
                json!(1),
                "too many ways",
            ),
            (
                json!({"oneOf": [branch, branch]}),
                nested(60),
                "too many ways",
            ),
            (chain(3_000, by_url), json!(1), "inside each other"),
            (
                json!({"$ref": "#/$defs/a/allOf/00", "$defs": {"a": {"allOf": [{}]}}}),
                json!(1),
                "unusual spelling",
            ),
            (chain(30_000, next), json!(1), "more than 20000 objects"),
        ] {
            let verdict = verdict(schema, &value);
            assert!(verdict.contains(cause), "{cause}: {verdict}");
        }
    }

    #[test]
    fn up_to_the_bounds_the_validator_judges() {
        let tree = json!({"oneOf": [{"type": "null"}, {"type": "object", "properties": {"left": {"$ref": "#"}}}]});
        let many =
            json!({"items": {"oneOf": [{"type": "string"}, {"$ref": "#"}]}, "type": "array"});
        assert!(verdict(chain(MAX_DEPTH - 2, next), &json!(1)).contains("expected string"));
        assert!(verdict(chain(450, next), &json!(1)).contains("expected string"));
        assert!(verdict(tree, &nested(127)).contains("got the number 1"));
        assert_eq!(verdict(many, &json!(vec!["a"; 300_000])), "");
        let titled = Vec::from_iter((0..250).map(|n| json!({"const": n, "title": "A country"})));
        assert_eq!(
            verdict(json!({"items": {"oneOf": titled}}), &json!(vec![0; 6_000])),
            ""
        );
    }

    #[test]
    fn a_recursive_union_of_conditions_and_a_metaschema_take_deep_values() {
        let case = |n: u8| json!({"if": {"properties": {"op": {"const": n.to_string()}}}, "then": {"properties": {"not": {"$ref": "#"}}}});
        let value = (0..100).fold(
            json!({"op": "0"}),
            |inner, _| json!({"op": "3", "not": inner}),
        );
        assert_eq!(
            verdict(json!({"allOf": Vec::from_iter((0..10).map(case))}), &value),
            ""
        );
        assert_eq!(
            verdict(
                json!({"$ref": "https://json-schema.org/draft/2020-12/schema"}),
                &value
            ),
            ""
        );
    }
}
