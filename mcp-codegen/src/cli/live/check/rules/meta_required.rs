use anyhow::Result;
use mcp_lathe::protocol::codes;

use super::{Need, Rule, Severity, Survey, Verdict, judged, unless};

pub const RULE: Rule = Rule {
    id: "meta-required",
    severity: Severity::Must,
    summary: "a request without capabilities gets -32602",
    spec: "basic#meta",
    fix: "Refuse a 2026-07-28 request whose `_meta` lacks `clientCapabilities` with error -32602, and on HTTP with status 400.",
    needs: &[Need::Answers],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    let mut request = survey.plain();
    if let Some(meta) = request.message["params"]["_meta"].as_object_mut() {
        meta.remove("io.modelcontextprotocol/clientCapabilities");
    }
    let exchange = survey.send(request)?;
    let refused = exchange.is_error(codes::INVALID_PARAMS, 400);
    let what = "a request without clientCapabilities";
    judged(unless(refused, what, &exchange))
}
