use super::{LEGACY_HTTP_SECTION, Level, Need, Rule, refuses_verb};

pub const RULE: Rule = Rule {
    id: "delete-405",
    level: Level::Should,
    summary: "DELETE gets 405",
    spec: LEGACY_HTTP_SECTION,
    fix: "Answer DELETE with 405: there is no session to end.",
    needs: &[Need::Http, Need::Answers],
    check: |context| refuses_verb(context, "DELETE"),
};
