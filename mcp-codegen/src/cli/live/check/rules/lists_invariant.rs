use crate::cli::live::list::identity;
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeMap;

use super::{
    CheckContext, Finding, Level, Listing, Need, Rule, Verdict, checked, finding, listing, skipped,
};

pub const RULE: Rule = Rule {
    id: "lists-invariant",
    level: Level::Must,
    summary: "lists vary neither by connection nor with earlier requests",
    spec: "server/tools#capabilities",
    fix: "Build lists from the server's own data and the request's credentials alone. If that data did change during the check, run it again.",
    needs: &[Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let (first, others) = match &context.connections[..] {
        [first, others @ ..] if !first.is_empty() => (first, others),
        _ => return skipped("the server lists nothing"),
    };
    let last = others.last().unwrap_or(first);
    let between = others
        .iter()
        .find_map(|other| difference(first, other, "on another connection"));
    let later = difference(last, &context.repeated, "after other requests");
    checked(between.into_iter().chain(later))
}

fn difference(before: &[Listing], after: &[Listing], when: &str) -> Option<Finding> {
    before.iter().find_map(|before| {
        let method = before.kind.method();
        let Some(after) = listing(after, before.kind) else {
            let message = format!("{when}, {method} fails");
            return Some(finding(message, before.pages.first()));
        };
        let (old, new) = (by_identity(before), by_identity(after));
        let changed = old
            .keys()
            .chain(new.keys())
            .find(|name| old.get(*name) != new.get(*name))?;
        let how = match (old.contains_key(changed), new.contains_key(changed)) {
            (true, true) => "describes differently",
            (true, false) => "lacks",
            (false, _) => "also has",
        };
        let message = format!("{when}, {method} {how} {changed}");
        Some(finding(message, [&before.pages[0], &after.pages[0]]))
    })
}

fn by_identity(listing: &Listing) -> BTreeMap<&str, &Value> {
    BTreeMap::from_iter(listing.items.iter().map(|item| (identity(item), item)))
}
