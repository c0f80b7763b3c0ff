use crate::keywords::has_assertions;
use crate::lint::{Check, Rule, Severity};
use crate::resolve::Resolved;

pub(super) const RULE: Rule = Rule {
    id: "untyped",
    severity: Severity::Warning,
    explanation: "Claude Desktop sends numbers as strings for a parameter that shows no type.",
    link: "https://github.com/0xMassi/webclaw/issues/58",
    check: Check::InputProperties(check),
};

fn check(property: &Resolved) -> Option<String> {
    let [only] = &property.forms[..] else {
        return None;
    };
    (!has_assertions(&only.keywords)).then(|| "has no `type`; name the types that it takes".into())
}
