use serde_json::Value;

use crate::formats::integer_range;
use crate::lint::{Check, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "numeric-format",
    severity: Severity::Warning,
    explanation: "opencode prints a warning for each use of a format such as `uint64`.",
    link: "https://github.com/anomalyco/opencode/issues/31002",
    check: Check::AllSchemas(check),
};

fn check(_: &str, schema: &Value) -> Option<String> {
    let format = schema.get("format")?.as_str()?;
    // OpenAPI defines these two, so validators know them.
    let unknown = integer_range(format).is_some() && !matches!(format, "int32" | "int64");
    unknown.then(|| format!("has the format {format:?}; use `minimum` and `maximum`"))
}
