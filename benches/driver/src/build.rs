//! Builds the servers, and times what their authors wait for.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::Plan;
use crate::process::{BOTH_CORES, Side, pin};
use crate::report::{Report, Unit};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("the driver is inside benches/")
}

/// Each side builds alone, so that neither gets the other's features.
fn cargo_build(workspace: &Path, side: Side, program: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command
        .current_dir(workspace)
        .env("CARGO_TARGET_DIR", workspace.join("target"));
    command.args([
        "build",
        "--quiet",
        "--package",
        &format!("on-{}", side.name()),
        "--bin",
        &format!("{}-{program}", side.name()),
    ]);
    command
}

pub fn timed(command: &mut Command) -> Result<f64> {
    pin(BOTH_CORES)?;
    let started = Instant::now();
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(started.elapsed().as_secs_f64())
}

/// The release build of one side's program.
pub fn program(side: Side, name: &str) -> Result<PathBuf> {
    let features: &[&str] = match name {
        "standard" | "varied" => &[],
        "minimal" => &["--features", "auth"],
        _ => &["--features", "wide"],
    };
    timed(
        cargo_build(root(), side, name)
            .arg("--release")
            .args(features),
    )?;
    Ok(root().join(format!("target/release/{}-{name}", side.name())))
}

/// A copy of the benchmark's sources, to edit and to build with no cache.
struct Scratch {
    folder: PathBuf,
    edits: usize,
}

impl Scratch {
    fn new() -> Result<Self> {
        let folder = root().join("target/scratch");
        fs::create_dir_all(&folder)?;
        let sources = [
            "Cargo.toml",
            "Cargo.lock",
            "extra_schema.rs",
            "lookup_names.rs",
            "driver",
            "lathe",
            "rmcp",
        ];
        timed(
            Command::new("cp")
                .current_dir(root())
                .arg("-R")
                .args(sources)
                .arg(&folder),
        )?;
        let manifest = folder.join("lathe/Cargo.toml");
        fs::write(
            &manifest,
            fs::read_to_string(&manifest)?.replace(r#""../..""#, r#""../../../..""#),
        )?;
        Ok(Self { folder, edits: 0 })
    }

    fn build(&self, side: Side, program: &str, flags: &[&str]) -> Result<f64> {
        timed(
            cargo_build(&self.folder, side, program)
                .args(flags)
                .env("RUSTC_WRAPPER", "")
                .env_remove("CARGO_INCREMENTAL"),
        )
    }

    /// Changes what `add` computes.
    fn edit(&mut self, side: Side, program: &str) -> Result<()> {
        self.edits += 1;
        let file = format!("{0}/src/bin/{0}-{program}.rs", side.name());
        let source = fs::read_to_string(root().join(&file))?;
        let (before, after) = source.split_once("a + b").context("no `add` to edit")?;
        Ok(fs::write(
            self.folder.join(file),
            format!("{before}a + b + {}{after}", self.edits),
        )?)
    }

    fn rebuild(&mut self, side: Side, program: &str, flags: &[&str]) -> Result<f64> {
        self.build(side, program, flags)?;
        self.edit(side, program)?;
        self.build(side, program, flags)
    }
}

pub fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    const CLEAN: &str = "Clean debug build, one tool, HTTP";
    let mut scratch = Scratch::new()?;
    if plan.wants("build", CLEAN) {
        report.compare(CLEAN, Unit::Seconds, 1.0, 1, |side| {
            let _ = fs::remove_dir_all(scratch.folder.join("target/debug"));
            scratch.build(side, "minimal", &[])
        })?;
    }
    for (name, program, release) in [
        ("Debug rebuild after editing one tool", "standard", false),
        ("Release build of the server crate alone", "standard", true),
        ("Varied tools, debug rebuild", "varied", false),
        ("Varied tools, release build of the crate", "varied", true),
    ] {
        let (flags, rounds): (&[&str], _) = match release {
            true => (&["--release"], 1),
            false => (&[], plan.rounds),
        };
        if plan.wants("build", name) {
            report.compare(name, Unit::Seconds, 2.0, rounds, |side| {
                scratch.rebuild(side, program, flags)
            })?;
        }
    }
    Ok(())
}
