use anyhow::Result;

use super::{Need, Rule, Severity, Survey, Verdict, fault, judged};

pub const RULE: Rule = Rule {
    id: "server-info",
    severity: Severity::Should,
    summary: "results name the server",
    spec: "basic#meta",
    fix: "Put the server's name and version in each result's `_meta`, under `io.modelcontextprotocol/serverInfo`.",
    needs: &[Need::Answers],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    let anonymous = survey.results().find(|(_, result)| {
        !result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"].is_string()
    });
    judged(anonymous.map(|(exchange, _)| {
        let message = format!("the result of {} has no serverInfo", exchange.method());
        fault(message, [exchange])
    }))
}
