use crate::lint::{Check, LintedTool, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "duplicate-name",
    severity: Severity::Error,
    explanation: "A call cannot tell two tools of one name apart.",
    link: "https://modelcontextprotocol.io/specification/2026-07-28/server/tools#tool-names",
    check: Check::Tool(check),
};

fn check(tool: &LintedTool<'_>) -> Option<String> {
    tool.repeated
        .then(|| "an earlier tool has this name".into())
}
