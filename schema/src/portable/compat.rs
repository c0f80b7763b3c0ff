//! Replaces keywords that some host refuses with ones that all accept.

use serde_json::{Value, json};

use super::merge::{describe, push_new};
use super::unions;
use crate::formats::integer_range;
use crate::keywords::{self, Keywords};
use crate::resolve::tighten;

/// Rewrites one schema that is not a union, after its subschemas. A `condition` only tests a
/// value, so it gets no `type`, `properties` or `items` that it lacks.
pub(super) fn replace_unsupported(schema: &mut Keywords, condition: bool) {
    if let Some(constant) = schema.remove("const") {
        schema.insert("enum".into(), vec![constant].into());
    }
    replace_format(schema);
    if condition {
        return;
    }
    match schema.get("type").and_then(Value::as_str) {
        Some("object") if !schema.contains_key("properties") => {
            schema.insert("properties".into(), json!({}));
        }
        Some("array") => add_items(schema),
        Some(_) => {}
        None => add_type(schema),
    }
}

fn replace_format(schema: &mut Keywords) {
    let Some(Value::String(format)) = schema.get("format") else {
        return;
    };
    if let Some((lowest, highest)) = integer_range(format) {
        // Hosts read numbers as doubles, which cannot hold the limits of 64-bit integers.
        for (keyword, bound, lower) in [("minimum", lowest, true), ("maximum", highest, false)] {
            if bound.unsigned_abs() <= u32::MAX.into() {
                let bound = Value::from(bound as i64);
                tighten(schema.entry(keyword).or_insert(bound.clone()), bound, lower);
            }
        }
    } else {
        match format.as_str() {
            "float" | "double" => {}
            "partial-date-time" => describe(schema, "Written as YYYY-MM-DDThh:mm:ss.".into()),
            "partial-time" => describe(schema, "Written as hh:mm:ss.".into()),
            "ip" => describe(schema, "An IPv4 or IPv6 address.".into()),
            _ => return,
        }
    }
    schema.remove("format");
}

fn add_type(schema: &mut Keywords) {
    if let Some(name) = keywords::allowed_values(schema).and_then(keywords::common_type) {
        schema.insert("type".into(), name.into());
    } else if !keywords::has_assertions(schema) {
        // Hosts send text for a value with no type, so "anything" names every type.
        let branch = |name| match name {
            "object" => json!({ "type": name, "properties": {}, "additionalProperties": true }),
            "array" => json!({ "type": name, "items": any_item() }),
            _ => json!({ "type": name }),
        };
        schema.insert("anyOf".into(), keywords::TYPES.map(branch).to_vec().into());
    }
}

/// Accepts every value. Listing the types again would never end, and some clients flag `{}`.
fn any_item() -> Value {
    json!({ "minLength": 0 })
}

/// Gives an array one `items` schema. That of a tuple accepts what any of its positions does, for
/// hosts that know no `prefixItems`.
fn add_items(schema: &mut Keywords) {
    let Some(Value::Array(positions)) = schema.remove("prefixItems") else {
        if schema.get("items").is_some_and(|items| items == false) {
            schema.insert("maxItems".into(), 0.into());
            schema.remove("items");
        }
        schema.entry("items").or_insert_with(any_item);
        return;
    };
    let length = Value::from(positions.len());
    let rest = match schema.remove("items") {
        Some(Value::Bool(false)) => {
            let limit = schema.entry("maxItems").or_insert(length.clone());
            tighten(limit, length, false);
            None
        }
        _ if schema.get("maxItems") == Some(&length) => None,
        rest => Some(rest.unwrap_or_else(any_item)),
    };

    let order: Vec<_> = positions
        .iter()
        .map(|p| p["type"].as_str().unwrap_or("value"))
        .collect();
    let order = format!("Items in order: {}.", order.join(", "));
    let mut distinct = Vec::new();
    for item in positions.iter().cloned().chain(rest) {
        push_new(&mut distinct, item);
    }
    if distinct.len() > 1 {
        describe(schema, order);
        schema.insert("prefixItems".into(), positions.into());
    }
    let mut items = Keywords::new();
    unions::put(&mut items, "anyOf", distinct);
    schema.insert("items".into(), items.into());
}
