use anyhow::Result;

use super::{CheckContext, LEGACY_HTTP_SECTION, Level, Need, Rule, Verdict, refuses_verb};

pub const RULE: Rule = Rule {
    id: "get-405",
    level: Level::Should,
    summary: "GET gets 405",
    spec: LEGACY_HTTP_SECTION,
    fix: "Answer GET with 405, and deliver notifications through `subscriptions/listen`.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    refuses_verb(context, "GET")
}
