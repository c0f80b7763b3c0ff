use crate::lint::{Check, LintedTool, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "name-characters",
    severity: Severity::Error,
    explanation: "Cursor hides a tool with a dot in its name, and the specification allows \
                  only dots, letters, digits, `_` and `-`.",
    link: "https://github.com/bavix/gripmock/issues/875",
    check: Check::Tool(check),
};

fn check(tool: &LintedTool<'_>) -> Option<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    match tool.name.chars().find(|c| !allowed(*c)) {
        Some(c) => Some(format!(
            "the name has {c:?}; use only letters, digits, `_` and `-`"
        )),
        None => tool.name.is_empty().then(|| "the tool has no name".into()),
    }
}
