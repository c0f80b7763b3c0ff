//! One request or notification, from its arrival to its answer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use opentelemetry::metrics::Histogram;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::{BaggagePropagator, TraceContextPropagator};
use serde_json::value::RawValue;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::outcome::Outcome;
use crate::Revision;
use crate::engine::envelope::Envelope;
use crate::engine::params::Params;
use crate::engine::peer::Peer;
use crate::engine::{Engine, Received};
use crate::protocol::headers;
use crate::sync::{lock, read};

pub(crate) const SPAN_TARGET: &str = module_path!();

/// Any other is reported as `_OTHER`, so that no client can make up time series.
const METHODS: [&str; 22] = [
    "tools/call",
    "tools/list",
    "prompts/get",
    "prompts/list",
    "resources/read",
    "resources/list",
    "resources/templates/list",
    "resources/subscribe",
    "resources/unsubscribe",
    "completion/complete",
    "server/discover",
    "subscriptions/listen",
    "tasks/get",
    "tasks/update",
    "tasks/cancel",
    "initialize",
    "ping",
    "logging/setLevel",
    "notifications/cancelled",
    "notifications/initialized",
    "notifications/progress",
    "notifications/roots/list_changed",
];

/// A client's text can be of any size.
const TEXT_BYTES: usize = 2048;

tokio::task_local! {
    /// The message being handled, for the call that it may start.
    static CURRENT: Arc<Operation>;
}

pub(crate) struct Operation {
    pub span: Span,
    context: Context,
    method: &'static str,
    started: Instant,
    duration: Option<Histogram<f64>>,
    /// What both span and metric carry, until the operation is over.
    attributes: Mutex<Option<Vec<KeyValue>>>,
}

fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES)].to_owned()
}

fn string(value: &RawValue) -> Option<String> {
    serde_json::from_str(value.get()).ok()
}

fn header<'a>(peer: &'a Peer, name: &str) -> Option<&'a str> {
    str::from_utf8(peer.header(name).ok()??).ok()
}

/// The trace that these values of `traceparent`, `tracestate` and `baggage` continue.
fn remote(values: [Option<String>; 3]) -> Option<Context> {
    const HEADER_BYTES: usize = 8192;
    values[0].as_ref()?;
    let named = ["traceparent", "tracestate", "baggage"]
        .into_iter()
        .zip(values);
    let carrier: HashMap<String, String> = named
        .filter_map(|(name, value)| {
            Some((
                name.to_owned(),
                value.filter(|value| value.len() <= HEADER_BYTES)?,
            ))
        })
        .collect();
    let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier);
    let is_valid = context.span().span_context().is_valid();
    is_valid.then(|| BaggagePropagator::new().extract_with_context(&context, &carrier))
}

/// The parent is the one in `_meta`, and then the transport's span is a link. Else that span is the parent.
fn place(span: &Span, peer: &Peer, params: &Params) {
    let stated = params.meta.as_ref().and_then(|meta| {
        remote([meta.traceparent, meta.tracestate, meta.baggage].map(|value| string(value?)))
    });
    let transport = Some(Context::current())
        .filter(Context::has_active_span)
        .or_else(|| {
            remote(
                ["traceparent", "tracestate", "baggage"]
                    .map(|name| header(peer, name).map(str::to_owned)),
            )
        });
    if let (Some(_), Some(transport)) = (&stated, &transport) {
        span.add_link(transport.span().span_context().clone());
    }
    if let Some(parent) = stated.or(transport) {
        // It fails only where no spans are exported.
        let _ = span.set_parent(parent);
    }
}

/// The attribute that names the tool or prompt, if the server has it.
fn target(engine: &Engine, method: &str, params: &Params) -> Option<KeyValue> {
    let catalog = read(&engine.catalog);
    let (key, section) = match method {
        "tools/call" => ("gen_ai.tool.name", &catalog.tools),
        "prompts/get" => ("gen_ai.prompt.name", &catalog.prompts),
        _ => return None,
    };
    let entry = section.get(params.name.as_deref()?)?;
    Some(KeyValue::new(key, entry.item.name.clone()))
}

fn revision(peer: &Peer, params: &Params) -> Option<Revision> {
    let stated = params
        .meta
        .as_ref()
        .and_then(|meta| meta.version.as_deref());
    match stated.or_else(|| header(peer, headers::PROTOCOL_VERSION)) {
        Some(name) => name.parse().ok(),
        None => peer.session().map(|client| client.revision),
    }
}

impl Operation {
    /// `None` if the server has no telemetry, or the message is a response.
    pub fn begin(engine: &Engine, peer: &Peer, envelope: &Envelope) -> Option<Arc<Self>> {
        let (recorder, stated) = (engine.recorder.as_ref()?, envelope.method.as_deref()?);
        let started = Instant::now();
        let method = METHODS
            .into_iter()
            .find(|known| *known == stated)
            .unwrap_or("_OTHER");
        let no_params = Params::default();
        let params = envelope.params.as_deref().unwrap_or(&no_params);
        let target = target(engine, method, params);
        let name = target
            .as_ref()
            .map(|target| format!("{method} {}", target.value));
        let span = tracing::info_span!(
            "mcp",
            otel.name = name.as_deref().unwrap_or(method),
            otel.kind = "server"
        );
        place(&span, peer, params);
        let context = span.context();
        if context.span().is_recording() {
            let details = [
                (
                    "jsonrpc.request.id",
                    envelope.id.map(|id| id.get().trim_matches('"')),
                ),
                ("mcp.resource.uri", params.uri.as_deref()),
                ("mcp.session.id", header(peer, headers::SESSION_ID)),
            ];
            let present = details
                .into_iter()
                .filter_map(|(key, text)| Some(KeyValue::new(key, clipped(text?))));
            context.span().set_attributes(present);
        }
        let common = [
            ("mcp.method.name", Some(method)),
            (
                "mcp.protocol.version",
                revision(peer, params).map(Revision::as_str),
            ),
            (
                "gen_ai.operation.name",
                (method == "tools/call").then_some("execute_tool"),
            ),
            (
                "network.transport",
                Some(if peer.is_http() { "tcp" } else { "pipe" }),
            ),
            ("network.protocol.name", peer.is_http().then_some("http")),
        ];
        let present = common
            .into_iter()
            .filter_map(|(key, text)| Some(KeyValue::new(key, text?)));
        Some(Arc::new(Self {
            span,
            context,
            method,
            started,
            duration: recorder.duration.clone(),
            attributes: Mutex::new(Some(present.chain(target).collect())),
        }))
    }

    pub fn current() -> Option<Arc<Self>> {
        CURRENT.try_with(Arc::clone).ok()
    }

    /// Handles the message inside the span. If its reply is deferred, the call ends the operation.
    pub fn observe(
        self: Arc<Self>,
        out: &mut Vec<u8>,
        handle: impl FnOnce(&mut Vec<u8>) -> Received,
    ) -> Received {
        let start = out.len();
        let received = self
            .span
            .in_scope(|| CURRENT.sync_scope(self.clone(), || handle(out)));
        if received != Received::Deferred {
            self.end(Outcome::of(&out[start..]));
        }
        received
    }

    /// Ends it with its reply, or with none if it was cancelled, which is how a subscription usually ends.
    pub fn finish(&self, reply: Option<&[u8]>) {
        self.end(match reply {
            Some(reply) => Outcome::of(reply),
            None if self.method == "subscriptions/listen" => Outcome::default(),
            None => Outcome::failed("cancelled"),
        });
    }

    /// Work that goes on after the reply, as a task does, stays under the span without making it longer.
    fn end(&self, Outcome { code, failure }: Outcome) {
        let Some(mut attributes) = lock(&self.attributes).take() else {
            return;
        };
        let span = self.context.span();
        attributes
            .extend(code.map(|code| KeyValue::new("rpc.response.status_code", code.to_string())));
        if let Some((kind, description)) = failure {
            attributes.push(KeyValue::new("error.type", kind));
            span.set_status(Status::error(description));
        }
        if let Some(duration) = &self.duration {
            duration.record(self.started.elapsed().as_secs_f64(), &attributes);
        }
        span.set_attributes(attributes);
        span.end();
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        self.finish(None);
    }
}
