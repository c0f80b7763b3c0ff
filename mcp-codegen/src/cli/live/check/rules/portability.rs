use anyhow::Result;
use mcp_lathe_schema::lint;

use super::{CheckContext, Level, Rule, Verdict, checked, finding, skipped, tools};
use crate::cli::live::catalogue::text;

pub const RULE: Rule = Rule {
    id: "portability",
    level: Level::Should,
    summary: "tools avoid what hosts refuse or mangle",
    spec: "server/tools#tool",
    fix: "Change each definition as its finding says. The spec allows most of these, but some hosts do not.",
    needs: &[],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let (listed, exchange) = tools(context);
    if listed.is_empty() {
        return skipped("the server lists no tools");
    }
    let server = context
        .catalogue
        .as_ref()
        .map_or("", |catalogue| text(&catalogue.server_info["name"]));
    checked(lint::tools(server, listed).iter().map(|it| {
        let at = if it.path.is_empty() { "" } else { " at " };
        let message = format!("{}: {}{at}{}: {}", it.rule, it.tool, it.path, it.message);
        finding(message, exchange)
    }))
}
