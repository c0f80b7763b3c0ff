use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use mcp_codegen::pins::{Pins, Source};

use super::generate::write_or_check;
use super::output::Format;
use super::{Outcome, SpecDir};

/// Regenerate every module of a pin file, after adding or moving a pin if one is named
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-codegen update --check
  mcp-codegen update 2026-07-28 --out src/mcp.rs
  mcp-codegen update draft --commit COMMIT
  mcp-codegen update acme --url https://example.com/schema.json")]
pub struct Args {
    /// The revision or extension whose pin to add or move
    name: Option<String>,
    /// Pin the schema at this commit of its repository
    #[arg(long, requires = "name")]
    commit: Option<String>,
    /// Pin the schema at this address
    #[arg(long, requires = "name")]
    url: Option<String>,
    /// Refuse the schema unless it has this hash
    #[arg(long, requires = "name", value_name = "HASH")]
    sha256: Option<String>,
    /// The pin's Rust module, relative to the pin file
    #[arg(long, requires = "name", value_name = "FILE")]
    out: Option<String>,
    /// The pin file [default: mcp-pins.json, here or in schema/]
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,
    /// Write nothing, and exit with 1 if a file is out of date
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    spec_dir: SpecDir,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let path = args.pins.unwrap_or_else(default_pin_file);
    let mut pins = if path.exists() {
        Pins::read(&path)?
    } else {
        let hint = "name a revision to start one, as in `mcp-codegen update 2026-07-28`";
        ensure!(
            args.name.is_some(),
            "there is no pin file {}; {hint}",
            path.display()
        );
        Pins::default()
    };
    let specs = args.spec_dir.specs();
    let before = pins.clone();
    if let Some(name) = &args.name {
        let source = Source {
            url: args.url,
            commit: args.commit,
            sha256: args.sha256,
        };
        pins.set(name, source, args.out, &specs)?;
    }
    // Everything is generated before anything is written, so a failure changes no file.
    let (mut files, folder) = (Vec::new(), path.parent().unwrap_or(Path::new("")));
    for (name, pin) in &pins.pins {
        let source = pins.generate(name, &specs);
        let source = source.with_context(|| format!("cannot generate from {name}"))?;
        files.push((folder.join(&pin.out), source));
    }
    let shared = pins.generate_shared(&specs)?.into_iter();
    files.extend(shared.map(|(out, source)| (folder.join(out), source)));
    if pins != before {
        files.push((path, serde_json::to_string_pretty(&pins)? + "\n"));
    }
    write_or_check(&files, args.check, &args.format)
}

fn default_pin_file() -> PathBuf {
    let places = ["mcp-pins.json", "schema/mcp-pins.json"].map(Path::new);
    let existing = places.into_iter().find(|path| path.exists());
    existing.unwrap_or(places[0]).to_owned()
}
