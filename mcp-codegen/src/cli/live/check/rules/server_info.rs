use anyhow::Result;

use super::{CheckContext, Level, Need, Rule, Verdict, checked, finding};

pub const RULE: Rule = Rule {
    id: "server-info",
    level: Level::Should,
    summary: "results name the server",
    spec: "basic#meta",
    fix: "Put the server's name and version in each result's `_meta`, under `io.modelcontextprotocol/serverInfo`.",
    needs: &[Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let anonymous = context.results().find(|(_, result)| {
        !result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"].is_string()
    });
    checked(anonymous.map(|(exchange, _)| {
        let message = format!("the result of {} has no serverInfo", exchange.method());
        finding(message, [exchange])
    }))
}
