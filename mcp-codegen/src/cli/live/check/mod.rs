mod context;
mod exchange;
mod report;
mod rules;

use super::target::Target;
use crate::cli::Outcome;
use crate::cli::output::{self, Format};
use context::CheckContext;
use report::{CheckReport, Status};

/// Check that a server keeps the rules of the stateless revision, 2026-07-28
///
/// It lists, and reads the first resource. It calls no tool.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-codegen check http://127.0.0.1:8080/mcp
  mcp-codegen check --strict --json -- python server.py")]
pub struct Args {
    /// Exit with status 1 for warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    anyhow::ensure!(
        args.target.access.protocol.is_none(),
        "check always speaks the latest revision; leave out --protocol"
    );
    let context = CheckContext::collect(&args.target)?;
    let report = CheckReport::on(&context);
    context.close()?;
    let report = report?;
    if args.format.json {
        args.format.print(&report, "")?;
    } else {
        output::print(&report.text())?;
    }
    let warned = args.strict && report.count(Status::Warn) > 0;
    Ok(Outcome::findings_if(
        warned || report.count(Status::Fail) > 0,
    ))
}
