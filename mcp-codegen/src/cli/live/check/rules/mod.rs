//! One rule to a file, and what they share.

use std::collections::HashSet;

use anyhow::Result;
use mcp_lathe::client::{ListKind, RawRequest};
use serde::Serialize;

use super::context::{CheckContext, Listing, listing};
use super::exchange::Exchange;
use crate::cli::live::list::identity;

/// Declares the modules, so that no file can be compiled and yet left out of the list.
macro_rules! rules {
    ($($module:ident),* $(,)?) => {
        $(mod $module;)*
        pub const ALL: &[Rule] = &[$($module::RULE),*];
    };
}

rules! {
    cold_request, no_session_minted, no_session_echoed, session_tolerated, get_405, delete_405,
    last_event_id_ignored, lists_invariant, discovery, server_info, result_type, version_error,
    meta_required, header_errors, unknown_method, cache_hints, order_stable, order_restart,
    deprecated_features, tool_definitions, portability, clean_stdout,
}

const SESSION_ID: &str = "mcp-session-id";
const FAKE_SESSION: &str = "mcp-codegen-check-no-such-session";
const LEGACY_HTTP_SECTION: &str =
    "basic/transports/streamable-http#earlier-streamable-http-revisions";

pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    pub summary: &'static str,
    /// The page and section of the specification, relative to the revision's URL.
    pub spec: &'static str,
    pub fix: &'static str,
    needs: &'static [Need],
    check: fn(&CheckContext) -> Result<Verdict>,
}

#[derive(Clone, Copy)]
pub enum Level {
    Must,
    Should,
}

/// What must hold for a rule to apply.
enum Need {
    Http,
    Stdio,
    /// The server answers some request of the latest revision.
    Answers,
}

pub enum Verdict {
    Checked(Vec<Finding>),
    Skipped(String),
}

#[derive(Serialize)]
pub struct Finding {
    pub message: String,
    pub exchanges: Vec<Exchange>,
}

impl Rule {
    pub fn evaluate(&self, context: &CheckContext) -> Result<Verdict> {
        for need in self.needs {
            match need {
                Need::Http if !context.over_http() => return skipped("it is about HTTP"),
                Need::Stdio if context.over_http() => {
                    return skipped("it needs a server that this command starts");
                }
                Need::Answers if !context.is_answered() => {
                    return skipped("the server answers no 2026-07-28 request");
                }
                _ => {}
            }
        }
        (self.check)(context)
    }
}

fn skipped(reason: &str) -> Result<Verdict> {
    Ok(Verdict::Skipped(reason.to_owned()))
}

fn checked(findings: impl IntoIterator<Item = Finding>) -> Result<Verdict> {
    Ok(Verdict::Checked(Vec::from_iter(findings)))
}

fn finding<'a>(
    message: impl Into<String>,
    evidence: impl IntoIterator<Item = &'a Exchange>,
) -> Finding {
    Finding {
        message: message.into(),
        exchanges: evidence.into_iter().cloned().collect(),
    }
}

/// Returns no finding if `passed`. Otherwise it reports the response to the request named by
/// `what`.
fn expect(passed: bool, what: &str, exchange: &Exchange) -> Option<Finding> {
    (!passed).then(|| finding(format!("{what} got {}", exchange.outcome()), [exchange]))
}

/// Checks that an HTTP method gets 405, which the spec asks only of a server with no older clients.
fn refuses_verb(context: &CheckContext, verb: &str) -> Result<Verdict> {
    let request = RawRequest::without_body(verb)
        .header("mcp-protocol-version", mcp_lathe::Revision::LATEST.as_str());
    let exchange = context.send(request)?;
    let refused = exchange.status() == Some(405);
    if !refused && context.serves_legacy()? {
        let reason = format!("the server also serves older clients, who use {verb}");
        return skipped(&reason);
    }
    checked(expect(refused, verb, &exchange))
}

/// Compares the order of the tools in each later set of lists with that in the first.
fn same_order<'a>(
    first: &[Listing],
    later: impl IntoIterator<Item = &'a Vec<Listing>>,
    when: &str,
) -> Result<Verdict> {
    let Some(first) = listing(first, ListKind::Tools).filter(|tools| tools.items.len() > 1) else {
        return skipped("the server lists fewer than two tools");
    };
    let mut later = later
        .into_iter()
        .filter_map(|lists| listing(lists, ListKind::Tools));
    checked(later.find_map(|other| {
        let mut pairs = shared_names(first, other).zip(shared_names(other, first));
        let (before, after) = pairs.find(|(a, b)| a != b)?;
        let message = format!("{when}, {after} stands where {before} stood");
        Some(finding(message, [&first.pages[0], &other.pages[0]]))
    }))
}

/// The names in `list` that `other` has too. `lists-invariant` reports those that it lacks.
fn shared_names<'a>(list: &'a Listing, other: &'a Listing) -> impl Iterator<Item = &'a str> {
    let others: HashSet<_> = other.items.iter().map(identity).collect();
    let names = list.items.iter().map(identity);
    names.filter(move |name| others.contains(name))
}

/// The tools that a 2026-07-28 client sees, with the exchange, or else those that an older one
/// sees.
fn tools(context: &CheckContext) -> (&[serde_json::Value], Option<&Exchange>) {
    let lists = context.connections.first();
    let listed = lists.and_then(|lists| listing(lists, ListKind::Tools));
    match (listed, &context.catalogue) {
        (Some(listing), _) => (&listing.items, listing.pages.first()),
        (None, Some(catalogue)) => (&catalogue.tools, None),
        (None, None) => (&[], None),
    }
}

#[cfg(test)]
mod tests {
    use super::ALL;

    #[test]
    fn every_file_is_a_registered_rule_and_is_documented() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let docs = std::fs::read_to_string(root.join("../docs/check.md")).unwrap();
        for file in root.join("src/cli/live/check/rules").read_dir().unwrap() {
            let name = file.unwrap().file_name().into_string().unwrap();
            let id = name.trim_end_matches(".rs").replace('_', "-");
            if id != "mod" {
                assert!(
                    ALL.iter().any(|rule| rule.id == id),
                    "{id} is not in the list"
                );
                assert!(
                    docs.contains(&format!("`{id}`")),
                    "{id} is not in docs/check.md"
                );
            }
        }
    }
}
