use crate::lint::{Check, LintedTool, Rule, Severity};

const LIMIT: usize = 60;

pub(super) const RULE: Rule = Rule {
    id: "name-length",
    severity: Severity::Warning,
    explanation: "Cursor hides a tool when its name and the server's come to more than 60 \
                  characters.",
    link: "https://github.com/ComposioHQ/composio/issues/2788",
    check: Check::Tool(check),
};

fn check(tool: &LintedTool<'_>) -> Option<String> {
    let (server, own) = (tool.server.chars().count(), tool.name.chars().count());
    (server + own > LIMIT).then(|| format!("the name has {own} characters and hosts put the server's {server} before it; keep the two to {LIMIT}"))
}
