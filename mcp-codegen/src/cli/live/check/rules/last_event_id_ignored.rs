use anyhow::Result;

use super::{CheckContext, LEGACY_HTTP_SECTION, Level, Need, Rule, Verdict, checked, expect};

pub const RULE: Rule = Rule {
    id: "last-event-id-ignored",
    level: Level::Should,
    summary: "Last-Event-ID is ignored",
    spec: LEGACY_HTTP_SECTION,
    fix: "Ignore `Last-Event-ID` on 2026-07-28, where streams are not resumed.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let exchange = context.send(context.valid_request().header("last-event-id", "1"))?;
    let answered =
        exchange.result().is_some() && exchange.message()["id"] == exchange.request.message["id"];
    checked(expect(answered, "a request with Last-Event-ID", &exchange))
}
