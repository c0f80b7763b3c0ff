use anyhow::Result;
use mcp_lathe::protocol::codes;

use super::{CheckContext, Level, Need, Rule, Verdict, checked, expect};

pub const RULE: Rule = Rule {
    id: "meta-required",
    level: Level::Must,
    summary: "a request without capabilities gets -32602",
    spec: "basic#meta",
    fix: "Refuse a 2026-07-28 request whose `_meta` lacks `clientCapabilities` with error -32602, and on HTTP with status 400.",
    needs: &[Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let mut request = context.valid_request();
    if let Some(meta) = request.message["params"]["_meta"].as_object_mut() {
        meta.remove("io.modelcontextprotocol/clientCapabilities");
    }
    let exchange = context.send(request)?;
    let refused = exchange.is_error(codes::INVALID_PARAMS, 400);
    let what = "a request without clientCapabilities";
    checked(expect(refused, what, &exchange))
}
