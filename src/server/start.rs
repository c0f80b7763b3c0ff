//! Checks a server, and puts it on a transport.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};

use super::logging::log_to_stderr;
use super::options::Command;
use super::{ServeError, ServeOptions, Server};
use crate::engine::{Catalog, Engine};
use crate::item::{self, Entry, Item, Properties};
use crate::seal::{self, Sealer};
use crate::transport::{lines, stdio};

const NOTHING_OFFERED: &str = "the server has no tools, prompts or resources. `server!()` collects the annotated functions of \
    the crate that calls it, so call it in that crate; methods need `.mount(value)`, and `Server::new` needs `.tools(tools![…])`";

impl Server {
    /// Serves as the command line says: on stdio, or with `--http ADDR` on HTTP. This is a whole `main`.
    ///
    /// It starts a tokio runtime, and logs to stderr at the level in `RUST_LOG` unless a `tracing` subscriber is set.
    pub fn run(self) -> ExitCode {
        let info = &self.settings.info;
        let options = match Command::parse(lexopt::Parser::from_env()) {
            Ok(Command::Serve(options)) => options,
            Ok(Command::Help) => return print(&Command::help(&info.name)),
            Ok(Command::Version) => return print(&format!("{} {}", info.name, info.version)),
            Err(error) => return fail(format!("{error}; see --help")),
        };
        let (server, options) = match self.take_on(options) {
            Ok(both) => both,
            Err(error) => return fail(error),
        };
        log_to_stderr();
        if options.is_stdio() && std::io::stdin().is_terminal() {
            tracing::info!("waiting for an MCP client on standard input; see --help");
        }
        let served = tokio::runtime::Runtime::new()
            .map_err(ServeError::io("start the runtime"))
            .and_then(|runtime| {
                let served = runtime.block_on(server.serve_on(options, true));
                // What still runs has had its time.
                runtime.shutdown_background();
                served
            });
        served.map_or_else(fail, |()| ExitCode::SUCCESS)
    }

    /// Serves on your own tokio runtime, until the end of input, SIGTERM, Ctrl-C or [`ServerHandle::shutdown`](crate::ServerHandle::shutdown).
    pub async fn serve(self, options: ServeOptions) -> Result<(), ServeError> {
        self.serve_on(options, false).await
    }

    async fn serve_on(self, options: ServeOptions, owns_runtime: bool) -> Result<(), ServeError> {
        let (server, options) = self.take_on(options)?;
        let server = server.with_redis_from_environment()?;
        #[cfg(feature = "http")]
        if !options.is_stdio() {
            return crate::transport::http::serve(server, options.http).await;
        }
        let _ = options;
        stdio::serve(server.start()?.joined().await?, owns_runtime).await
    }

    /// Applies the options that hold on any transport, and returns the rest.
    #[cfg_attr(not(any(feature = "otel", feature = "redis")), allow(unused_mut))]
    fn take_on(mut self, mut options: ServeOptions) -> Result<(Self, ServeOptions), ServeError> {
        #[cfg(feature = "otel")]
        self.start_telemetry(options.collector.take())?;
        #[cfg(feature = "redis")]
        if let Some(url) = options.redis.take() {
            self.settings.redis = Some(url);
        }
        Ok((self, options))
    }

    /// Serves newline-delimited messages on any pair of streams, until the end of input.
    pub async fn serve_io(
        self,
        reader: impl AsyncRead + Send,
        writer: impl AsyncWrite + Send,
    ) -> Result<(), ServeError> {
        self.serve_io_as(None, reader, writer).await
    }

    pub(crate) async fn serve_io_as(
        self,
        caller: Option<crate::Caller>,
        reader: impl AsyncRead + Send,
        writer: impl AsyncWrite + Send,
    ) -> Result<(), ServeError> {
        lines::serve(
            self.start()?.joined().await?,
            caller,
            Box::pin(reader),
            Box::pin(writer),
        )
        .await
    }

    #[cfg(feature = "http")]
    pub(crate) fn http_settings(&mut self) -> &mut crate::transport::http::HttpSettings {
        &mut self.settings.http
    }

    /// Reports every fault at once.
    pub(crate) fn start(mut self) -> Result<Arc<Engine>, ServeError> {
        #[cfg(feature = "otel")]
        self.start_telemetry(None)?;
        let layer = Arc::new(self.layer);
        let mut catalog = Catalog {
            is_open: !self.handles.is_empty(),
            ..Catalog::default()
        };
        let mut faults = Vec::new();
        if self.items.is_empty() && !catalog.is_open {
            faults.push(NOTHING_OFFERED.to_owned());
        }
        let mut properties = Properties::default();
        for mut item in self.items {
            item.layers.push(layer.clone());
            faults.extend(
                Entry::new(item, &mut properties)
                    .and_then(|entry| catalog.insert(entry))
                    .err(),
            );
        }
        for (id, settings) in &self.settings.extensions {
            if !is_extension_id(id) || !settings.is_object() {
                faults.push(format!("the extension {id:?} needs an id like `com.example/name`, and an object of settings"));
            }
        }
        let sealer = Sealer::new(&self.settings.info.name, self.settings.state_keys.take());
        let Some(sealer) = sealer
            .map_err(|fault| faults.push(fault))
            .ok()
            .filter(|_| faults.is_empty())
        else {
            faults.sort();
            return Err(ServeError::Setup(faults.join("\n")));
        };
        let engine = self.settings.into_engine(layer, catalog, sealer)?;
        self.handles
            .iter()
            .try_for_each(|handle| handle.connect(&engine))
            .map_err(ServeError::Setup)?;
        Ok(engine)
    }

    /// What its author should mend in the types of its functions. Faults of the start are left out.
    pub(crate) fn review(&self) -> Vec<String> {
        let functions = self.items.iter().filter(|item| item.supplied.is_none());
        let review = |item: &Item| {
            let findings = item::review(item.definition);
            Vec::from_iter(
                findings
                    .iter()
                    .map(|finding| format!("In {item}, {finding}")),
            )
        };
        functions.flat_map(review).collect()
    }

    /// The engine behind a detached context.
    pub(crate) fn idle_engine() -> Arc<Engine> {
        let mut server = Self::new("detached", "0").state_keys([seal::random_id()]);
        server.handle();
        server
            .start()
            .expect("a server with no items has no faults")
    }
}

/// A `_meta` key with a prefix: labels between dots, a slash and a name.
fn is_extension_id(id: &str) -> bool {
    let is_word = |word: &str, inside: &str| {
        word.trim_matches(|c| inside.contains(c)) == word
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || inside.contains(c))
    };
    let is_label =
        |label: &str| label.starts_with(|c: char| c.is_ascii_alphabetic()) && is_word(label, "-");
    id.split_once('/')
        .is_some_and(|(prefix, name)| prefix.split('.').all(is_label) && is_word(name, "-_."))
}

fn print(text: &str) -> ExitCode {
    use std::io::Write;
    writeln!(std::io::stdout(), "{text}").map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn fail(error: impl std::fmt::Display) -> ExitCode {
    for line in error.to_string().lines() {
        eprintln!("error: {line}");
    }
    ExitCode::from(2)
}
