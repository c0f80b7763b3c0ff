use serde_json::Value;

use crate::lint::{Check, Rule, Severity, has_type};

pub(super) const RULE: Rule = Rule {
    id: "array-items",
    severity: Severity::Error,
    explanation: "VS Code refuses a tool with an array that has no `items` schema.",
    link: "https://github.com/microsoft/vscode/issues/246119",
    check: Check::InputSchemas(check),
};

fn check(_: &str, schema: &Value) -> Option<String> {
    let has_items = schema["items"].is_object() || schema["items"].is_boolean();
    (has_type(schema, "array") && !has_items).then(|| "the array has no `items` schema".into())
}
