use anyhow::Result;
use mcp_lathe_schema::protocol::method::RESOURCES_READ;

use super::{CheckContext, Level, Need, Rule, Verdict, checked, finding};

pub const RULE: Rule = Rule {
    id: "result-type",
    level: Level::Must,
    summary: "every result has a resultType",
    spec: "basic#resulttype",
    fix: "Write `\"resultType\": \"complete\"` in every ordinary result.",
    needs: &[Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    checked(context.results().filter_map(|(exchange, result)| {
        let (method, kind) = (exchange.method(), &result["resultType"]);
        let passed = kind == "complete" || (kind == "input_required" && method == RESOURCES_READ);
        let found = if kind.is_null() {
            "no resultType".to_owned()
        } else {
            format!("the resultType {kind}")
        };
        (!passed).then(|| finding(format!("the result of {method} has {found}"), [exchange]))
    }))
}
