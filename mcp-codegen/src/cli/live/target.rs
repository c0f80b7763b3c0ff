//! The server that a command talks to, and how.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use mcp_lathe::Revision;
use mcp_lathe::client::{Client, ClientBuilder, ClientError, Http, OAuth, Transport};
use mcp_lathe_schema::contract::Contract;

use super::runner::Runner;
use crate::cli::output::printable;

/// A server's URL or command, with the options for reaching it.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("server").required(true).args(["url", "command"]))]
pub struct Target {
    /// The server's URL
    pub url: Option<String>,
    /// The command that starts a stdio server
    #[arg(last = true)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub access: ConnectOptions,
}

impl Target {
    pub fn transport(&self) -> Result<Transport> {
        self.access.transport(self.url.as_deref(), &self.command)
    }

    /// Connects, does the work, and leaves no process or session behind.
    pub fn with_client<T>(&self, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        with_client(self.access.settings(), self.transport()?, work)
    }
}

pub fn with_client<T>(
    settings: ClientBuilder,
    transport: Transport,
    work: impl AsyncFnOnce(&Client) -> Result<T>,
) -> Result<T> {
    let runner = Runner::new()?;
    let client = runner
        .wait(settings.connect(transport))?
        .map_err(|error| with_help(error.into()))?;
    let outcome = runner.wait(work(&client));
    runner.wait(client.close())?;
    outcome?.map_err(with_help)
}

pub async fn contract(client: &Client) -> Result<Contract> {
    Ok(client.contract().await?)
}

/// Adds a hint to an error that a command-line option can fix.
pub fn with_help(error: anyhow::Error) -> anyhow::Error {
    let advice = match error.downcast_ref() {
        Some(ClientError::Unauthorized { .. }) => "pass --login, --token-env or --header",
        Some(ClientError::TimedOut { .. }) => "--timeout sets how long to wait",
        _ => return error,
    };
    anyhow!("{error:#}\nhelp: {advice}")
}

pub fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| {
        scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
    })
}

/// The options for reaching a server.
#[derive(clap::Args)]
#[command(next_help_heading = "Reaching the server")]
pub struct ConnectOptions {
    /// Send a header, as 'Name: value'
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,
    /// Send a bearer token; other users of this machine can see it, unlike with --token-env
    #[arg(long, conflicts_with_all = ["token_env", "login"])]
    token: Option<String>,
    /// Send the bearer token in this environment variable
    #[arg(long, value_name = "NAME", conflicts_with = "login")]
    token_env: Option<String>,
    /// Log in through a browser if the server asks; the tokens are kept for later commands
    #[arg(long)]
    login: bool,
    /// Log in with this client id, or with the URL of a Client ID Metadata Document
    #[arg(long, value_name = "ID", requires = "login")]
    client_id: Option<String>,
    /// The issuer that gave out --client-id; its secret, if any, is read from MCP_CLIENT_SECRET
    #[arg(long, value_name = "URL", requires = "client_id")]
    issuer: Option<String>,
    /// Have the browser come back to http://127.0.0.1:PORT/callback
    #[arg(long, value_name = "PORT", requires = "login")]
    callback_port: Option<u16>,
    /// Speak this revision instead of the newest that the server knows
    #[arg(long, value_name = "REVISION")]
    pub protocol: Option<Revision>,
    /// How long to wait for each answer [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(text.strip_suffix('s').unwrap_or(text).parse()?)?;
    anyhow::ensure!(!duration.is_zero(), "it must be more than zero");
    Ok(duration)
}

impl ConnectOptions {
    pub fn settings(&self) -> ClientBuilder {
        let mut settings =
            Client::builder().name(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        if let Some(revision) = self.protocol {
            settings = settings.revision(revision);
        }
        if let Some(timeout) = self.timeout {
            settings = settings.timeout(timeout);
        }
        settings
    }

    /// Whether the options hold something that is meant for one server only.
    pub fn has_credentials(&self) -> bool {
        !self.headers.is_empty() || self.token.is_some() || self.token_env.is_some()
    }

    pub fn transport(&self, url: Option<&str>, command: &[OsString]) -> Result<Transport> {
        match (url, command) {
            (Some(url), []) if is_url(url) => self.http(url),
            (Some(word), []) => {
                bail!("`{word}` is no http:// or https:// URL; put -- before a command")
            }
            (None, [program, arguments @ ..]) => {
                if self.has_credentials() || self.login {
                    bail!(
                        "headers, tokens and logins are for a URL; a stdio server reads its environment"
                    );
                }
                let mut command = Command::new(program);
                command.args(arguments);
                Ok(command.into())
            }
            _ => bail!("name one server: a URL, or -- and the command that starts it"),
        }
    }

    fn http(&self, url: &str) -> Result<Transport> {
        let mut http = Http::new(url);
        let mut authorized = false;
        for header in &self.headers {
            let (name, value) = header
                .split_once(':')
                .context("write a header as 'Name: value'")?;
            authorized |= name.trim().eq_ignore_ascii_case("authorization");
            http = http.header(name.trim(), value.trim());
        }
        let mut token = self.token.clone();
        if let Some(name) = &self.token_env {
            let value = std::env::var(name).ok();
            token = Some(value.context("the variable that --token-env names is not set")?);
        }
        Ok(match token {
            Some(token) => http.bearer(token.trim()).into(),
            None if authorized => http.into(),
            None => http.oauth(self.oauth()?).into(),
        })
    }

    fn oauth(&self) -> Result<OAuth> {
        let mut oauth = if self.login {
            OAuth::browser(|url| {
                eprintln!("Log in at {}", printable(url));
                open_in_browser(url);
            })
        } else {
            OAuth::unattended()
        };
        oauth = oauth
            .name(env!("CARGO_PKG_NAME"))
            .port(self.callback_port.unwrap_or(0));
        if let Some(path) = token_file() {
            oauth = oauth.store(path);
        }
        Ok(match (&self.client_id, &self.issuer) {
            (Some(id), Some(issuer)) => oauth.registered(
                issuer,
                id,
                std::env::var("MCP_CLIENT_SECRET").ok().as_deref(),
            ),
            (Some(id), None) if id.starts_with("https://") => oauth.metadata_document(id),
            (Some(_), None) => {
                bail!("--client-id needs --issuer, so that no other issuer gets to see it")
            }
            (None, _) => oauth,
        })
    }
}

fn token_file() -> Option<PathBuf> {
    let chosen = std::env::var_os("MCP_TOKEN_FILE").map(PathBuf::from);
    chosen.or_else(|| Some(dirs::data_local_dir()?.join("mcp-codegen/tokens.json")))
}

/// Callers print the URL first, so a machine with no browser loses nothing.
pub fn open_in_browser(url: &str) {
    let _ = match std::env::var("BROWSER") {
        Ok(browser) => open::with_detached(url, browser),
        Err(_) => open::that_detached(url),
    };
}
