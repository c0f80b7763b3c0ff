//! The walk over a schema: inline, push keywords into unions, and close objects.

use serde_json::Value;

use super::definitions::DefinitionTable;
use super::merge::merge;
use super::{PortableError, declared, prose, samples, unions};
use crate::keywords::{self, Keywords, into_keywords};
use crate::{pattern, resolve};

const MAX_DEPTH: usize = 128;
const MAX_STEPS: usize = 200_000;
/// Flattening several enums makes a branch for each combination of their variants.
const MAX_BRANCHES: usize = 1_000;

/// What a subschema stands for.
#[derive(Clone, Copy, PartialEq)]
enum RewriteRole {
    Root,
    Value,
    /// A test on a value that is described elsewhere, as under `not`. It is never closed.
    Condition,
}

pub(super) struct Rewriter {
    /// Whether objects refuse the keys that they do not name, as those of an input do.
    closes: bool,
    definitions: DefinitionTable,
    /// The definitions that the result refers to, in order of first use.
    used: Vec<usize>,
    depth: usize,
    steps: usize,
}

type RewriteResult = Result<(), PortableError>;

impl Rewriter {
    /// The rewritten root, and the definitions that it still needs.
    pub fn run(mut root: Value, closes: bool) -> Result<(Keywords, Keywords), PortableError> {
        let definitions = DefinitionTable::take(&mut root)?;
        let mut rewriter = Self {
            closes,
            definitions,
            used: Vec::new(),
            depth: 0,
            steps: 0,
        };
        rewriter.schema(&mut root, RewriteRole::Root)?;
        let mut kept = Keywords::new();
        while let Some(&index) = rewriter.used.get(kept.len()) {
            let mut schema = rewriter.definitions.list[index].schema.clone();
            rewriter.schema(&mut schema, RewriteRole::Value)?;
            kept.insert(rewriter.definitions.list[index].name.clone(), schema);
        }
        Ok((into_keywords(root), kept))
    }

    fn step(&mut self) -> RewriteResult {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            return Err(PortableError::TooLarge);
        }
        Ok(())
    }

    fn schema(&mut self, value: &mut Value, role: RewriteRole) -> RewriteResult {
        let mut schema = into_keywords(value.take());
        self.nested(&mut schema, role)?;
        *value = schema.into();
        Ok(())
    }

    fn nested(&mut self, schema: &mut Keywords, role: RewriteRole) -> RewriteResult {
        self.depth += 1;
        self.step()?;
        self.keywords(schema, role)?;
        self.depth -= 1;
        Ok(())
    }

    fn keywords(&mut self, schema: &mut Keywords, role: RewriteRole) -> RewriteResult {
        prose::restore_number_sign(schema);
        self.inline(schema, role)?;
        schema.remove("$schema");
        schema.remove("nullable");

        if let Some((keyword, mut branches)) = unions::take(schema) {
            if branches.len() == 1 {
                merge(schema, branches.remove(0));
                return self.nested(schema, role);
            }
            let role = if role == RewriteRole::Root {
                RewriteRole::Value
            } else {
                role
            };
            let mut branches: Vec<Value> = branches.into_iter().map(Value::Object).collect();
            for branch in &mut branches {
                self.schema(branch, role)?;
            }
            unions::put(schema, keyword, branches);
            if keywords::branches(schema).is_some_and(|all| all.len() > MAX_BRANCHES) {
                return Err(PortableError::TooLarge);
            }
        } else {
            self.children(schema, role)?;
            if role != RewriteRole::Condition && self.closes {
                close(schema, role);
            }
            if let Some(written) = pattern::translate_keywords(schema) {
                schema.insert(declared::PATTERN.into(), written.into());
            }
        }
        samples::normalize(schema);
        Ok(())
    }

    /// Folds `$ref` and `allOf` into `schema`.
    fn inline(&mut self, schema: &mut Keywords, role: RewriteRole) -> RewriteResult {
        if !schema.contains_key("$ref") && !schema.contains_key("allOf") {
            return Ok(());
        }
        let mut pending = vec![std::mem::take(schema)];
        while let Some(mut part) = pending.pop() {
            self.step()?;
            prose::restore_number_sign(&mut part);
            if let Some(Value::Array(all)) = part.remove("allOf") {
                pending.extend(all.into_iter().rev().map(into_keywords));
            }
            match part.remove("$ref") {
                Some(Value::String(reference)) if reference.starts_with('#') => {
                    let index = self.definitions.find(&reference)?;
                    let definition = &self.definitions.list[index];
                    // A closed definition would refuse the properties that stand beside it.
                    let extended = [&part, &*schema]
                        .into_iter()
                        .chain(&pending)
                        .any(has_properties);
                    if !definition.keep_ref || extended || role == RewriteRole::Root {
                        pending.push(into_keywords(definition.schema.clone()));
                    } else {
                        self.refer(&mut part, index, reference);
                    }
                }
                Some(remote) => drop(part.insert("$ref".into(), remote)),
                None => {}
            }
            merge(schema, part);
        }
        Ok(())
    }

    fn refer(&mut self, schema: &mut Keywords, index: usize, reference: String) {
        if !self.used.contains(&index) {
            self.used.push(index);
        }
        schema.insert(
            "$ref".into(),
            self.definitions.rewrite_reference(reference).into(),
        );
    }

    fn children(&mut self, schema: &mut Keywords, role: RewriteRole) -> RewriteResult {
        let mut outcome = Ok(());
        keywords::for_each_subschema_mut(schema, &mut |keyword, child| {
            let role = match role == RewriteRole::Condition || is_condition(keyword) {
                true => RewriteRole::Condition,
                false => RewriteRole::Value,
            };
            if outcome.is_ok() && !stays_boolean(keyword, child) {
                outcome = self.schema(child, role);
            }
        });
        resolve::simplify_unevaluated(schema);
        outcome
    }
}

/// Whether the schemas under `keyword` only test a value that is described elsewhere.
pub(super) fn is_condition(keyword: &str) -> bool {
    !keyword.ends_with("roperties") && !matches!(keyword, "items" | "prefixItems")
}

/// Hosts take `true` and `false` where they open or close an object or array.
pub(super) fn stays_boolean(keyword: &str, schema: &Value) -> bool {
    match keyword {
        "additionalProperties" | "unevaluatedProperties" => schema.is_boolean(),
        _ => keyword == "items" && *schema == false,
    }
}

fn has_properties(schema: &Keywords) -> bool {
    schema.contains_key("properties") || schema.contains_key("patternProperties")
}

/// Refuses the keys that an object does not name.
///
/// Below the root, a bare `{"type": "object"}` stays open: it is how authors write "any object".
fn close(schema: &mut Keywords, role: RewriteRole) {
    if role == RewriteRole::Root && !keywords::has_assertions(schema) {
        schema.insert("type".into(), "object".into());
        schema.insert("additionalProperties".into(), true.into());
    }
    if (role == RewriteRole::Root || has_properties(schema))
        && !schema.contains_key("unevaluatedProperties")
        && !schema.contains_key("additionalProperties")
    {
        schema.insert("additionalProperties".into(), false.into());
        schema.insert(declared::IGNORES_OTHER_KEYS.into(), true.into());
    }
}
