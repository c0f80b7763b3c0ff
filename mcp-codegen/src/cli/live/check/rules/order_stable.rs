use anyhow::Result;

use super::{CheckContext, Level, Need, Rule, Verdict, same_order, skipped};

pub const RULE: Rule = Rule {
    id: "order-stable",
    level: Level::Should,
    summary: "tools keep their order across requests",
    spec: "server/tools#capabilities",
    fix: "Sort the tools. A new order costs every client its prompt cache.",
    needs: &[Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let Some((last, earlier)) = context.connections.split_last() else {
        return skipped("the server lists nothing");
    };
    // On stdio each connection is a restart, which has its own rule.
    let earlier = earlier.iter().filter(|_| context.over_http());
    let others = earlier.chain([&context.repeated]);
    same_order(last, others, "in another request")
}
