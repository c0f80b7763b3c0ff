use crate::canonical;
use crate::lint::{Check, LintedTool, Rule, Severity};

const LIMIT: usize = 5_000;

pub(super) const RULE: Rule = Rule {
    id: "schema-size",
    severity: Severity::Warning,
    explanation: "Codex strips an input schema of over 5,000 bytes: descriptions first, then \
                  `$defs`, then deep nesting.",
    link: "https://github.com/openai/codex/pull/31497",
    check: Check::Tool(check),
};

fn check(tool: &LintedTool<'_>) -> Option<String> {
    let size = canonical::to_string(&tool.definition["inputSchema"]).len();
    (size > LIMIT).then(|| format!("the input schema has {size} bytes; keep it to {LIMIT}"))
}
