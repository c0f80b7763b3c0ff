use std::path::{Path, PathBuf};

use anyhow::Context;
use mcp_codegen::{Bindings, files};
use mcp_lathe_schema::contract::Contract;

use super::target::{self, Target, is_url};
use crate::cli::Outcome;
use crate::cli::generate::{refuse_overwriting, write_or_check};
use crate::cli::output::{Format, printable};

/// Generate a typed Rust client from a server's tools or a contract file
#[derive(clap::Args)]
#[command(
    mut_args(|arg| match arg.get_id().as_str() {
        "url" => arg.help("The server's URL, or a contract file"),
        _ => arg,
    }),
    after_help = "Examples:
  mcp-codegen bindings --out src/files.rs -- npx -y @modelcontextprotocol/server-filesystem .
  mcp-codegen bindings --out src/orders.rs http://127.0.0.1:8080/mcp
  mcp-codegen bindings --out src/orders.rs --check mcp-contract.json"
)]
pub struct Args {
    /// The Rust module to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Write nothing, and exit with 1 if the file is out of date
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let file = args.target.url.as_deref().filter(|text| !is_url(text));
    let contract = match file.map(Path::new) {
        Some(path) => {
            refuse_overwriting(Some(path), &args.out)?;
            let contract = Contract::from_value(files::read_json(path)?);
            contract.with_context(|| format!("cannot read {}", path.display()))?
        }
        None => args.target.with_client(target::contract)?,
    };
    let bindings = Bindings::generate(&contract.tools())?;
    for part in &bindings.untyped {
        eprintln!("warning: left as serde_json::Value: {}", printable(part));
    }
    write_or_check(&[(args.out, bindings.source)], args.check, &args.format)
}
