//! The test that holds a server to its committed contract.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use mcp_lathe_schema::contract::{Contract, FILE_NAME};
use mcp_lathe_schema::lint;
use tokio::runtime::Builder;

use crate::Server;
use crate::client::Client;

const UPDATE_VAR: &str = "MCP_UPDATE_CONTRACT";

/// Compares everything that `server` lists with `mcp-contract.json` beside `Cargo.toml`, and lints
/// its tools. With `MCP_UPDATE_CONTRACT=1`, it writes the file instead of comparing.
///
/// ```no_run
/// # fn server() -> mcp_lathe::Server { unimplemented!() }
/// mcp_lathe::testing::assert_contract(server());
/// ```
///
/// # Panics
///
/// With each difference, marked breaking, compatible or wording, each finding of the lint, and
/// each type that serde reads or writes otherwise than its schema says.
#[track_caller]
pub fn assert_contract(server: Server) {
    ContractTest::new(server).assert();
}

/// [`assert_contract`] with another file, or with lint rules turned off.
///
/// ```no_run
/// use mcp_lathe::testing::ContractTest;
///
/// # fn server() -> mcp_lathe::Server { unimplemented!() }
/// ContractTest::new(server()).file("admin-contract.json").allow("reference").assert();
/// ```
#[derive(Debug)]
#[must_use = "nothing is tested until `assert` is called"]
pub struct ContractTest {
    server: Server,
    file: PathBuf,
    allowed: Vec<String>,
    update: bool,
}

impl ContractTest {
    /// A test with the defaults of [`assert_contract`].
    pub fn new(server: Server) -> Self {
        let update = env::var(UPDATE_VAR).is_ok_and(|value| !matches!(&*value, "" | "0" | "false"));
        Self {
            server,
            file: FILE_NAME.into(),
            allowed: Vec::new(),
            update,
        }
    }

    /// The contract file. A relative path starts at the package's `Cargo.toml`.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.file = path.into();
        self
    }

    /// Ignores the findings of one lint rule, such as `reference` for a recursive type.
    pub fn allow(mut self, rule: impl Into<String>) -> Self {
        self.allowed.push(rule.into());
        self
    }

    /// Whether to write the file instead of comparing, whatever `MCP_UPDATE_CONTRACT` says.
    pub fn update(mut self, update: bool) -> Self {
        self.update = update;
        self
    }

    /// Runs the test, and panics with its report if it fails.
    #[track_caller]
    pub fn assert(self) {
        if let Err(report) = self.check() {
            panic!("\n{report}\n");
        }
    }

    /// Runs the test, and gives its report if it fails.
    pub fn check(self) -> Result<(), String> {
        let rules = Vec::from_iter(lint::RULES.iter().map(|rule| rule.id));
        if let Some(rule) = self.allowed.iter().find(|id| !rules.contains(&id.as_str())) {
            let rules = rules.join(", ");
            return Err(format!("{rule:?} is no lint rule; the rules are {rules}"));
        }
        let faulty_types = self.server.review();
        let listed =
            list(self.server).map_err(|cause| format!("The server cannot be listed: {cause}"))?;
        let path =
            PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(self.file);
        let stored = if self.update {
            store(&path, &listed)
        } else {
            compare(&path, &listed)
        };
        let failures = stored.err().into_iter().chain(faulty_types);
        let failures: Vec<_> = failures.chain(findings(&listed, &self.allowed)).collect();
        if failures.is_empty() {
            Ok(())
        } else {
            Err(failures.join("\n\n"))
        }
    }
}

/// Runs on a thread of its own, since the test may be inside a runtime already.
fn list(server: Server) -> Result<Contract, Box<dyn Error + Send + Sync>> {
    let run = || {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let client = Client::connect(server).await?;
            let contract = client.contract().await;
            client.close().await;
            Ok(contract?)
        })
    };
    std::thread::spawn(run)
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn read(path: &Path) -> Result<Contract, String> {
    let shown = path.display();
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("There is no contract at {shown}."),
        _ => format!("Cannot read {shown}: {error}."),
    })?;
    Contract::parse(&text).map_err(|error| format!("Cannot read {shown}: {error}."))
}

fn compare(path: &Path, listed: &Contract) -> Result<(), String> {
    let advice = format!("run the test again with {UPDATE_VAR}=1, and commit the file.");
    let stored = read(path).map_err(|cause| format!("{cause}\nTo write it, {advice}"))?;
    match stored.compare(listed) {
        report if report.differences.is_empty() => Ok(()),
        report => Err(format!(
            "The server differs from {}:\n\n{report}\nTo accept this, {advice}",
            path.display()
        )),
    }
}

fn store(path: &Path, listed: &Contract) -> Result<(), String> {
    let accepted = match read(path).map(|stored| stored.compare(listed)) {
        Ok(report) if report.differences.is_empty() => return Ok(()),
        Ok(report) => format!(":\n\n{report}"),
        Err(_) => String::new(),
    };
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let draft = target.with_added_extension(format!("{}.tmp", std::process::id()));
    fs::write(&draft, listed.to_string())
        .and_then(|()| fs::rename(&draft, &target))
        .map_err(|error| {
            let _ = fs::remove_file(&draft);
            format!("Cannot write {}: {error}.", path.display())
        })?;
    // Unlike `eprintln!`, this gets past the capture of a passing test's output.
    let _ = writeln!(io::stderr(), "Wrote {}{accepted}", path.display());
    Ok(())
}

fn findings(listed: &Contract, allowed: &[String]) -> Option<String> {
    let mut findings = listed.lint();
    findings.retain(|finding| allowed.iter().all(|rule| rule != finding.rule));
    let example = findings.first()?.rule;
    let lines = String::from_iter(findings.iter().map(|finding| format!("  {finding}\n")));
    let reasons: String = lint::RULES
        .iter()
        .filter(|rule| findings.iter().any(|finding| finding.rule == rule.id))
        .map(|rule| format!("{}: {}\n", rule.id, rule.explanation))
        .collect();
    Some(format!(
        "Some hosts will refuse or mangle these tools:\n\n{lines}\n{reasons}\
         To live with a rule's findings, use `ContractTest::new(server).allow({example:?}).assert()`."
    ))
}
