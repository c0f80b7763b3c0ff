use clap::CommandFactory;

use super::{Cli, Outcome, output};

/// Print the script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(mcp-codegen completions bash)
  mcp-codegen completions fish > ~/.config/fish/completions/mcp-codegen.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let (mut script, name) = (Vec::new(), env!("CARGO_BIN_NAME"));
    clap_complete::generate(args.shell, &mut Cli::command(), name, &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(Outcome::Success)
}
