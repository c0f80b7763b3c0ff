//! Records the spans and metrics of one running server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use opentelemetry::InstrumentationScope;
use opentelemetry::metrics::{Histogram, MeterProvider};

use super::export::Pipeline;
use super::operation::Operation;
use super::{Destination, Telemetry};
use crate::call::ServerState;
use crate::call::peer::Peer;
use crate::call::trace::{Trace, Tracer};
use crate::util::BoxFuture;
use crate::wire::envelope::Envelope;

/// In seconds, as the conventions advise.
const BUCKETS: [f64; 14] = [
    0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1., 2., 5., 10., 30., 60., 120., 300.,
];

pub(super) fn scope() -> InstrumentationScope {
    InstrumentationScope::builder(env!("CARGO_PKG_NAME"))
        .with_version(env!("CARGO_PKG_VERSION"))
        .build()
}

pub(crate) struct Recorder {
    duration: Option<Histogram<f64>>,
    pipeline: Option<Arc<Pipeline>>,
    is_flushed: AtomicBool,
}

impl Recorder {
    pub fn new(Telemetry(destination): Telemetry) -> Option<Self> {
        let (meter, pipeline) = match destination {
            Destination::Nowhere => return None,
            Destination::Application => {
                (Some(opentelemetry::global::meter_with_scope(scope())), None)
            }
            Destination::Collector(pipeline) => {
                let provider = pipeline.metrics.as_ref();
                let meter = provider.map(|provider| provider.meter_with_scope(scope()));
                (meter, Some(pipeline))
            }
        };
        let duration = meter.map(|meter| {
            meter
                .f64_histogram("mcp.server.operation.duration")
                .with_description(
                    "Time from receiving an MCP request or notification to answering it",
                )
                .with_unit("s")
                .with_boundaries(BUCKETS.into())
                .build()
        });
        Some(Self {
            duration,
            pipeline,
            is_flushed: AtomicBool::new(false),
        })
    }
}

impl Tracer for Recorder {
    fn begin(
        &self,
        server: &ServerState,
        peer: &Peer,
        message: &Envelope,
    ) -> Option<Arc<dyn Trace>> {
        let operation = Operation::begin(server, peer, message, self.duration.clone())?;
        Some(Arc::new(operation))
    }

    fn flush(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if let Some(pipeline) = self.pipeline.clone() {
                let _ = tokio::task::spawn_blocking(move || pipeline.flush()).await;
                self.is_flushed.store(true, Ordering::Relaxed);
            }
        })
    }
}

/// A router is often dropped with no call of `shutdown`.
impl Drop for Recorder {
    fn drop(&mut self) {
        if let (Some(pipeline), false) = (&self.pipeline, *self.is_flushed.get_mut()) {
            pipeline.flush();
        }
    }
}
