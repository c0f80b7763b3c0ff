use anyhow::Result;
use mcp_lathe::Revision;
use mcp_lathe_schema::keywords::elements;
use mcp_lathe_schema::protocol::method;

use super::{CheckContext, Level, Rule, Verdict, checked, expect, finding};

pub const RULE: Rule = Rule {
    id: "discovery",
    level: Level::Must,
    summary: "server/discover names the versions and capabilities",
    spec: "server/discover",
    fix: "Implement `server/discover`, with `supportedVersions` that include 2026-07-28, and `capabilities`.",
    needs: &[],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let exchange = &context.discover;
    let Some(result) = exchange.result() else {
        return checked(expect(false, method::SERVER_DISCOVER, exchange));
    };
    let latest = Revision::LATEST.as_str();
    let mut findings = Vec::new();
    if !elements(&result["supportedVersions"]).any(|version| version == latest) {
        findings.push(format!("supportedVersions lacks {latest}"));
    }
    if !result["capabilities"].is_object() {
        findings.push("the result has no capabilities".to_owned());
    }
    checked(findings.into_iter().map(|it| finding(it, [exchange])))
}
