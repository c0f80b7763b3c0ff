//! Checks a server, and puts it on a transport.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};

use super::logging::log_to_stderr;
use super::options::Command;
use super::{ServeOptions, Server};
use crate::backend::BackendEvent;
use crate::backend::message::Event;
use crate::call::ServerState;
use crate::call::admission::Rate;
use crate::call::catalog::Catalog;
use crate::call::item::{self, Entry, Properties};
use crate::dispatch::Dispatcher;
use crate::extensions::tasks::Tasks;
use crate::seal::Sealer;
use crate::transport::{lines, stdio};
use crate::util::sync::write;
use crate::{Change, Item, ServeError};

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
        let (server, options) = match self.apply(options) {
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
        #[cfg_attr(not(feature = "http"), allow(unused_mut))]
        let (server, mut options) = self.apply(options)?;
        let server = server.with_redis_from_environment()?;
        #[cfg(feature = "http")]
        if let Some(place) = options.http.place.take() {
            return server.serve_http(place, options.http).await;
        }
        #[cfg(not(feature = "http"))]
        let _ = options;
        let dispatcher = Arc::new(server.start()?);
        connect(&dispatcher).await?;
        stdio::serve(dispatcher, owns_runtime).await
    }

    /// Applies the options that hold on any transport, and returns the rest.
    #[cfg_attr(not(any(feature = "otel", feature = "redis")), allow(unused_mut))]
    fn apply(mut self, mut options: ServeOptions) -> Result<(Self, ServeOptions), ServeError> {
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
        let dispatcher = Arc::new(self.start()?);
        connect(&dispatcher).await?;
        lines::serve(dispatcher, caller, Box::pin(reader), Box::pin(writer)).await
    }

    /// Checks the server, and reports every fault at once.
    #[cfg_attr(not(feature = "otel"), expect(unused_mut))]
    pub(super) fn start(mut self) -> Result<Dispatcher, ServeError> {
        #[cfg(feature = "otel")]
        self.start_telemetry(None)?;
        let (mut settings, item_settings) = (self.settings, Arc::new(self.item_settings));
        let mut catalog = Catalog {
            is_open: !self.handles.is_empty(),
            ..Catalog::default()
        };
        let (mut faults, mut properties) = (Vec::new(), Properties::default());
        if self.items.is_empty() && !catalog.is_open {
            faults.push(NOTHING_OFFERED.to_owned());
        }
        let mut add = |catalog: &mut Catalog, mut item: Item| {
            item.settings.push(item_settings.clone());
            Entry::new(item, &mut properties).and_then(|entry| catalog.insert(entry))
        };
        faults.extend(
            self.items
                .into_iter()
                .filter_map(|item| add(&mut catalog, item).err()),
        );
        for (id, settings) in &settings.extensions {
            if !is_extension_id(id) || !settings.is_object() {
                faults.push(format!("the extension {id:?} needs an id like `com.example/name`, and an object of settings"));
            }
        }
        let sealer = Sealer::new(&settings.info.name, settings.state_keys.take());
        let Some(sealer) = sealer
            .map_err(|fault| faults.push(fault))
            .ok()
            .filter(|_| faults.is_empty())
        else {
            faults.sort();
            return Err(ServeError::Setup(faults.join("\n")));
        };

        let backend = settings.take_backend(&sealer).map_err(ServeError::Setup)?;
        let server = Arc::new(ServerState {
            item_settings: item_settings.clone(),
            client_logging: settings.client_logging,
            catalog: catalog.into(),
            #[cfg(feature = "otel")]
            tracer: settings
                .telemetry
                .and_then(crate::otel::Recorder::new)
                .map(|it| Box::new(it) as _),
            ..ServerState::new(&settings.info, settings.limits, sealer, backend)
        });
        let tasks = Tasks::new(server.clone());
        for method in tasks.methods() {
            add(&mut write(&server.catalog), method).map_err(ServeError::Setup)?;
        }
        route_backend_events(&server, &tasks);
        self.handles
            .iter()
            .try_for_each(|handle| handle.connect(&server))
            .map_err(ServeError::Setup)?;
        Ok(Dispatcher {
            rate: Rate::new(server.limits.requests_per_second),
            server,
            info: settings.info,
            instructions: settings.instructions,
            declared_extensions: settings.extensions,
            extensions: vec![tasks],
            modern_only: settings.modern_only,
        })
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
}

/// Waits for the first try to reach the backend, so that a fault in the set-up stops the start.
pub(super) async fn connect(dispatcher: &Dispatcher) -> Result<(), ServeError> {
    dispatcher
        .server
        .backend
        .connected()
        .await
        .map_err(ServeError::Setup)
}

/// The server owns its backend, so the backend holds it weakly.
fn route_backend_events(server: &Arc<ServerState>, tasks: &Arc<Tasks>) {
    let (weak_server, tasks) = (Arc::downgrade(server), Arc::downgrade(tasks));
    server.backend.start(Arc::new(move |event| {
        let Some(server) = weak_server.upgrade() else {
            return;
        };
        let for_calls = match &event {
            BackendEvent::Message(message) => Some(message.0.clone()),
            BackendEvent::Missed => Some(Event::Changed(Change::Missed)),
            _ => None,
        };
        if let Some(event) = for_calls {
            server.events.deliver(event);
        }
        tasks.upgrade().inspect(|tasks| tasks.on_event(event));
    }));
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
