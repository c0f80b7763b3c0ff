use anyhow::Result;
use mcp_lathe::client::RawRequest;
use mcp_lathe::protocol::codes;
use serde_json::json;

use super::{CheckContext, Level, Need, Rule, Verdict, checked, expect};

pub const RULE: Rule = Rule {
    id: "unknown-method",
    level: Level::Must,
    summary: "an unknown method gets -32601",
    spec: "basic/transports/streamable-http#protocol-version-header",
    fix: "Answer a method that the server does not have with error -32601, and on HTTP with status 404.",
    needs: &[Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let exchange = context.send(RawRequest::modern("check/no-such-method", json!({})))?;
    let refused = exchange.is_error(codes::METHOD_NOT_FOUND, 404);
    checked(expect(refused, "an unknown method", &exchange))
}
