//! Runs the same servers on mcp-lathe and on rmcp, and prints the ratios. Linux only.

mod build;
mod cases;
mod cli;
mod http;
mod issuer;
mod process;
mod report;
mod rows;
mod stdio;

use std::path::PathBuf;

use anyhow::Result;
use lexopt::prelude::*;

const HELP: &str = "Usage: bench [--rounds N] [--seconds S] [--chart FILE.svg] [WORD…]

Measures the rows whose group or name has one of the words, or all of them.
The groups are main, wide, build and cli.";

const GROUPS: [&str; 4] = ["main", "wide", "build", "cli"];

/// What to measure, and for how long.
pub struct Plan {
    words: Vec<String>,
    /// Each row is the median of this many rounds, in which the two sides alternate.
    pub rounds: usize,
    /// The length of one side's turn under load.
    pub turn: std::time::Duration,
}

impl Plan {
    pub fn wants(&self, group: &str, name: &str) -> bool {
        let picks = |word: &String| match GROUPS.contains(&word.as_str()) {
            true => group == word,
            false => name.contains(word),
        };
        self.words.is_empty() || self.words.iter().any(picks)
    }
}

fn main() -> Result<()> {
    let mut plan = Plan {
        words: Vec::new(),
        rounds: 7,
        turn: std::time::Duration::from_millis(400),
    };
    let mut chart: Option<PathBuf> = None;
    let mut arguments = lexopt::Parser::from_env();
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("rounds") => {
                plan.rounds = arguments
                    .value()?
                    .parse::<std::num::NonZero<usize>>()?
                    .get()
            }
            Long("seconds") => {
                plan.turn = std::time::Duration::try_from_secs_f64(arguments.value()?.parse()?)?
            }
            Long("chart") => chart = Some(arguments.value()?.into()),
            Value(word) => plan.words.push(word.string()?),
            _ => anyhow::bail!(HELP),
        }
    }
    let mut report = report::Report::start();
    rows::measure(&plan, &mut report)?;
    build::measure(&plan, &mut report)?;
    cli::measure(&plan)?;
    if let Some(path) = chart {
        std::fs::write(path, report.chart())?;
    }
    Ok(())
}
