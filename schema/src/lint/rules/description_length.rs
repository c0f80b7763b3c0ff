use crate::lint::{Check, LintedTool, Rule, Severity};

const LIMIT: usize = 2_048;

pub(super) const RULE: Rule = Rule {
    id: "description-length",
    severity: Severity::Warning,
    explanation: "Claude Code cuts a description at 2,048 characters, and tells nobody.",
    link: "https://github.com/anthropics/claude-code/issues/87650",
    check: Check::Tool(check),
};

fn check(tool: &LintedTool<'_>) -> Option<String> {
    // Hosts are written in JavaScript, which counts UTF-16 units.
    let length = tool.definition["description"]
        .as_str()?
        .encode_utf16()
        .count();
    (length > LIMIT).then(|| format!("the description has {length} characters; keep it to {LIMIT}"))
}
