use anyhow::Result;

use super::{CheckContext, Level, Rule, Verdict, checked, finding, skipped};

pub const RULE: Rule = Rule {
    id: "deprecated-features",
    level: Level::Should,
    summary: "no deprecated or removed capability is declared",
    spec: "deprecated",
    fix: "Log to stderr or through OpenTelemetry instead of `logging`, and declare the extension `io.modelcontextprotocol/tasks` instead of `tasks`.",
    needs: &[],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let Some(result) = context.discover.result() else {
        return skipped("the server declares capabilities only to older clients");
    };
    let features = [
        ("logging", "deprecates"),
        ("tasks", "moved to an extension"),
    ];
    let declared = features
        .into_iter()
        .filter(|(name, _)| !result["capabilities"][name].is_null());
    checked(declared.map(|(name, change)| {
        let message = format!("it declares {name}, which 2026-07-28 {change}");
        finding(message, [&context.discover])
    }))
}
