//! The schema that accepts exactly what two others both do.

use serde_json::{Value, json};

use crate::keywords::{self, ANYTHING, Keywords, has_assertions, is_assertion, take_assertions};

/// Keywords whose meaning depends on the others of their group.
const MEMBERS: [&str; 3] = ["properties", "patternProperties", "additionalProperties"];
const ITEMS: [&str; 3] = ["prefixItems", "items", "additionalItems"];
const CONTAINS: [&str; 3] = ["contains", "minContains", "maxContains"];
const CONDITION: [&str; 3] = ["if", "then", "else"];

/// Keywords that apply a schema to the same value, and so evaluate its members and items.
const IN_PLACE: [&str; 8] = [
    "$ref",
    "$dynamicRef",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "dependentSchemas",
    "contains",
];

/// Narrows `schema` to the values that `other` accepts too. What cannot be combined goes under
/// `allOf`.
pub(crate) fn intersect(schema: &mut Keywords, mut other: Keywords) {
    if schema.is_empty() {
        *schema = other;
        return;
    }
    if [&*schema, &other].into_iter().all(has_assertions) {
        if has_unevaluated(schema) {
            let own = take_assertions(schema);
            push_all_of(schema, own);
        }
        if has_unevaluated(&other) {
            push_all_of(schema, take_assertions(&mut other));
        }
        intersect_values(schema, &mut other);
        intersect_group(schema, &mut other, MEMBERS, members);
        intersect_group(schema, &mut other, ITEMS, items);
        intersect_group(schema, &mut other, CONTAINS, |_, _| None);
        intersect_group(schema, &mut other, CONDITION, |_, _| None);
    }
    let mut apart = Keywords::new();
    for (keyword, value) in other {
        match schema.get_mut(&keyword) {
            Some(present) => apart.extend(combine(&keyword, present, value).map(|v| (keyword, v))),
            None => drop(schema.insert(keyword, value)),
        }
    }
    if apart.remove("type").is_some() {
        schema.insert("not".into(), json!({}));
    }
    push_all_of(schema, apart);
}

fn has_unevaluated(schema: &Keywords) -> bool {
    schema.contains_key("unevaluatedProperties") || schema.contains_key("unevaluatedItems")
}

fn push_all_of(schema: &mut Keywords, part: Keywords) {
    if !part.is_empty()
        && let Value::Array(all) = schema.entry("allOf").or_insert_with(|| json!([]))
    {
        all.push(part.into());
    }
}

fn intersect_values(schema: &mut Keywords, other: &mut Keywords) {
    let (Some(ours), Some(theirs)) = (listed(schema), listed(other)) else {
        return;
    };
    let shared = ours.into_iter().filter(|value| contains(&theirs, value));
    let shared = Vec::from_iter(shared.cloned());
    for keyword in ["enum", "const"] {
        schema.remove(keyword);
        other.remove(keyword);
    }
    match shared.is_empty() {
        true => schema.insert("not".into(), json!({})),
        false => schema.insert("enum".into(), shared.into()),
    };
}

fn contains(list: &[&Value], value: &Value) -> bool {
    list.iter().any(|other| keywords::equal(other, value))
}

/// The values that `const` and `enum` both allow, if there is either.
fn listed(schema: &Keywords) -> Option<Vec<&Value>> {
    let mut values = Vec::from_iter(keywords::allowed_values(schema)?);
    if let (true, Some(Value::Array(all))) = (schema.contains_key("const"), schema.get("enum")) {
        values.retain(|value| contains(&Vec::from_iter(all), value));
    }
    Some(values)
}

/// If both schemas have keywords of `group`, joins them or moves those of `other` to `allOf`.
fn intersect_group(
    schema: &mut Keywords,
    other: &mut Keywords,
    group: [&str; 3],
    join: fn(&Keywords, &Keywords) -> Option<Keywords>,
) {
    let has_any = |schema: &Keywords| group.iter().any(|keyword| schema.contains_key(*keyword));
    if !has_any(schema) || !has_any(other) {
        return;
    }
    let theirs = Keywords::from_iter(group.iter().filter_map(|it| other.remove_entry(*it)));
    if group.iter().all(|it| schema.get(*it) == theirs.get(*it)) {
        return;
    }
    match join(schema, &theirs) {
        Some(joined) => schema.extend(joined),
        None => push_all_of(schema, theirs),
    }
}

/// A subschema for what both accept. It is resolved only when it is read, so recursion ends.
fn both(a: &Value, b: &Value) -> Value {
    let is_any =
        |schema: &Value| *schema == true || schema.as_object().is_some_and(Keywords::is_empty);
    match (a, b) {
        _ if a == b || is_any(b) => a.clone(),
        _ if is_any(a) => b.clone(),
        (Value::Bool(false), _) | (_, Value::Bool(false)) => false.into(),
        _ => json!({ "allOf": [a, b] }),
    }
}

fn members(a: &Keywords, b: &Keywords) -> Option<Keywords> {
    let [named, patterns, others] = MEMBERS.map(|keyword| [a.get(keyword), b.get(keyword)]);
    // Which keys a pattern takes from `additionalProperties` cannot be told from the keywords.
    if patterns.iter().any(Option::is_some) && others.iter().any(Option::is_some) {
        return None;
    }
    let join_by_key = |maps: [Option<&Value>; 2], absent: [Option<&Value>; 2]| {
        let keys = maps.iter().flatten().filter_map(|map| map.as_object());
        let joined = keys.flat_map(Keywords::keys).map(|key| {
            let of = |side: usize| maps[side].and_then(|map| map.get(key)).or(absent[side]);
            let schema = both(of(0).unwrap_or(ANYTHING), of(1).unwrap_or(ANYTHING));
            (key.clone(), schema)
        });
        maps[0].or(maps[1]).map(|_| Value::Object(joined.collect()))
    };
    let joined = [
        join_by_key(named, others),
        join_by_key(patterns, [None; 2]),
        both_if_any(others),
    ];
    Some(group_of(MEMBERS, joined))
}

fn items(a: &Keywords, b: &Keywords) -> Option<Keywords> {
    let [positions, rest, _] = ITEMS.map(|keyword| [a.get(keyword), b.get(keyword)]);
    // Before draft 2020-12, an array in `items` describes a tuple.
    if rest.iter().flatten().any(|items| items.is_array()) {
        return None;
    }
    let at = |side: usize, index: usize| {
        let position = positions[side].and_then(|list| list.get(index));
        position.or(rest[side]).unwrap_or(ANYTHING)
    };
    let lengths = positions.iter().flatten().filter_map(|it| it.as_array());
    let length = lengths.map(Vec::len).max();
    let joined = length.map(|n| (0..n).map(|i| both(at(0, i), at(1, i))).collect());
    Some(group_of(ITEMS, [joined, both_if_any(rest), None]))
}

fn both_if_any([a, b]: [Option<&Value>; 2]) -> Option<Value> {
    a.or(b)
        .map(|_| both(a.unwrap_or(ANYTHING), b.unwrap_or(ANYTHING)))
}

fn group_of(group: [&str; 3], values: [Option<Value>; 3]) -> Keywords {
    let present = |(keyword, value): (&str, Option<Value>)| Some((keyword.to_owned(), value?));
    group.into_iter().zip(values).filter_map(present).collect()
}

/// Combines two values of one keyword into `present`. Returns `value` if they cannot be combined.
fn combine(keyword: &str, present: &mut Value, value: Value) -> Option<Value> {
    if *present == value {
        return None;
    }
    match (keyword, present, value) {
        ("description", Value::String(text), Value::String(more)) => {
            *text = keywords::join_descriptions(text, &more);
        }
        ("required" | "allOf", Value::Array(list), Value::Array(mut more)) => {
            more.retain(|item| !list.contains(item));
            list.append(&mut more);
        }
        ("dependentRequired", Value::Object(by_key), Value::Object(more)) => {
            for (key, needed) in more {
                combine("required", by_key.entry(key).or_insert(json!([])), needed);
            }
        }
        ("type", present, value) => {
            let mut shared = Vec::new();
            for ours in keywords::strings(Some(present)) {
                shared.extend(keywords::strings(Some(&value)).filter_map(|theirs| {
                    match (ours, theirs) {
                        ("number", "integer") | ("integer", "number") => Some("integer"),
                        _ => (ours == theirs).then_some(ours),
                    }
                }));
            }
            shared.dedup();
            match shared[..] {
                [] => return Some(value),
                [one] => *present = one.into(),
                _ => *present = shared.into(),
            }
        }
        (_, present, value) => match keywords::is_lower_bound(keyword) {
            Some(lower) => tighten(present, value, lower),
            None => return is_assertion(keyword).then_some(value),
        },
    }
    None
}

/// Keeps the stricter of two lower or upper bounds.
pub(crate) fn tighten(bound: &mut Value, other: Value, lower: bool) {
    if keywords::compare_numbers(bound, &other).is_some_and(|order| order.is_lt() == lower) {
        *bound = other;
    }
}

/// The part of `schema` that concerns values of one type, unless it allows none of them.
pub(crate) fn of_type(name: &str, schema: &Keywords) -> Option<Keywords> {
    let concerns = |(keyword, _): &(&String, &Value)| keywords::concerns(keyword, name);
    let part = schema.iter().filter(concerns);
    let mut part = Keywords::from_iter(part.map(|(key, value)| (key.clone(), value.clone())));
    if let Some(Value::Array(values)) = part.get_mut("enum") {
        values.retain(|value| keywords::has_type(value, name));
    }
    let is_possible = |values: Vec<&Value>| values.iter().any(|it| keywords::has_type(it, name));
    if !listed(&part).is_none_or(is_possible) {
        return None;
    }
    if name == "null" {
        part.retain(|keyword, _| !matches!(keyword.as_str(), "enum" | "format"));
    }
    part.insert("type".into(), name.into());
    Some(part)
}

/// Turns `unevaluated…` into `additionalProperties` or `items` where they mean the same.
pub(crate) fn simplify_unevaluated(schema: &mut Keywords) {
    if !has_unevaluated(schema) || IN_PLACE.iter().any(|it| schema.contains_key(*it)) {
        return;
    }
    for (keyword, plain) in [
        ("unevaluatedProperties", "additionalProperties"),
        ("unevaluatedItems", "items"),
    ] {
        if let Some(others) = schema.remove(keyword) {
            schema.entry(plain).or_insert(others);
        }
    }
}
