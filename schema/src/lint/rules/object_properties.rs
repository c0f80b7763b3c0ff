use serde_json::Value;

use crate::lint::{Check, Rule, Severity, has_type};

pub(super) const RULE: Rule = Rule {
    id: "object-properties",
    severity: Severity::Error,
    explanation: "The OpenAI API refuses an object schema without `properties`.",
    link: "https://github.com/openai/openai-agents-python/pull/454",
    check: Check::InputSchemas(check),
};

fn check(_: &str, schema: &Value) -> Option<String> {
    let described = schema.get("properties").is_some() || schema.get("$ref").is_some();
    (has_type(schema, "object") && !described)
        .then(|| "the object has no `properties`; write it even when empty".into())
}
