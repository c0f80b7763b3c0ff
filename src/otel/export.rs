//! The SDK's providers, and their way to a collector.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use opentelemetry::Key;
use opentelemetry_otlp::{MetricExporter, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use reqwest::Url;

/// How long a server that stops waits for its collector.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Pipeline {
    pub spans: Option<SdkTracerProvider>,
    pub metrics: Option<SdkMeterProvider>,
    /// Whether its layer was handed to a subscriber.
    pub has_layer: AtomicBool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// Where `signal`, which is `traces` or `metrics`, goes.
fn endpoint(signal: &str, collector: Option<&str>) -> Result<Option<String>, String> {
    let upper = signal.to_uppercase();
    let own = |setting| variable(&format!("OTEL_EXPORTER_OTLP_{upper}_{setting}"));
    let common = |setting| variable(&format!("OTEL_EXPORTER_OTLP_{setting}"));
    let under = |base: &str| format!("{}/v1/{signal}", base.trim().trim_end_matches('/'));
    let is_off = variable("OTEL_SDK_DISABLED")
        .is_some_and(|value| value.eq_ignore_ascii_case("true"))
        || variable(&format!("OTEL_{upper}_EXPORTER")).is_some_and(|names| !names.contains("otlp"));
    let url = collector
        .map(under)
        .or_else(|| own("ENDPOINT"))
        .or_else(|| Some(under(&common("ENDPOINT")?)));
    let Some(url) = url.filter(|_| !is_off) else {
        return Ok(None);
    };
    if !Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err("the collector's address must be a URL such as http://localhost:4318".into());
    }
    if collector.is_none()
        && own("PROTOCOL").or_else(|| common("PROTOCOL")).as_deref() == Some("grpc")
    {
        return Err(
            "OTEL_EXPORTER_OTLP_PROTOCOL asks for grpc, and this server speaks http/protobuf"
                .into(),
        );
    }
    Ok(Some(url))
}

fn resource(service: &str) -> Resource {
    let detected = Resource::builder().build();
    match detected.get(&Key::new("service.name")) {
        Some(name) if !name.as_str().starts_with("unknown_service") => detected,
        _ => Resource::builder()
            .with_service_name(service.to_owned())
            .build(),
    }
}

impl Pipeline {
    /// `None` if nothing is to be exported.
    pub fn new(service: &str, collector: Option<&str>) -> Result<Option<Self>, String> {
        let spans = endpoint("traces", collector)?;
        let metrics = endpoint("metrics", collector)?;
        if spans.is_none() && metrics.is_none() {
            return Ok(None);
        }
        crate::util::tls::choose();
        let failed = |error| format!("could not set up the OTLP exporter: {error}");
        let mut pipeline = Self::default();
        if let Some(url) = spans {
            let exporter = SpanExporter::builder().with_http().with_endpoint(url);
            let provider =
                SdkTracerProvider::builder().with_batch_exporter(exporter.build().map_err(failed)?);
            pipeline.spans = Some(provider.with_resource(resource(service)).build());
        }
        if let Some(url) = metrics {
            let exporter = MetricExporter::builder().with_http().with_endpoint(url);
            let provider = SdkMeterProvider::builder()
                .with_periodic_exporter(exporter.build().map_err(failed)?);
            pipeline.metrics = Some(provider.with_resource(resource(service)).build());
        }
        Ok(Some(pipeline))
    }

    /// Sends what is waiting, and blocks until that is done or has taken too long.
    pub fn flush(self: &Arc<Self>) {
        let flushes: [fn(&Self); 2] = [
            |pipeline| drop(pipeline.spans.as_ref().map(SdkTracerProvider::force_flush)),
            |pipeline| drop(pipeline.metrics.as_ref().map(SdkMeterProvider::force_flush)),
        ];
        // The SDK takes no time limit for this. The channel closes when both threads are done.
        let (running, done) = mpsc::channel::<()>();
        for flush in flushes {
            let (pipeline, running) = (self.clone(), running.clone());
            let _ = std::thread::Builder::new().spawn(move || {
                flush(&pipeline);
                drop(running);
            });
        }
        drop(running);
        if done.recv_timeout(FLUSH_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!(
                "the collector did not take the last telemetry within {FLUSH_TIMEOUT:?}"
            );
        }
    }
}
