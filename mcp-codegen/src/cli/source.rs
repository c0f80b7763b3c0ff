//! Where a new project gets mcp-lathe from.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

#[derive(clap::Args)]
#[command(next_help_heading = "Where mcp-lathe comes from [default: where this program came from]")]
pub struct DependencySource {
    /// A checkout
    #[arg(long, value_name = "DIR", group = "lathe")]
    lathe_path: Option<PathBuf>,
    /// A git repository
    #[arg(long, value_name = "URL", group = "lathe")]
    lathe_git: Option<String>,
    /// A commit, tag or branch of that repository
    #[arg(long, value_name = "REV", requires = "lathe_git")]
    lathe_rev: Option<String>,
    /// A release in the registry
    #[arg(long, value_name = "VERSION", group = "lathe")]
    lathe_version: Option<String>,
    /// The folder in which the packages of a release were unpacked.
    #[arg(skip)]
    packages: Option<PathBuf>,
}

impl DependencySource {
    /// Where this program was built from, as its build script recorded it.
    pub fn of_this_program() -> Self {
        Self {
            packages: option_env!("MCP_LATHE_PACKAGES").map(Into::into),
            lathe_path: option_env!("MCP_LATHE_PATH").map(Into::into),
            lathe_git: option_env!("MCP_LATHE_GIT").map(Into::into),
            lathe_rev: option_env!("MCP_LATHE_COMMIT").map(Into::into),
            lathe_version: option_env!("MCP_LATHE_RELEASE")
                .map(|_| env!("CARGO_PKG_VERSION").into()),
        }
    }

    /// The value of the dependency in a manifest, if a source is given.
    pub fn dependency(&self) -> anyhow::Result<Option<String>> {
        if let Some(path) = &self.lathe_path {
            ensure!(
                path.join("mcp-macros/Cargo.toml").is_file(),
                "{} is not a checkout of mcp-lathe; name one with --lathe-path, or use --lathe-git",
                path.display()
            );
            return by_path(path).map(Some);
        }
        if let Some(folder) = &self.packages {
            return unpacked(folder, "mcp-lathe").map(Some);
        }
        let git = self.lathe_git.as_deref().map(toml_string);
        Ok(match (git, &self.lathe_rev) {
            (Some(url), Some(rev)) => {
                Some(format!("{{ git = {url}, rev = {} }}", toml_string(rev)))
            }
            (Some(url), None) => Some(format!("{{ git = {url} }}")),
            (None, _) => self.lathe_version.as_deref().map(toml_string),
        })
    }

    /// The `[patch]` section of the manifest, so that unpacked packages find each other without
    /// a registry.
    pub fn patches(&self) -> anyhow::Result<String> {
        let Some(folder) = &self.packages else {
            return Ok(String::new());
        };
        let macros = unpacked(folder, "mcp-lathe-macros")?;
        let schema = unpacked(folder, "mcp-lathe-schema")?;
        Ok(format!(
            "\n[patch.crates-io]\nmcp-lathe-macros = {macros}\nmcp-lathe-schema = {schema}\n"
        ))
    }

    /// The local folder that the manifest depends on, if there is one.
    pub fn folder(&self) -> Option<&Path> {
        self.lathe_path.as_deref().or(self.packages.as_deref())
    }
}

fn by_path(path: &Path) -> anyhow::Result<String> {
    let path = std::path::absolute(path)?;
    let path = path
        .to_str()
        .context("the path of mcp-lathe is not UTF-8")?;
    Ok(format!("{{ path = {} }}", toml_string(path)))
}

fn unpacked(folder: &Path, package: &str) -> anyhow::Result<String> {
    let path = folder.join(format!("{package}-{}", env!("CARGO_PKG_VERSION")));
    ensure!(
        path.join("Cargo.toml").is_file(),
        "{} is not beside the package that this program came from; use --lathe-git or --lathe-path",
        path.display()
    );
    by_path(&path)
}

/// A TOML string. It is the same as a JSON string, except that DEL must be escaped.
fn toml_string(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace('\u{7f}', "\\u007f")
}
