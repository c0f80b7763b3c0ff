use anyhow::Result;

use super::{CheckContext, Level, Need, Rule, Verdict, checked, finding};

pub const RULE: Rule = Rule {
    id: "clean-stdout",
    level: Level::Must,
    summary: "stdout carries nothing but messages",
    spec: "basic/transports/stdio",
    fix: "Print to stderr, and make libraries and child processes do so too.",
    needs: &[Need::Stdio],
    check,
};

fn check(context: &CheckContext) -> Result<Verdict> {
    let stray = context.stray_output()?;
    let printed = |line| finding(format!("the server printed {line:?}"), [&context.cold]);
    checked(stray.first().map(printed))
}
