//! The commands that talk to a running server, and what they share.

mod bindings;
mod call;
mod catalogue;
mod check;
mod list;
mod paint;
mod runner;
mod schema_view;
pub mod target;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    List(list::Args),
    Call(call::Args),
    Check(check::Args),
    Bindings(bindings::Args),
}

impl Command {
    pub(super) fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::List(args) => list::run(&args),
            Self::Call(args) => call::run(args),
            Self::Check(args) => check::run(&args),
            Self::Bindings(args) => bindings::run(args),
        }
    }
}
