//! Makes `default`, `examples` and bounds the same in every run and build.

use serde_json::Value;

use crate::canonical;
use crate::keywords::{self, Keywords};

pub(super) fn normalize(schema: &mut Keywords) {
    if schema.get("format").is_some_and(|format| format == "float") {
        let is_bound = |keyword: &str| keywords::applies_to(keyword) == Some("number");
        for (_, bound) in schema.iter_mut().filter(|(keyword, _)| is_bound(keyword)) {
            let double = bound.as_f64().filter(|_| bound.is_f64());
            if let Some(short) = double.and_then(as_written_for_f32) {
                *bound = short.into();
            }
        }
    }
    if let Some(mut default) = schema.get_mut("default").map(Value::take) {
        normalize_value(&mut default, &[schema]);
        schema["default"] = default;
    }
    if let Some(mut examples) = schema.get_mut("examples").map(Value::take) {
        for example in examples.as_array_mut().into_iter().flatten() {
            normalize_value(example, &[schema]);
        }
        schema["examples"] = examples;
    }
}

/// `schemas` are those that may describe `value`.
fn normalize_value(value: &mut Value, schemas: &[&Keywords]) {
    let branches = schemas
        .iter()
        .filter_map(|schema| keywords::branches(schema))
        .flatten();
    let branches = branches.filter_map(Value::as_object);
    let schemas: Vec<&Keywords> = schemas.iter().copied().chain(branches).collect();
    match value {
        Value::Array(items) => {
            let inner: Vec<_> = schemas
                .iter()
                .filter_map(|s| s.get("items")?.as_object())
                .collect();
            items
                .iter_mut()
                .for_each(|item| normalize_value(item, &inner));
            // A `HashSet` serialises in a new order in each process.
            if schemas.iter().any(|it| keywords::is_set(it, "uniqueItems")) {
                items.sort_by_cached_key(canonical::to_string);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let inner: Vec<_> = schemas.iter().filter_map(|s| property(s, key)).collect();
                normalize_value(member, &inner);
            }
        }
        Value::Number(number) if number.is_f64() => {
            if let Some(short) = number.as_f64().and_then(narrow) {
                *value = short.into();
            }
        }
        _ => {}
    }
}

fn property<'a>(schema: &'a Keywords, key: &str) -> Option<&'a Keywords> {
    let named = schema.get("properties").and_then(|all| all.get(key));
    named.or(schema.get("additionalProperties"))?.as_object()
}

/// Without `arbitrary_precision`, `0.1_f32` becomes 0.10000000149011612. This gives 0.1 back.
fn as_written_for_f32(double: f64) -> Option<f64> {
    let single = double as f32;
    (f64::from(single) == double).then(|| single.to_string().parse().ok())?
}

/// The same for a number whose type is not known, if it is long enough to have been an `f32`.
fn narrow(double: f64) -> Option<f64> {
    as_written_for_f32(double).filter(|_| double.fract() != 0.0 && double.to_string().len() > 12)
}
