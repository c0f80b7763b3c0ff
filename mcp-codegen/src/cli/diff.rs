//! `mcp-codegen diff`.

use std::ffi::OsString;

use anyhow::{Context, bail};
use mcp_codegen::corrected;
use mcp_lathe_schema::contract::Contract;
use mcp_lathe_schema::diff::{self, Impact};
use serde_json::Value;

#[cfg(feature = "runtime")]
use super::live::target;
use super::output::Format;
use super::{Outcome, SpecDir};

/// Lists what has changed between two revisions, schema files, contract files or servers, and whom it breaks
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-codegen diff 2025-11-25 2026-07-28
  mcp-codegen diff mcp-contract.json https://tools.example.com/mcp
  mcp-codegen diff mcp-contract.json -- cargo run -q")]
pub struct Args {
    /// A revision such as 2025-11-25, a schema file, a contract file or a server's URL
    old: String,
    /// What to compare it with
    #[arg(required_unless_present = "command")]
    new: Option<String>,
    /// The command that starts a stdio server, in place of NEW
    #[arg(last = true, conflicts_with = "new")]
    command: Vec<OsString>,
    #[command(flatten)]
    spec_dir: SpecDir,
    #[command(flatten)]
    format: Format,
    #[cfg(feature = "runtime")]
    #[command(flatten)]
    access: target::ConnectOptions,
}

/// One side of a comparison.
enum Side {
    Schema(Value),
    Contract(Contract),
}

impl Args {
    fn load(&self, name: &str) -> anyhow::Result<Side> {
        if name.contains("://") {
            return self.fetch_contract(Some(name), &[]);
        }
        let document = self.spec_dir.specs().resolve(name)?;
        if !Contract::is_contract(&document) {
            return Ok(Side::Schema(document));
        }
        let contract = Contract::from_value(document);
        let contract = contract.with_context(|| format!("cannot read the contract {name}"))?;
        Ok(Side::Contract(contract))
    }

    /// The contract of the server at `url`, or else of the one that the command starts.
    #[cfg(feature = "runtime")]
    fn fetch_contract(&self, url: Option<&str>, command: &[OsString]) -> anyhow::Result<Side> {
        let names = [&self.old].into_iter().chain(&self.new);
        let origins = std::collections::BTreeSet::from_iter(
            names.filter_map(|name| Some(name.split_once("://")?.0).zip(name.split('/').nth(2))),
        );
        if origins.len() > 1 && self.access.has_credentials() {
            bail!(
                "a header or token would go to both servers; use --login, or save one side with `list --contract`"
            );
        }
        let transport = self.access.transport(url, command)?;
        target::with_client(self.access.settings(), transport, target::contract).map(Side::Contract)
    }

    #[cfg(not(feature = "runtime"))]
    fn fetch_contract(&self, _: Option<&str>, _: &[OsString]) -> anyhow::Result<Side> {
        bail!("reaching a server takes the `runtime` feature of mcp-codegen")
    }
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let Args { old, format, .. } = &args;
    let before = args.load(old)?;
    let (new, after) = match &args.new {
        Some(new) => (new.as_str(), args.load(new)?),
        None => ("the server", args.fetch_contract(None, &args.command)?),
    };
    let breaking = match (before, after) {
        (Side::Contract(before), Side::Contract(after)) => {
            let report = before.compare(&after);
            format.print(&report, &report.to_string())?;
            report.is_breaking()
        }
        (Side::Schema(before), Side::Schema(after)) => {
            // An official schema may be unusable until its known faults are corrected.
            let guide = match diff::revisions(&before, &after) {
                Err(_) => diff::revisions(&corrected(&before)?, &corrected(&after)?),
                compared => compared,
            };
            let mut guide = guide.with_context(|| format!("cannot compare {old} with {new}"))?;
            let text = guide.to_string();
            guide
                .changes
                .retain(|entry| entry.change.impact != Impact::Wording);
            format.print(&guide, &text)?;
            guide.is_breaking()
        }
        (Side::Contract(_), _) => bail!("{old} is a contract and {new} is not"),
        (_, Side::Contract(_)) => bail!("{new} is a contract and {old} is not"),
    };
    Ok(Outcome::findings_if(breaking))
}
