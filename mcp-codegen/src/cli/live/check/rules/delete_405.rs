use anyhow::Result;

use super::{CheckContext, LEGACY_HTTP_SECTION, Level, Need, Rule, Verdict, refuses_verb};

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
