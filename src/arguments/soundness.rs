//! Asks the validator whether a schema is valid, but about each keyword only once in a process.
//!
//! Compiling a schema takes many times as long as listing it, and the schemas of one server are
//! mostly the same few keywords with other names and descriptions.

use std::collections::{BTreeSet, HashSet};
use std::sync::{LazyLock, Mutex};

use mcp_lathe_schema::keywords::{self, Holds};
use serde_json::{Value, json};

use super::Validator;
use crate::engine::reply::JsonBuffer;
use crate::sync::lock;

/// The most claims that are remembered, and the most bytes in one.
const MAX_CLAIMS: usize = 4_096;
const MAX_CLAIM_BYTES: usize = 256;

/// Dialects in which a schema is valid if each of its keywords is. The first is the default.
const DIALECTS: [&str; 2] = [
    "https://json-schema.org/draft/2020-12/schema",
    "http://json-schema.org/draft-07/schema#",
];

/// For each dialect, schemas of one keyword that the validator has accepted, as JSON text.
static ACCEPTED: LazyLock<[Mutex<HashSet<Vec<u8>>>; 2]> = LazyLock::new(Default::default);

/// Says what [`Validator::new`] would find wrong with `schema`.
pub(crate) fn check_schema(schema: &Value) -> Result<(), String> {
    super::effort::measure(schema)?;
    if is_sound_in_parts(schema) {
        return Ok(());
    }
    Validator::new(schema).map(drop)
}

fn is_sound_in_parts(schema: &Value) -> bool {
    let stated = schema.get("$schema");
    let is_stated = |dialect: &&str| stated.is_none_or(|stated| stated == dialect);
    let Some(dialect) = DIALECTS.iter().position(is_stated) else {
        return false;
    };
    let mut accepted = lock(&ACCEPTED[dialect]);
    let mut claims = Claims {
        accepted: &accepted,
        new: BTreeSet::new(),
        text: Vec::with_capacity(64),
    };
    if !claims.add(schema, true) {
        return false;
    }
    let new = claims.new;
    if new.is_empty() {
        return true;
    }
    let parts = new.iter().map(|claim| serde_json::from_slice(claim));
    let is_sound = parts.collect::<Result<Vec<Value>, _>>().is_ok_and(|parts| {
        Validator::new(&json!({"$schema": DIALECTS[dialect], "allOf": parts})).is_ok()
    });
    if is_sound && accepted.len() < MAX_CLAIMS {
        accepted.extend(new.into_iter().filter(|c| c.len() <= MAX_CLAIM_BYTES));
    }
    is_sound
}

/// The keywords of one schema, each as a schema of its own.
struct Claims<'a> {
    accepted: &'a HashSet<Vec<u8>>,
    new: BTreeSet<Vec<u8>>,
    text: Vec<u8>,
}

impl Claims<'_> {
    /// False if a part means nothing alone, as a reference does.
    fn add(&mut self, schema: &Value, is_root: bool) -> bool {
        let Value::Object(members) = schema else {
            return schema.is_boolean();
        };
        members.iter().all(|(keyword, value)| {
            match (keyword.as_str(), keywords::holds_schemas(keyword), value) {
                ("$schema", ..) => is_root,
                (name, ..) if name.starts_with('$') || name == "dependencies" => false,
                ("patternProperties" | "contentSchema", ..) => false,
                (_, Some(Holds::ByName), Value::Object(named)) => {
                    self.claim(keyword, r#"{"":{}}"#);
                    named.values().all(|child| self.add(child, false))
                }
                (_, Some(Holds::Directly), Value::Array(list)) if !list.is_empty() => {
                    self.claim(keyword, "[{}]");
                    list.iter().all(|child| self.add(child, false))
                }
                (_, Some(Holds::Directly), _) => {
                    self.claim(keyword, "{}");
                    self.add(value, false)
                }
                (_, Some(_), _) => false,
                _ => {
                    match stand_in(keyword, value) {
                        Some(json) => self.claim(keyword, json),
                        None => self.claim_value(keyword, value),
                    }
                    true
                }
            }
        })
    }

    fn claim(&mut self, keyword: &str, json: &str) {
        self.open(keyword).put(json);
        self.close();
    }

    fn claim_value(&mut self, keyword: &str, value: &Value) {
        self.open(keyword).put_value(value);
        self.close();
    }

    fn open(&mut self, keyword: &str) -> &mut Vec<u8> {
        self.text.clear();
        self.text.put("{").put_key(keyword)
    }

    fn close(&mut self) {
        if !self.accepted.contains(self.text.put("}")) {
            self.new.insert(self.text.clone());
        }
    }
}

/// One value for all those of a keyword that differ only in the author's own words and counts.
fn stand_in(keyword: &str, value: &Value) -> Option<&'static str> {
    let are_names = |list: &[Value]| {
        let mut names: Vec<_> = list.iter().filter_map(Value::as_str).collect();
        names.sort_unstable();
        names.dedup();
        !list.is_empty() && names.len() == list.len()
    };
    match (keyword, value) {
        ("default" | "const", _) => Some("null"),
        ("description" | "title", Value::String(_)) => Some(r#""""#),
        (_, Value::Number(number))
            if number.as_u64().is_some_and(|n| (1..1 << 31).contains(&n)) =>
        {
            Some("1")
        }
        ("examples", Value::Array(_)) => Some("[]"),
        ("required" | "enum", Value::Array(list)) if are_names(list) => Some(r#"[""]"#),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYWORDS: &str = "type type description title default const examples required enum \
        minimum exclusiveMinimum multipleOf minLength pattern format uniqueItems properties properties \
        patternProperties additionalProperties items prefixItems additionalItems anyOf allOf not if then \
        dependentSchemas dependentRequired dependencies definitions propertyNames contentSchema \
        unevaluatedProperties $defs $ref $id $anchor $schema id x-own";

    fn schema(random: &mut fastrand::Rng, depth: u8) -> Value {
        let names: Vec<_> = KEYWORDS.split_whitespace().collect();
        let member = |_| (names[random.usize(..names.len())], value(random, depth));
        let count = usize::from(depth) % 2 + 1;
        (0..count).map(member).collect()
    }

    fn value(random: &mut fastrand::Rng, depth: u8) -> Value {
        let leaves = json!([
            "string", "(", "#", "#/$defs/a", "a", 1, 0, -1, 1.5, true, null, [], {}, ["a"],
            ["a", "a"], ["string", "null"], [1], {"a": ["b"]}, {"(": true}, DIALECTS[1]
        ]);
        match random.u8(..6) {
            0 if depth > 0 => schema(random, depth - 1),
            1 if depth > 0 => json!([schema(random, depth - 1)]),
            2 if depth > 0 => json!({"a": schema(random, depth - 1)}),
            _ => leaves[random.usize(..20)].clone(),
        }
    }

    #[test]
    fn parts_never_pass_where_the_whole_fails() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut passed, mut failed) = (0, 0);
        for round in 0..6_000 {
            let mut schema = schema(&mut random, 1 + round as u8 % 2);
            if round % 3 == 0 {
                schema["$schema"] = DIALECTS[1].into();
            }
            let verdict = Validator::new(&schema).map(drop);
            failed += usize::from(verdict.is_err());
            if is_sound_in_parts(&schema) {
                passed += 1;
                assert_eq!(verdict, Ok(()), "{schema}");
            }
        }
        assert!(passed > 400 && failed > 400, "{passed}, {failed}");
    }
}
