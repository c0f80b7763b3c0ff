//! OpenTelemetry spans and metrics for a server's requests.

mod export;
mod operation;
mod recorder;

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use opentelemetry::trace::TracerProvider;
use tracing::Subscriber;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::registry::LookupSpan;

use self::export::Pipeline;
pub(crate) use self::operation::SPAN_TARGET;
pub(crate) use self::recorder::Recorder;
use crate::ServeError;

/// Where a server's spans and metrics go. Give it to [`Server::telemetry`](crate::Server::telemetry).
///
/// Most programs need none: a server exports once `OTEL_EXPORTER_OTLP_ENDPOINT` is set, or `--otlp` is given.
/// One that sets its own `tracing` subscriber adds the [`layer`](Self::layer) to it.
///
/// ```no_run
/// use mcp_lathe::Telemetry;
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry()
///     .with(Telemetry::from_env("notes")?.layer())
///     .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
///     .init();
/// # Ok::<(), mcp_lathe::ServeError>(())
/// ```
#[derive(Clone)]
pub struct Telemetry(Destination);

#[derive(Clone)]
enum Destination {
    Nowhere,
    Collector(Arc<Pipeline>),
    Application,
}

impl Telemetry {
    pub(crate) const NONE: Self = Self(Destination::Nowhere);

    /// Exports as the standard `OTEL_*` variables say, and not at all if they name no endpoint.
    ///
    /// `service` is the `service.name`, unless they give one. A process has one such exporter, set up by the first call.
    pub fn from_env(service: &str) -> Result<Self, ServeError> {
        static SHARED: OnceLock<Result<Telemetry, String>> = OnceLock::new();
        SHARED
            .get_or_init(|| Self::exporting(service, None))
            .clone()
            .map_err(ServeError::Setup)
    }

    /// Exports to the OTLP/HTTP collector at this base URL, such as `http://localhost:4318`.
    ///
    /// The other `OTEL_*` variables apply as in [`from_env`](Self::from_env).
    pub fn otlp(service: &str, collector: &str) -> Result<Self, ServeError> {
        Self::exporting(service, Some(collector)).map_err(ServeError::Setup)
    }

    /// For a program that runs OpenTelemetry itself, and flushes it.
    ///
    /// Spans go to its `tracing-opentelemetry` layer, and metrics to the global meter provider of the time
    /// when the server starts. It must use the same release of `opentelemetry` as this crate.
    pub fn global() -> Self {
        Self(Destination::Application)
    }

    fn exporting(service: &str, collector: Option<&str>) -> Result<Self, String> {
        let pipeline = Pipeline::new(service, collector)?.map(Arc::new);
        let destination = pipeline.map_or(Destination::Nowhere, Destination::Collector);
        Ok(Self(destination))
    }

    /// The part of a `tracing` subscriber that exports spans, and the events in them, from `INFO` up.
    pub fn layer<S>(&self) -> impl Layer<S> + Send + Sync + use<S>
    where
        S: Subscriber + for<'a> LookupSpan<'a> + Send + Sync,
    {
        let pipeline = self.pipeline()?;
        pipeline.has_layer.store(true, Ordering::Relaxed);
        let provider = pipeline.spans.as_ref()?;
        let layer = tracing_opentelemetry::layer()
            .with_tracer(provider.tracer_with_scope(recorder::scope()))
            .with_location(false)
            .with_target(false)
            .with_threads(false)
            .with_tracked_inactivity(false)
            // A call that logs an error may still succeed.
            .with_error_events_to_status(false);
        Some(layer.with_filter(LevelFilter::INFO))
    }

    /// Whether it exports spans, but no subscriber has been given its layer.
    pub(crate) fn awaits_subscriber(&self) -> bool {
        self.pipeline().is_some_and(|pipeline| {
            pipeline.spans.is_some() && !pipeline.has_layer.load(Ordering::Relaxed)
        })
    }

    fn pipeline(&self) -> Option<&Arc<Pipeline>> {
        match &self.0 {
            Destination::Collector(pipeline) => Some(pipeline),
            _ => None,
        }
    }
}

impl fmt::Debug for Telemetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Telemetry").finish_non_exhaustive()
    }
}
