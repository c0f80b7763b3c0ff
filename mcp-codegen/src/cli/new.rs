//! `mcp-codegen new`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::source::DependencySource;
use super::{Outcome, deploy, output};

/// Each file of a new project, and its template.
const FILES: [(&str, &str); 7] = [
    ("Cargo.toml", template!("Cargo.toml.in")),
    (".gitignore", template!("gitignore")),
    ("README.md", template!("README.md")),
    ("mcp-contract.json", template!("mcp-contract.json")),
    ("src/lib.rs", template!("lib.rs")),
    ("src/main.rs", template!("main.rs.in")),
    ("tests/server.rs", template!("tests.rs.in")),
];

/// Hosts put the server's name before each tool's, and some allow the two only 60 characters.
const MAX_NAME: usize = 40;
/// Crate names that Rust, Cargo, Windows or the project's own code needs for something else.
const RESERVED: &str = "alloc core std test proc_macro gen build deps examples incremental \
                     con prn aux nul mcp_lathe tokio";

/// Writes a project that builds, tests and serves one tool
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write, which must be new or empty
    dir: PathBuf,
    /// The name of the package and the server [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Add a Dockerfile, and a compose file with nginx, three replicas and Valkey
    #[arg(long)]
    deploy: bool,
    #[command(flatten)]
    source: DependencySource,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let shown = args.dir.display();
    let dir = fs::canonicalize(&args.dir).or_else(|_| std::path::absolute(&args.dir))?;
    let folder_name = dir.file_name().unwrap_or_default().to_string_lossy();
    let name = args.name.unwrap_or_else(|| folder_name.into_owned());
    let crate_name = name.replace('-', "_");
    if let Some(fault) = name_error(&crate_name) {
        bail!("{name:?} cannot name a project: {fault}; give another with --name");
    }
    match fs::read_dir(&dir).map(|mut entries| entries.next().is_none()) {
        Ok(empty) => ensure!(empty, "{shown} is not empty; nothing was written"),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error).with_context(|| format!("cannot use {shown} as a folder")),
    }
    let origin = match args.source.dependency()? {
        Some(_) => args.source,
        None => DependencySource::of_this_program(),
    };
    let mut source = origin.dependency()?.context(
        "this program does not know where it came from; use --lathe-git or --lathe-path",
    )?;
    if args.deploy {
        source = deploy::with_features(&source);
    }

    let mut files = Vec::from(FILES.map(|(path, template)| {
        let text = template
            .replace("{{name}}", &name)
            .replace("{{crate}}", &crate_name);
        (dir.join(path), text.replace("{{source}}", &source))
    }));
    files[0].1.push_str(&origin.patches()?);
    if args.deploy {
        deploy::add(&mut files, &dir, &name, origin.folder())?;
    }
    let mut outer_dirs = dir.ancestors().skip(1);
    if outer_dirs.any(|outer| outer.join("Cargo.toml").is_file()) {
        files[0].1 += "\n# Remove this to join the workspace around this folder.\n[workspace]\n";
    }
    write_all(&files).with_context(|| format!("cannot write {shown}"))?;
    output::print(&output::printable(&format!(
        "Created {name} in {shown}. Run `cargo test` there; README.md shows how to add it to a host."
    )))?;
    Ok(Outcome::Success)
}

fn name_error(crate_name: &str) -> Option<String> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    let is_port = matches!(crate_name.as_bytes(), [b'c', b'o', b'm', n] | [b'l', b'p', b't', n] if n.is_ascii_digit());
    if !crate_name.starts_with(|c: char| c.is_ascii_lowercase()) || !crate_name.chars().all(allowed)
    {
        Some("a name starts with a to z, and has only those, digits, `-` and `_`".into())
    } else if crate_name.len() > MAX_NAME {
        Some(format!(
            "hosts put it before each tool's name, so keep it to {MAX_NAME} characters"
        ))
    } else if is_port
        || RESERVED.split_whitespace().any(|taken| taken == crate_name)
        || syn::parse_str::<syn::Ident>(crate_name).is_err()
    {
        Some("it is reserved".into())
    } else {
        None
    }
}

/// Writes new files. On an error it removes the files and folders that it has created.
fn write_all(files: &[(PathBuf, String)]) -> io::Result<()> {
    let mut made: Vec<&Path> = Vec::new();
    let outcome = files.iter().try_for_each(|(path, text)| {
        let missing = Vec::from_iter(path.ancestors().skip(1).take_while(|dir| !dir.exists()));
        for dir in missing.into_iter().rev() {
            fs::create_dir(dir)?;
            made.push(dir);
        }
        let mut file = File::create_new(path)?;
        made.push(path);
        file.write_all(text.as_bytes())
    });
    if outcome.is_err() {
        for path in made.into_iter().rev() {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
    }
    outcome
}
