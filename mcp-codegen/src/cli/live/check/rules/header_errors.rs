use anyhow::Result;
use mcp_lathe::protocol::codes;
use mcp_lathe_schema::protocol::method::COMPLETION_COMPLETE;

use super::{CheckContext, Level, Need, Rule, Verdict, checked, expect};

pub const RULE: Rule = Rule {
    id: "header-errors",
    level: Level::Must,
    summary: "headers that are missing or differ from the body get -32020",
    spec: "basic/transports/streamable-http#server-validation",
    fix: "Compare `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name` with the body, and refuse a missing or different one with error -32020 and status 400.",
    needs: &[Need::Http, Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    // The headers stay those of 2026-07-28, so that no server can take this for an older client.
    let mut other_version = context.valid_request();
    other_version.message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] =
        "2999-01-01".into();
    let missing_method = context.valid_request().without_header("mcp-method");
    let other_method = context
        .valid_request()
        .header("mcp-method", COMPLETION_COMPLETE);
    let mut probes = vec![
        ("a request without Mcp-Method", missing_method),
        ("an Mcp-Method that differs", other_method),
        ("an MCP-Protocol-Version that differs", other_version),
    ];
    if let Some(read) = &context.read {
        let other_name = read.request.clone().header("mcp-name", "other://resource");
        probes.push(("an Mcp-Name that differs", other_name));
    }
    let mut findings = Vec::new();
    for (what, request) in probes {
        let exchange = context.send(request)?;
        let refused = exchange.is_error(codes::HEADER_MISMATCH, 400);
        findings.extend(expect(refused, what, &exchange));
    }
    checked(findings)
}
