//! Where a server serves, in code or from its command line.

use lexopt::prelude::*;

use crate::ServeError;
#[cfg(feature = "http")]
use {super::http::HttpSettings, crate::transport::http::Place};

/// Where and to whom [`Server::serve`](crate::Server::serve) serves. The default is stdio.
#[derive(Debug, Default)]
#[must_use]
pub struct ServeOptions {
    #[cfg(feature = "http")]
    pub(super) http: HttpSettings,
    #[cfg(feature = "otel")]
    pub(super) collector: Option<String>,
    #[cfg(feature = "redis")]
    pub(super) redis: Option<super::backend::RedisUrl>,
}

impl ServeOptions {
    /// Standard input and output.
    pub fn stdio() -> Self {
        Self::default()
    }

    /// What [`Server::run`](crate::Server::run) would read from this process's command line.
    pub fn from_args() -> Result<Self, ServeError> {
        Self::parse(std::env::args_os().skip(1))
    }

    /// Reads the flags of [`Server::run`](crate::Server::run), such as those left over from your own.
    pub fn parse(
        arguments: impl IntoIterator<Item = impl Into<std::ffi::OsString>>,
    ) -> Result<Self, ServeError> {
        match Command::parse(lexopt::Parser::from_args(arguments)) {
            Ok(Command::Serve(options)) => Ok(options),
            Ok(Command::Help | Command::Version) => Err(ServeError::Setup(Command::help("SERVER"))),
            Err(error) => Err(ServeError::Setup(error.to_string())),
        }
    }

    pub(super) fn is_stdio(&self) -> bool {
        #[cfg(feature = "http")]
        return self.http.place.is_none();
        #[cfg(not(feature = "http"))]
        true
    }
}

#[cfg(feature = "http")]
impl ServeOptions {
    /// Streamable HTTP at `/mcp`. The address is `HOST:PORT`, or a bare port for loopback.
    pub fn http(address: impl ToString) -> Self {
        Self::at(Place::Address(address.to_string()))
    }

    /// Streamable HTTP at `/mcp`, on a socket that is bound already.
    pub fn listener(listener: std::net::TcpListener) -> Self {
        Self::at(Place::Listener(listener))
    }

    fn at(place: Place) -> Self {
        let mut options = Self::default();
        options.http.place = Some(place);
        options
    }

    /// After SIGTERM or Ctrl-C, fails `/readyz` but serves on for this long, until load balancers have noticed.
    pub fn drain(mut self, delay: std::time::Duration) -> Self {
        self.http.drain = delay;
        self
    }

    /// As [`Server::allow_host`](crate::Server::allow_host).
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.http.hosts.push(host.into());
        self
    }

    /// As [`Server::allow_origin`](crate::Server::allow_origin).
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.http.origins.push(origin.into());
        self
    }

    /// Allows binding beyond loopback with no authorisation: anyone who reaches the port can call every tool.
    pub fn no_auth(mut self) -> Self {
        self.http.no_auth = true;
        self
    }
}

#[allow(clippy::large_enum_variant, reason = "a process has one")]
pub(super) enum Command {
    Serve(ServeOptions),
    Help,
    Version,
}

const REDIS_FLAG: &str = "
  --redis URL            Share tasks and notifications with other replicas [MCP_REDIS_URL]";

const HTTP_FLAGS: &str = "
  --http ADDR            Serve Streamable HTTP at /mcp. ADDR is HOST:PORT, or a port for loopback
  --allow-host HOST      Accept this Host header too, as NAME or NAME:PORT (repeatable)
  --allow-origin ORIGIN  Accept browsers from this origin, with CORS (repeatable)
  --drain TIME           After SIGTERM, fail /readyz but serve on for this long, such as 5s
  --no-auth              Allow binding beyond loopback with no authorisation";

const AUTH_FLAGS: &str = "
  --auth-issuer URL      Require a JWT from this authorisation server (repeatable) [MCP_AUTH_ISSUER]
  --auth-resource URL    Where clients reach this server, and so the tokens' audience [MCP_AUTH_RESOURCE]
  --auth-audience NAME   Accept this audience too (repeatable) [MCP_AUTH_AUDIENCE]
  --auth-jwks URL        The issuer's keys, if its metadata does not name them [MCP_AUTH_JWKS]
  --auth-scope SCOPE     Require this scope of every request (repeatable) [MCP_AUTH_SCOPE]";

const OTEL_FLAGS: &str = "
  --otlp URL             Export spans and metrics to this OTLP/HTTP collector [OTEL_EXPORTER_OTLP_ENDPOINT]";

impl Command {
    pub fn parse(mut parser: lexopt::Parser) -> Result<Self, lexopt::Error> {
        #[cfg_attr(not(feature = "http"), allow(unused_mut))]
        let mut options = ServeOptions::default();

        #[cfg_attr(not(feature = "http"), allow(clippy::never_loop))]
        while let Some(argument) = parser.next()? {
            match argument {
                Short('h') | Long("help") => return Ok(Self::Help),
                Short('V') | Long("version") => return Ok(Self::Version),
                #[cfg(feature = "http")]
                Long("http") => {
                    options.http.place = Some(Place::Address(parser.value()?.string()?))
                }
                #[cfg(feature = "http")]
                Long("allow-host") => options = options.allow_host(parser.value()?.string()?),
                #[cfg(feature = "http")]
                Long("allow-origin") => options = options.allow_origin(parser.value()?.string()?),
                #[cfg(feature = "http")]
                Long("no-auth") => options = options.no_auth(),
                #[cfg(feature = "auth")]
                Long(flag) if flag.starts_with("auth-") => {
                    let (flag, auth) = (flag.to_owned(), options.http.auth.unwrap_or_default());
                    let auth =
                        auth.with_setting(&flag["auth-".len()..], &parser.value()?.string()?);
                    options.http.auth = Some(auth.ok_or_else(|| Long(&flag).unexpected())?);
                }
                #[cfg(not(feature = "auth"))]
                Long(flag) if flag.starts_with("auth-") => {
                    return Err(format!("--{flag} needs the `auth` feature of mcp-lathe").into());
                }
                #[cfg(feature = "otel")]
                Long("otlp") => options.collector = Some(parser.value()?.string()?),
                #[cfg(not(feature = "otel"))]
                Long("otlp") => return Err("--otlp needs the `otel` feature of mcp-lathe".into()),
                #[cfg(feature = "http")]
                Long("drain") => {
                    options = options.drain(parser.value()?.parse_with(humantime::parse_duration)?)
                }
                #[cfg(feature = "redis")]
                Long("redis") => options = options.redis(parser.value()?.to_string_lossy()),
                #[cfg(not(feature = "redis"))]
                Long("redis") => {
                    return Err("--redis needs the `redis` feature of mcp-lathe".into());
                }
                #[cfg(not(feature = "http"))]
                Long("http") => return Err("--http needs the `http` feature of mcp-lathe".into()),
                _ => return Err(argument.unexpected()),
            }
        }
        Ok(Self::Serve(options))
    }

    pub fn help(name: &str) -> String {
        let groups = [
            cfg!(feature = "http").then_some(HTTP_FLAGS),
            cfg!(feature = "auth").then_some(AUTH_FLAGS),
            cfg!(feature = "redis").then_some(REDIS_FLAG),
            cfg!(feature = "otel").then_some(OTEL_FLAGS),
        ];
        let flags = String::from_iter(groups.into_iter().flatten());
        format!(
            "An MCP server. With no options it serves on standard input and output.

Usage: {name} [OPTIONS]

Options:{flags}
  -h, --help             Print this help
  -V, --version          Print the version

Environment:
  MCP_STATE_KEYS         Secrets that seal handles and request state, comma-separated; replicas share them
  RUST_LOG               What is logged to stderr, such as `debug` (default: info)"
        )
    }
}
