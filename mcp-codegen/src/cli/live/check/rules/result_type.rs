use anyhow::Result;
use mcp_lathe_schema::protocol::method::RESOURCES_READ;

use super::{Need, Rule, Severity, Survey, Verdict, fault, judged};

pub const RULE: Rule = Rule {
    id: "result-type",
    severity: Severity::Must,
    summary: "every result has a resultType",
    spec: "basic#resulttype",
    fix: "Write `\"resultType\": \"complete\"` in every ordinary result.",
    needs: &[Need::Answers],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    judged(survey.results().filter_map(|(exchange, result)| {
        let (method, kind) = (exchange.method(), &result["resultType"]);
        let fine = kind == "complete" || (kind == "input_required" && method == RESOURCES_READ);
        let found = if kind.is_null() {
            "no resultType".to_owned()
        } else {
            format!("the resultType {kind}")
        };
        (!fine).then(|| fault(format!("the result of {method} has {found}"), [exchange]))
    }))
}
