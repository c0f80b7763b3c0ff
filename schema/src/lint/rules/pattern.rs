use serde_json::Value;

use crate::keywords::entries;
use crate::lint::{Check, Rule, Severity};
use crate::pattern::javascript_fault;

pub(super) const RULE: Rule = Rule {
    id: "pattern",
    severity: Severity::Error,
    explanation: "JavaScript hosts compile patterns with the `u` flag. On one that does not compile, \
                  the TypeScript client throws, and may lose every tool.",
    link: "https://json-schema.org/draft/2020-12/json-schema-core#name-regular-expressions",
    check: Check::AllSchemas(check),
};

fn check(_: &str, schema: &Value) -> Option<String> {
    let keys = entries(&schema["patternProperties"]).map(|(key, _)| key.as_str());
    let mut patterns = keys.chain(schema["pattern"].as_str());
    patterns.find_map(|pattern| {
        let fault = javascript_fault(pattern)?;
        Some(format!("JavaScript cannot compile {pattern:?}: {fault}"))
    })
}
