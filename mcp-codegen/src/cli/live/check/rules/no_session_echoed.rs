use anyhow::Result;

use super::{
    CheckContext, FAKE_SESSION, LEGACY_HTTP_SECTION, Level, Need, Rule, SESSION_ID, Verdict,
    checked, finding, skipped,
};

pub const RULE: Rule = Rule {
    id: "no-session-echoed",
    level: Level::Should,
    summary: "a session id is not echoed",
    spec: LEGACY_HTTP_SECTION,
    fix: "Do not copy `Mcp-Session-Id` from a 2026-07-28 request to its response.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let exchange = context.send(context.valid_request().header(SESSION_ID, FAKE_SESSION))?;
    if exchange.response.is_err() {
        return skipped("a request with a session id got no answer");
    }
    let echoed = exchange.header(SESSION_ID) == Some(FAKE_SESSION);
    checked(echoed.then(|| finding("the session id came back", [&exchange])))
}
