use anyhow::Result;
use mcp_lathe::Revision;
use mcp_lathe_schema::keywords::elements;
use mcp_lathe_schema::protocol::method;

use super::{Rule, Severity, Survey, Verdict, fault, judged, unless};

pub const RULE: Rule = Rule {
    id: "discovery",
    severity: Severity::Must,
    summary: "server/discover names the versions and capabilities",
    spec: "server/discover",
    fix: "Implement `server/discover`, with `supportedVersions` that include 2026-07-28, and `capabilities`.",
    needs: &[],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    let exchange = &survey.discover;
    let Some(result) = exchange.result() else {
        return judged(unless(false, method::SERVER_DISCOVER, exchange));
    };
    let latest = Revision::LATEST.as_str();
    let mut faults = Vec::new();
    if !elements(&result["supportedVersions"]).any(|version| version == latest) {
        faults.push(format!("supportedVersions lacks {latest}"));
    }
    if !result["capabilities"].is_object() {
        faults.push("the result has no capabilities".to_owned());
    }
    judged(faults.into_iter().map(|it| fault(it, [exchange])))
}
