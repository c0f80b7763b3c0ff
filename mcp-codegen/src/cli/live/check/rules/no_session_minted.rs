use anyhow::Result;

use super::{Need, OLDER_TRAFFIC, Rule, SESSION_ID, Severity, Survey, Verdict, fault, judged};

pub const RULE: Rule = Rule {
    id: "no-session-minted",
    severity: Severity::Should,
    summary: "no session id is minted",
    spec: OLDER_TRAFFIC,
    fix: "Send `Mcp-Session-Id` only in answer to `initialize`, if at all.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    let minted = survey
        .results()
        .find(|(exchange, _)| exchange.header(SESSION_ID).is_some());
    judged(minted.map(|(exchange, _)| {
        let message = format!("{} got a session id", exchange.method());
        fault(message, [exchange])
    }))
}
