/// Like the schemas that a gateway makes from an API: alike in kind, and no two the same.
fn extra_schema(index: usize) -> Value {
    let key = format!("key_{index}");
    let second = match index % 3 {
        0 => json!({"type": "integer", "minimum": 1, "maximum": 10 + index % 500}),
        1 => json!({"enum": [format!("on_{index}"), "off"], "default": "off"}),
        _ => json!({"type": "array", "items": {"type": "string", "maxLength": 1 + index % 64}}),
    };
    json!({
        "type": "object",
        "properties": {
            &key: {"type": "string", "description": format!("The key of record {index}.")},
            "option": second,
        },
        "required": [key],
    })
}
