use anyhow::Result;
use mcp_lathe::protocol::check_header_annotations;
use mcp_lathe::types::Tool;
use serde::Deserialize;

use super::{CheckContext, Level, Rule, Verdict, checked, finding, skipped, tools};

pub const RULE: Rule = Rule {
    id: "tool-definitions",
    level: Level::Must,
    summary: "tool definitions are well-formed",
    spec: "server/tools#tool",
    fix: "Give each tool a name and an object `inputSchema`, and put `x-mcp-header` only on strings, integers and booleans that `properties` alone leads to. Clients drop such tools.",
    needs: &[],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let (listed, exchange) = tools(context);
    if listed.is_empty() {
        return skipped("the server lists no tools");
    }
    checked(listed.iter().filter_map(|tool| {
        let malformed = Tool::deserialize(tool).err().map(|error| error.to_string());
        let reason = malformed.or_else(|| check_header_annotations(&tool["inputSchema"]).err())?;
        let message = format!("tool {}: {reason}", tool["name"]);
        Some(finding(message, exchange))
    }))
}
