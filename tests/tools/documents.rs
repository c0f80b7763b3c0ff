//! Seeded documents for a published schema, and ways to spoil them.

use fastrand::Rng;
use serde_json::{Map, Value, json};

/// A value of the right shape, which may still break a constraint.
pub fn sample(schema: &Value, root: &Value, rng: &mut Rng, depth: usize) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return sample(root.pointer(&reference[1..]).unwrap(), root, rng, depth);
    }
    if let Some(branches) = schema["anyOf"].as_array() {
        let index = if depth > 4 {
            0
        } else {
            rng.usize(..branches.len())
        };
        return sample(&branches[index], root, rng, depth);
    }
    if let Some(values) = schema["enum"].as_array() {
        return rng.choice(values).unwrap().clone();
    }
    let bound = |keyword: &str, default: i64| schema[keyword].as_i64().unwrap_or(default);
    match schema["type"].as_str().unwrap_or("boolean") {
        "null" => Value::Null,
        "boolean" => rng.bool().into(),
        "integer" => {
            let (low, high) = (bound("minimum", i64::MIN), bound("maximum", i64::MAX));
            [low, high, rng.i64(low..=high)][rng.usize(..3)].into()
        }
        "number" => (f64::from(rng.u8(1..)) - 0.5).into(),
        "string" => match schema["format"].as_str() {
            Some("uuid") => uuid::Uuid::from_u128(rng.u128(..)).to_string(),
            Some("date") => format!("2026-07-{}", rng.u8(10..29)),
            Some("date-time") => format!("2026-07-28T{}:00:00Z", rng.u8(10..24)),
            Some("ipv4") => format!("192.0.2.{}", rng.u8(..)),
            _ => (0..rng.i64(1..=bound("maxLength", 5)))
                .map(|_| rng.char('a'..='m'))
                .collect(),
        }
        .into(),
        "array" => {
            let longest = bound("maxItems", if depth > 4 { 0 } else { 3 });
            let length = rng.i64(bound("minItems", 0)..=longest);
            (0..length)
                .map(|index| schema["prefixItems"].get(index as usize))
                .map(|item| sample(item.unwrap_or(&schema["items"]), root, rng, depth + 1))
                .collect()
        }
        _ => object(schema, root, rng, depth + 1).into(),
    }
}

fn object(schema: &Value, root: &Value, rng: &mut Rng, depth: usize) -> Map<String, Value> {
    let mut members = Map::new();
    for (key, property) in schema["properties"].as_object().unwrap() {
        let required = schema["required"]
            .as_array()
            .is_some_and(|keys| keys.contains(&json!(key)));
        if required || (depth < 5 && rng.bool()) {
            members.insert(key.clone(), sample(property, root, rng, depth));
        }
    }
    let by_pattern = schema["patternProperties"]
        .as_object()
        .and_then(|map| map.values().next());
    let others = by_pattern.or(schema
        .get("additionalProperties")
        .filter(|others| **others != false));
    for others in others.into_iter().cycle().take(rng.usize(..3)) {
        members.insert(rng.u16(..).to_string(), sample(others, root, rng, depth));
    }
    members
}

/// A random value inside `value`, or else itself.
pub fn somewhere<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let width = value
        .as_array()
        .map(Vec::len)
        .or(value.as_object().map(Map::len))
        .unwrap_or(0);
    if width == 0 || rng.u8(..4) == 0 {
        return value;
    }
    let child = match value {
        Value::Array(items) => &mut items[rng.usize(..width)],
        object => object
            .as_object_mut()
            .unwrap()
            .values_mut()
            .nth(rng.usize(..width))
            .unwrap(),
    };
    somewhere(child, rng)
}

/// Changes one value in a way that no repair undoes. The result may happen to be valid.
pub fn spoil(value: &mut Value, rng: &mut Rng) {
    let strangers = [
        json!(true),
        json!(0),
        json!(-1),
        json!(300),
        json!(5_000_000_000_u64),
        json!(1.5),
        json!("Zz"),
        json!("Unit"),
        json!([1, 2]),
        json!({}),
        json!({"Unit": null}),
    ];
    match (rng.u8(..5), somewhere(value, rng)) {
        (0, Value::Object(members)) => drop(members.insert("stray".into(), json!(1))),
        (1, Value::Object(members)) => members.retain(|_, _| rng.bool()),
        (2, object @ Value::Object(_)) if *object != json!({}) => {
            *object = object.as_object().unwrap().values().cloned().collect()
        }
        (0, Value::Array(items)) => items.extend(items.first().cloned()),
        (1, Value::Array(items)) => drop(items.pop()),
        (_, other) => *other = rng.choice(strangers).unwrap(),
    }
}
