use anyhow::Result;
use mcp_lathe::protocol::codes;

use super::{CheckContext, Level, Need, Rule, Verdict, checked, expect, finding};

pub const RULE: Rule = Rule {
    id: "version-error",
    level: Level::Must,
    summary: "an unknown version gets -32022",
    spec: "basic/versioning#protocol-version-negotiation",
    fix: "Refuse a version that the server does not speak with error -32022, `data.supported` and `data.requested`, and on HTTP with status 400.",
    needs: &[Need::Answers],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    const UNKNOWN: &str = "2999-01-01";
    let exchange = context.send(context.valid_request().version(UNKNOWN))?;
    if !exchange.is_error(codes::UNSUPPORTED_VERSION, 400) {
        return checked(expect(false, &format!("version {UNKNOWN}"), &exchange));
    }
    let data = &exchange.message()["error"]["data"];
    let explained = data["supported"][0].is_string() && data["requested"] == UNKNOWN;
    let message = "the error lacks data.supported or data.requested";
    checked((!explained).then(|| finding(message, [&exchange])))
}
