use anyhow::Result;
use mcp_lathe_schema::lint;

use super::{Rule, Severity, Survey, Verdict, fault, judged, skipped, tools};
use crate::cli::live::offer::text;

pub const RULE: Rule = Rule {
    id: "portability",
    severity: Severity::Should,
    summary: "tools avoid what hosts refuse or mangle",
    spec: "server/tools#tool",
    fix: "Change each definition as its finding says. The spec allows most of these, but some hosts do not.",
    needs: &[],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    let (listed, exchange) = tools(survey);
    if listed.is_empty() {
        return skipped("the server lists no tools");
    }
    let server = survey
        .offer
        .as_ref()
        .map_or("", |offer| text(&offer.server_info["name"]));
    judged(lint::tools(server, listed).iter().map(|it| {
        let at = if it.path.is_empty() { "" } else { " at " };
        let message = format!("{}: {}{at}{}: {}", it.rule, it.tool, it.path, it.message);
        fault(message, exchange)
    }))
}
