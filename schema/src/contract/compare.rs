//! Finds the differences between two contracts, and rates each by its effect on callers.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::LISTS;
use super::report::Difference;
use super::report::Severity::{self, Breaking, Compatible, Wording};
use crate::canonical;
use crate::diff::{self, Impact, join, transition};
use crate::keywords::{elements, entries};

/// Each behaviour hint, the value with which it gives callers a guarantee, and that guarantee in
/// words. A missing hint gives none.
const HINT_GUARANTEES: [(&str, bool, &str); 4] = [
    ("readOnlyHint", true, "read-only"),
    ("destructiveHint", false, "non-destructive"),
    ("idempotentHint", true, "idempotent"),
    ("openWorldHint", false, "closed-world"),
];

pub(super) fn contracts(old: &Value, new: &Value) -> Vec<Difference> {
    let mut comparer = ContractComparer {
        subject: "server".into(),
        differences: Vec::new(),
    };
    comparer.item(&old["server"], &new["server"]);
    for list in &LISTS {
        for (key, before, after) in changed(&old[list.member], &new[list.member]) {
            comparer.subject = format!("{} {key:?}", list.noun);
            match (before, after) {
                (Some(before), Some(after)) => comparer.item(before, after),
                (Some(_), None) => comparer.record(Breaking, "", "removed".into()),
                (None, _) => comparer.record(Compatible, "", "added".into()),
            }
        }
        if old.get(list.member).is_some() && new.get(list.member).is_some() {
            comparer.subject = format!("{} list", list.noun);
            let [before, after] = [old, new].map(|contract| &contract["cacheHints"][list.member]);
            for (hint, before, after) in changed(before, after) {
                comparer.record(Compatible, "", transition(hint, before, after));
            }
        }
    }
    comparer.differences
}

/// The members that differ between two objects, by key.
fn changed<'a>(
    old: &'a Value,
    new: &'a Value,
) -> Vec<(&'a str, Option<&'a Value>, Option<&'a Value>)> {
    let keys = BTreeSet::from_iter(entries(old).chain(entries(new)).map(|it| it.0.as_str()));
    let members = keys.into_iter().map(|it| (it, old.get(it), new.get(it)));
    members
        .filter(|(_, old, new)| old.map(canonical::to_string) != new.map(canonical::to_string))
        .collect()
}

struct ContractComparer {
    subject: String,
    differences: Vec<Difference>,
}

impl ContractComparer {
    fn record(&mut self, severity: Severity, path: &str, message: String) {
        let (subject, path) = (self.subject.clone(), path.to_owned());
        self.differences.push(Difference {
            severity,
            subject,
            path,
            message,
        });
    }

    fn item(&mut self, old: &Value, new: &Value) {
        for (member, before, after) in changed(old, new) {
            let found = self.differences.len();
            let (was, is) = (&old[member], &new[member]);
            let summary = transition(member, before, after);
            match (member, before.is_some(), after.is_some()) {
                ("name" | "title" | "icons" | "websiteUrl", ..) => {
                    self.record(Wording, "", summary)
                }
                ("description" | "instructions", ..) => self.record(Wording, "", summary),
                ("inputSchema", ..) => self.schema("input", was, is, Impact::breaks_senders),
                ("outputSchema", true, true) => {
                    self.schema("output", was, is, Impact::breaks_receivers)
                }
                ("arguments", ..) => {
                    let (was, is) = (as_schema(was), as_schema(is));
                    self.schema("input", &was, &is, Impact::breaks_senders);
                }
                ("annotations", ..) => self.annotations(was, is),
                ("capabilities" | "_meta", ..) => self.additive(member, was, is),
                ("supportedVersions", true, true) => {
                    self.additive(member, &as_set(was), &as_set(is))
                }
                ("supportedVersions" | "size", ..) | ("outputSchema" | "mimeType", false, _) => {
                    self.record(Compatible, "", summary);
                }
                _ => self.record(Breaking, "", summary),
            }
            if self.differences.len() == found {
                let message = format!("`{member}` says the same in another way");
                self.record(Wording, "", message);
            }
        }
    }

    fn schema(&mut self, name: &str, old: &Value, new: &Value, breaks: fn(Impact) -> bool) {
        for change in diff::schemas(old, new) {
            let severity = match change.impact {
                Impact::Wording => Wording,
                impact if breaks(impact) => Breaking,
                _ => Compatible,
            };
            self.record(severity, &join(name, &change.path), change.message);
        }
    }

    fn annotations(&mut self, old: &Value, new: &Value) {
        for (hint, guarantee, words) in HINT_GUARANTEES {
            // A tool that only reads cannot destroy anything, and can be repeated.
            let implied = matches!(hint, "destructiveHint" | "idempotentHint");
            let keeps = |hints: &Value| {
                hints[hint] == guarantee || (implied && hints["readOnlyHint"] == true)
            };
            let follows = implied && (old["readOnlyHint"] == true) != (new["readOnlyHint"] == true);
            match (keeps(old), keeps(new)) {
                _ if follows => {}
                (true, false) => self.record(Breaking, "", format!("no longer {words}")),
                (false, true) => self.record(Compatible, "", format!("now {words}")),
                _ => {}
            }
        }
        for (member, before, after) in changed(old, new) {
            if HINT_GUARANTEES.iter().all(|(hint, ..)| *hint != member) {
                let severity = if member == "title" {
                    Wording
                } else {
                    Compatible
                };
                self.record(severity, "annotations", transition(member, before, after));
            }
        }
    }

    /// Compares things that callers may rely on being there: only additions are safe.
    fn additive(&mut self, path: &str, old: &Value, new: &Value) {
        for (key, before, after) in changed(old, new) {
            let path = join(path, key);
            match (before, after) {
                (Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) => {
                    self.additive(&path, old, new)
                }
                (None | Some(Value::Bool(false)), Some(_)) => {
                    self.record(Compatible, &path, "added".into())
                }
                (Some(Value::Bool(false)), None) => {}
                (_, None | Some(Value::Bool(false))) => {
                    self.record(Breaking, &path, "removed".into())
                }
                _ => self.record(Breaking, &path, "changed".into()),
            }
        }
    }
}

/// A prompt's arguments, as the schema of an object.
fn as_schema(arguments: &Value) -> Value {
    let (mut properties, mut required) = (serde_json::Map::new(), Vec::new());
    for argument in elements(arguments) {
        let mut keywords = argument.as_object().cloned().unwrap_or_default();
        let name = keywords.remove("name").unwrap_or_default();
        if keywords.remove("required").is_some_and(|flag| flag == true) {
            required.push(name.clone());
        }
        properties.insert(name.as_str().unwrap_or_default().into(), keywords.into());
    }
    json!({ "type": "object", "properties": properties, "required": required })
}

fn as_set(list: &Value) -> Value {
    crate::keywords::strings(Some(list))
        .map(|name| (name, true))
        .collect()
}
