use anyhow::Result;

use super::{
    CheckContext, FAKE_SESSION, LEGACY_HTTP_SECTION, Level, Need, Rule, SESSION_ID, Verdict,
    checked, expect,
};

pub const RULE: Rule = Rule {
    id: "session-tolerated",
    level: Level::Should,
    summary: "a session id that is sent is ignored",
    spec: LEGACY_HTTP_SECTION,
    fix: "Choose the era by the request's `_meta` before looking at `Mcp-Session-Id`, and ignore that header on 2026-07-28.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let exchange = context.send(context.valid_request().header(SESSION_ID, FAKE_SESSION))?;
    let what = "a request with an unknown session id";
    checked(expect(exchange.result().is_some(), what, &exchange))
}
