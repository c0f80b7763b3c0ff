use anyhow::Result;

use super::{CheckContext, Level, Need, Rule, Verdict, same_order, skipped};

pub const RULE: Rule = Rule {
    id: "order-restart",
    level: Level::Should,
    summary: "tools keep their order across restarts",
    spec: "server/tools#capabilities",
    fix: "Sort the tools instead of listing them from a hash map or set.",
    needs: &[Need::Stdio, Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    match context.connections.split_first() {
        Some((first, later)) => same_order(first, later, "after a restart"),
        None => skipped("the server lists nothing"),
    }
}
