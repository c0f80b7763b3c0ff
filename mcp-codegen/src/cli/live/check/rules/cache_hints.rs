use anyhow::Result;
use std::collections::HashMap;

use super::{CheckContext, Level, Need, Rule, Verdict, checked, finding};

pub const RULE: Rule = Rule {
    id: "cache-hints",
    level: Level::Must,
    summary: "lists, reads and discovery carry cache hints",
    spec: "server/utilities/caching#cacheable-results",
    fix: "Add `ttlMs` (0 or more) and `cacheScope` (`public` or `private`, alike on all pages). Some hosts drop every tool of a list without them.",
    needs: &[Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let mut scopes = HashMap::new();
    let cacheable = context
        .results()
        .filter(|(_, result)| result["resultType"] != "input_required");
    checked(cacheable.filter_map(|(exchange, result)| {
        let (method, scope) = (exchange.method(), &result["cacheScope"]);
        let has_scope = scope == "public" || scope == "private";
        let lack = match (result["ttlMs"].is_u64(), has_scope) {
            (false, false) => "no valid ttlMs or cacheScope",
            (false, true) => "no valid ttlMs",
            (true, false) => "no valid cacheScope",
            (true, true) if *scopes.entry(method).or_insert(scope) != scope => {
                "pages of different cacheScope"
            }
            (true, true) => return None,
        };
        Some(finding(format!("{method} has {lack}"), [exchange]))
    }))
}
