use anyhow::Result;

use super::{
    CheckContext, LEGACY_HTTP_SECTION, Level, Need, Rule, SESSION_ID, Verdict, checked, finding,
};

pub const RULE: Rule = Rule {
    id: "no-session-minted",
    level: Level::Should,
    summary: "no session id is minted",
    spec: LEGACY_HTTP_SECTION,
    fix: "Send `Mcp-Session-Id` only in answer to `initialize`, if at all.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let issued = context
        .results()
        .find(|(exchange, _)| exchange.header(SESSION_ID).is_some());
    checked(issued.map(|(exchange, _)| {
        let message = format!("{} got a session id", exchange.method());
        finding(message, [exchange])
    }))
}
