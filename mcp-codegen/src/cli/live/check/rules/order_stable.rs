use anyhow::Result;

use super::{Need, Rule, Severity, Survey, Verdict, same_order, skipped};

pub const RULE: Rule = Rule {
    id: "order-stable",
    severity: Severity::Should,
    summary: "tools keep their order across requests",
    spec: "server/tools#capabilities",
    fix: "Sort the tools. A new order costs every client its prompt cache.",
    needs: &[Need::Answers],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    let Some((last, earlier)) = survey.connections.split_last() else {
        return skipped("the server lists nothing");
    };
    // On stdio each connection is a restart, which has its own rule.
    let earlier = earlier.iter().filter(|_| survey.over_http());
    let others = earlier.chain([&survey.repeated]);
    same_order(last, others, "in another request")
}
