use super::{LEGACY_HTTP_SECTION, Level, Need, Rule, refuses_verb};

pub const RULE: Rule = Rule {
    id: "get-405",
    level: Level::Should,
    summary: "GET gets 405",
    spec: LEGACY_HTTP_SECTION,
    fix: "Answer GET with 405, and deliver notifications through `subscriptions/listen`.",
    needs: &[Need::Http, Need::Answers],
    check: |context| refuses_verb(context, "GET"),
};
