//! Arguments and exit status. Each command has a file with its `Args` and its `run`.

/// The text of a file in `templates/`.
macro_rules! template {
    ($file:literal) => {
        include_str!(concat!("../../templates/", $file))
    };
}

mod output;

mod completions;
mod deploy;
mod diff;
mod generate;
#[cfg(feature = "runtime")]
mod live;
mod new;
mod source;
mod update;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use mcp_codegen::spec::Specs;

/// Generates Rust from Model Context Protocol schemas; scaffolds, inspects and checks servers.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 fine, 1 findings, 2 could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    New(new::Args),
    Generate(generate::Args),
    Update(update::Args),
    Diff(diff::Args),
    #[cfg(feature = "runtime")]
    #[command(flatten)]
    Live(live::Command),
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::New(args) => new::run(args),
            Self::Generate(args) => generate::run(args),
            Self::Update(args) => update::run(args),
            Self::Diff(args) => diff::run(args),
            #[cfg(feature = "runtime")]
            Self::Live(command) => command.run(),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

/// How a command that was able to run has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    /// Exit status 0.
    Success,
    /// Exit status 1: a breaking change, a failed rule, stale output or a tool error.
    Findings,
}

impl Outcome {
    fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Success }
    }
}

/// The option of the commands that read official schemas.
#[derive(clap::Args)]
struct SpecDir {
    /// Read schemas from DIR/REVISION/schema.json before trying a download [env: MCP_SPEC_DIR]
    #[arg(long, value_name = "DIR")]
    spec_dir: Option<PathBuf>,
}

impl SpecDir {
    fn specs(&self) -> Specs {
        Specs::new(self.spec_dir.clone())
    }
}

pub fn run() -> ExitCode {
    match Cli::parse().command.run() {
        Ok(Outcome::Success) => ExitCode::SUCCESS,
        Ok(Outcome::Findings) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {}", output::printable(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}
