use anyhow::Result;

use super::{Need, Rule, Severity, Survey, Verdict, fault, judged};

pub const RULE: Rule = Rule {
    id: "clean-stdout",
    severity: Severity::Must,
    summary: "stdout carries nothing but messages",
    spec: "basic/transports/stdio",
    fix: "Print to stderr, and make libraries and child processes do so too.",
    needs: &[Need::Stdio],
    check,
};

fn check(survey: &Survey) -> Result<Verdict> {
    let junk = survey.junk()?;
    let printed = |line| fault(format!("the server printed {line:?}"), [&survey.cold]);
    judged(junk.first().map(printed))
}
