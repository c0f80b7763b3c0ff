//! The operations on JSON Schemas, on schemas written by hand.

mod contract;
mod diff;
mod lint;
mod portable;
mod resolve;

use serde_json::{Value, json};

/// A schema in which each of `levels` definitions uses the next twice, and the last is `leaf`.
fn doubling(levels: usize, leaf: Value) -> Value {
    let mut root = json!({"$ref": "#/$defs/T0", "$defs": {format!("T{levels}"): leaf}});
    for level in 0..levels {
        let next = json!({"$ref": format!("#/$defs/T{}", level + 1)});
        root["$defs"][format!("T{level}")] =
            json!({"type": "object", "properties": {"a": next, "b": next}});
    }
    root
}
