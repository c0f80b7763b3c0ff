use anyhow::Result;

use super::{
    INVENTED_SESSION, Need, OLDER_TRAFFIC, Rule, SESSION_ID, Severity, Survey, Verdict, judged,
    unless,
};

pub const RULE: Rule = Rule {
    id: "session-tolerated",
    severity: Severity::Should,
    summary: "a session id that is sent is ignored",
    spec: OLDER_TRAFFIC,
    fix: "Choose the era by the request's `_meta` before looking at `Mcp-Session-Id`, and ignore that header on 2026-07-28.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    let exchange = survey.send(survey.plain().header(SESSION_ID, INVENTED_SESSION))?;
    let what = "a request with an unknown session id";
    judged(unless(exchange.result().is_some(), what, &exchange))
}
