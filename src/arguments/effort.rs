//! Bounds the validator's work before it starts, as it has no bound of its own.
//!
//! With references, a few lines of schema can exhaust its stack, or take it years. This counts
//! every subschema that it could apply to every part of a value, and gives up early.

use std::collections::HashMap;
use std::panic::resume_unwind;
use std::thread;

use mcp_lathe_schema::keywords::{self, Slot};
use serde_json::Value;

/// Compiling grows faster than the number of objects and booleans in a schema.
const MAX_PARTS: usize = 20_000;
/// How many subschemas may be in use at once.
const MAX_DEPTH: usize = 1_000;
/// Up to so many, any thread's stack will do.
const SHALLOW: usize = 32;
/// A debug build of the validator takes about 12 kB for each.
const STACK_BYTES: usize = MAX_DEPTH * (48 << 10);
/// How many may be applied in all, and how many more for each part of the value.
const STEPS: (usize, usize) = (1_000_000, 50);

pub(super) struct Effort {
    schema: Value,
    has_subschemas: bool,
}

fn visit<'v>(value: &'v Value, visitor: &mut dyn FnMut(&'v Value)) {
    visitor(value);
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, visitor)),
        Value::Object(members) => members.values().for_each(|member| visit(member, visitor)),
        _ => {}
    }
}

impl Effort {
    pub fn new(schema: &Value) -> Result<Self, String> {
        let mut parts = 0;
        visit(schema, &mut |part| {
            parts += usize::from(part.is_object() || part.is_boolean())
        });
        if parts > MAX_PARTS {
            return Err(format!(
                "it holds more than {MAX_PARTS} objects and booleans"
            ));
        }
        Ok(Self {
            schema: schema.clone(),
            has_subschemas: parts > 1,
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
        })
    }

    fn count(&self, value: &Value, depth: usize) -> Result<(), Excess> {
        if !self.has_subschemas {
            return Ok(());
        }
        let mut steps = STEPS.0;
        visit(value, &mut |_| steps += STEPS.1);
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
}

/// What references can lead to. Where that depends on URLs, it errs towards more.
struct Targets<'s> {
    /// The root and each schema with an id, by the end of that id if it is a plain name.
    resources: Vec<(Option<&'s str>, &'s Value)>,
    anchors: HashMap<&'s str, Vec<&'s Value>>,
}

fn plain_name(url: &str) -> Option<&str> {
    let name = url
        .rsplit('/')
        .next()
        .filter(|name| !name.starts_with('.'))?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (!name.is_empty() && name.bytes().all(is_plain)).then_some(name)
}

impl<'s> Targets<'s> {
    fn of(root: &'s Value) -> Self {
        let (mut resources, mut anchors) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        visit(root, &mut |part| {
            let text = |keyword| part.get(keyword).and_then(Value::as_str);
            let id = text("$id").or(text("id"));
            if id.is_some() || std::ptr::eq(part, root) {
                resources.push((id.and_then(plain_name), part));
            }
            let in_id = id.and_then(|id| Some(id.split_once('#')?.1));
            for anchor in [text("$anchor"), text("$dynamicAnchor"), in_id]
                .into_iter()
                .flatten()
            {
                anchors.entry(anchor).or_default().push(part);
            }
        });
        Self { resources, anchors }
    }

    fn find(&self, reference: &str) -> Vec<&'s Value> {
        let (url, fragment) = reference.split_at(reference.find('#').unwrap_or(reference.len()));
        let fragment = keywords::local_pointer(fragment).unwrap_or_default();
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.anchors.get(&*fragment).cloned().unwrap_or_default();
        }
        let wanted = plain_name(url);
        let resources = self.resources.iter();
        resources
            .filter(|(name, _)| name.zip(wanted).is_none_or(|(name, wanted)| name == wanted))
            .filter_map(|(_, resource)| resource.pointer(&fragment))
            .collect()
    }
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
                let (searched, found) = (targets.resources.len(), targets.find(reference));
                self.spend(searched)?;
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

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::super::ResultRules;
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
        let checked = ResultRules::new(schema).and_then(|rules| rules.check(value));
        checked.err().unwrap_or_default()
    }

    #[test]
    fn schemas_that_would_exhaust_the_validator_are_refused() {
        let by_anchor = |n| json!({"$anchor": format!("d{n}"), "$ref": format!("#d{}", n + 1)});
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
    }
}
