use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use mcp_codegen::{Generator, files};
use serde_json::json;

use super::output::Format;
use super::{Outcome, SpecDir};

/// Generate Rust types from a revision's schema or a schema file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-codegen generate --revision 2026-07-28 --out src/mcp.rs
  mcp-codegen generate --schema draft.json --out src/mcp.rs --check")]
pub struct Args {
    /// A revision such as 2026-07-28, or an extension such as tasks
    #[arg(long, required_unless_present = "schema", conflicts_with = "schema")]
    revision: Option<String>,
    /// A JSON Schema file
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// The Rust module to write; without it, the source is printed
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write nothing, and exit with 1 if the file is out of date
    #[arg(long, requires = "out")]
    check: bool,
    #[command(flatten)]
    spec_dir: SpecDir,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let revision = args.revision.unwrap_or_default();
    let (origin, schema) = match &args.schema {
        Some(path) => (path.display().to_string(), files::read_json(path)?),
        None => (revision.clone(), args.spec_dir.specs().revision(&revision)?),
    };
    let source = Generator::new().generate(&schema);
    let source = source.with_context(|| format!("cannot generate from {origin}"))?;
    let Some(out) = args.out else {
        super::output::print(&source)?;
        return Ok(Outcome::Success);
    };
    refuse_overwriting(args.schema.as_deref(), &out)?;
    write_or_check(&[(out, source)], args.check, &args.format)
}

/// Refuses an output path that is the command's input.
pub fn refuse_overwriting(input: Option<&Path>, out: &Path) -> anyhow::Result<()> {
    let input = input.and_then(|path| path.canonicalize().ok());
    let same = input.is_some() && input == out.canonicalize().ok();
    ensure!(
        !same,
        "{} is the input; choose another --out",
        out.display()
    );
    Ok(())
}

/// Writes the files that differ, or with `check` only reports them.
pub fn write_or_check(
    files: &[(PathBuf, String)],
    check: bool,
    format: &Format,
) -> anyhow::Result<Outcome> {
    let (mut reports, mut summary, mut stale) = (Vec::new(), String::new(), false);
    for (path, text) in files {
        let status = match path.is_file() && files::holds(path, text) {
            true => "current",
            false if check => "stale",
            false => files::write_atomic(path, text).map(|()| "written")?,
        };
        let path = path.display().to_string();
        summary += &format!("{status:<7} {path}\n");
        stale |= status == "stale";
        reports.push(json!({"path": path, "status": status}));
    }
    if stale {
        summary.push_str("Run the same command without --check to refresh.");
    }
    format.print(&json!({ "files": reports }), &summary)?;
    Ok(Outcome::findings_if(stale))
}
