use anyhow::Result;

use super::{CheckContext, Level, Rule, Verdict, checked, expect};

pub const RULE: Rule = Rule {
    id: "cold-request",
    level: Level::Must,
    summary: "a request is answered with nothing before it",
    spec: "basic#statelessness",
    fix: "Read the version and capabilities from each request's `_meta`, and require no `initialize`, session or earlier request. Move to an SDK release that speaks 2026-07-28, and keep state between calls in handles that tools pass as arguments.",
    needs: &[],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let cold = &context.cold;
    let what = format!("{} on a new connection", cold.method());
    checked(expect(cold.result().is_some(), &what, cold))
}
