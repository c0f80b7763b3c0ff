//! The `tracing` subscriber of a program that sets none.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, Registry};

#[cfg(feature = "otel")]
use crate::{Server, Telemetry};

fn stderr() -> impl Layer<Registry> {
    let chosen = std::env::var("RUST_LOG")
        .ok()
        .and_then(|levels| levels.parse().ok());
    let levels = chosen.unwrap_or_else(|| Targets::new().with_default(LevelFilter::INFO));
    #[cfg(feature = "otel")]
    let levels = levels.with_target(crate::otel::SPAN_TARGET, LevelFilter::OFF);
    tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_filter(levels)
}

pub(super) fn log_to_stderr() {
    // An error means that logging is set up already.
    let _ = tracing_subscriber::registry().with(stderr()).try_init();
}

#[cfg(feature = "otel")]
impl Server {
    /// Reports every request as a span and in a metric, in place of what the `OTEL_*` variables ask for.
    pub fn telemetry(mut self, telemetry: Telemetry) -> Self {
        self.settings.telemetry = Some(telemetry);
        self
    }

    /// Decides where telemetry goes, and sets the subscriber that feeds it. A second call does nothing.
    pub(super) fn start_telemetry(
        &mut self,
        collector: Option<String>,
    ) -> Result<(), crate::ServeError> {
        let name = &self.settings.info.name;
        let telemetry = match (collector, self.settings.telemetry.take()) {
            (Some(collector), _) => Telemetry::otlp(name, &collector)?,
            (None, Some(chosen)) => chosen,
            // The variables may be inherited from a host and meant for it, so they stop nothing.
            (None, None) => Telemetry::from_env(name).unwrap_or_else(|cause| {
                log_to_stderr();
                tracing::warn!("no telemetry is exported: {cause}");
                Telemetry::NONE
            }),
        };
        if telemetry.awaits_subscriber() {
            let subscriber = tracing_subscriber::registry()
                .with(stderr())
                .with(telemetry.layer());
            if subscriber.try_init().is_err() {
                tracing::warn!(
                    "no spans are exported, since the program's `tracing` subscriber lacks Telemetry::layer"
                );
            }
        }
        self.settings.telemetry = Some(telemetry);
        Ok(())
    }
}
