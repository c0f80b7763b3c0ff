//! Every rule's verdict, for programs and for people.

use serde::Serialize;

use super::context::CheckContext;
use super::rules::{self, Finding, Level, Rule, Verdict};
use crate::cli::live::catalogue::Catalogue;
use crate::cli::live::paint::{BOLD, DIM, GREEN, RED, YELLOW, line, paint};

const SPEC: &str = "https://modelcontextprotocol.io/specification/2026-07-28/";
/// How many findings of one rule the text report shows. The JSON report has them all.
const SHOWN_FINDINGS: usize = 20;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Warn,
    Skip,
}

#[derive(Serialize)]
pub struct CheckReport {
    server: Option<String>,
    /// The revision that an ordinary client ends up speaking.
    revision: Option<&'static str>,
    rules: Vec<RuleReport>,
}

#[derive(Serialize)]
struct RuleReport {
    id: &'static str,
    status: Status,
    rule: &'static str,
    spec: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<&'static str>,
}

impl CheckReport {
    pub fn on(context: &CheckContext) -> anyhow::Result<Self> {
        let entries = rules::ALL
            .iter()
            .map(|rule| Ok(RuleReport::new(rule, rule.evaluate(context)?)));
        let catalogue = context.catalogue.as_ref();
        Ok(Self {
            server: catalogue.map(Catalogue::title),
            revision: catalogue.map(|catalogue| catalogue.protocol_version),
            rules: entries.collect::<anyhow::Result<_>>()?,
        })
    }

    pub fn count(&self, status: Status) -> usize {
        self.rules
            .iter()
            .filter(|entry| entry.status == status)
            .count()
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        if let (Some(server), Some(revision)) = (&self.server, self.revision) {
            lines.push(format!("{}, speaking {revision}\n", paint(BOLD, server)));
        }
        lines.extend(self.rules.iter().map(RuleReport::summary));
        let with_findings = self.rules.iter().filter(|entry| !entry.findings.is_empty());
        lines.extend(with_findings.flat_map(RuleReport::details));
        let [passed, failed, warned, skipped] =
            [Status::Pass, Status::Fail, Status::Warn, Status::Skip]
                .map(|status| self.count(status));
        lines.push(format!(
            "\n{passed} passed, {failed} failed, {warned} warned, {skipped} skipped"
        ));
        lines.join("\n")
    }
}

impl RuleReport {
    fn new(rule: &Rule, verdict: Verdict) -> Self {
        let (status, reason, findings) = match (verdict, rule.level) {
            (Verdict::Skipped(reason), _) => (Status::Skip, Some(reason), Vec::new()),
            (Verdict::Checked(findings), _) if findings.is_empty() => {
                (Status::Pass, None, findings)
            }
            (Verdict::Checked(findings), Level::Must) => (Status::Fail, None, findings),
            (Verdict::Checked(findings), Level::Should) => (Status::Warn, None, findings),
        };
        Self {
            id: rule.id,
            status,
            rule: rule.summary,
            spec: format!("{SPEC}{}", rule.spec),
            reason,
            fix: (!findings.is_empty()).then_some(rule.fix),
            findings,
        }
    }

    fn label(&self) -> String {
        match self.status {
            Status::Pass => paint(GREEN, "pass"),
            Status::Fail => paint(RED, "FAIL"),
            Status::Warn => paint(YELLOW, "warn"),
            Status::Skip => paint(DIM, "skip"),
        }
    }

    fn summary(&self) -> String {
        let text = self
            .reason
            .as_ref()
            .map_or_else(|| self.rule.to_owned(), |reason| paint(DIM, reason));
        format!("{}  {:<22}{text}", self.label(), self.id)
    }

    fn details(&self) -> Vec<String> {
        let (label, id) = (self.label(), paint(BOLD, self.id));
        let mut lines = vec![format!("\n{label} {id}: {}", self.rule)];
        let mut previous = Vec::new();
        for finding in self.findings.iter().take(SHOWN_FINDINGS) {
            lines.push(format!("  - {}", line(&finding.message)));
            for exchange in &finding.exchanges {
                let mut transcript = Vec::new();
                for (mark, texts) in [('>', exchange.sent()), ('<', exchange.received())] {
                    transcript.extend(texts.iter().map(|it| paint(DIM, &format!("{mark} {it}"))));
                }
                if transcript != previous {
                    lines.extend(transcript.iter().map(|text| format!("      {text}")));
                    previous = transcript;
                }
            }
        }
        let hidden = self.findings.len().saturating_sub(SHOWN_FINDINGS);
        if hidden > 0 {
            lines.push(format!("  and {hidden} more, which --json shows"));
        }
        lines.push(format!("  fix:  {}", self.fix.unwrap_or_default()));
        lines.push(format!("  spec: {}", self.spec));
        lines
    }
}
