use anyhow::Result;

use super::{Need, LEGACY_HTTP_SECTION, Rule, Level, CheckContext, Verdict, refuses_verb};

pub const RULE: Rule = Rule {
    id: "delete-405",
    level: Level::Should,
    summary: "DELETE gets 405",
    spec: LEGACY_HTTP_SECTION,
    fix: "Answer DELETE with 405: there is no session to end.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    refuses_verb(context, "DELETE")
}
