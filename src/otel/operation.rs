//! One request or notification, from its arrival to its answer.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use opentelemetry::metrics::Histogram;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::{BaggagePropagator, TraceContextPropagator};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::Revision;
use crate::call::ServerState;
use crate::call::peer::Peer;
use crate::call::trace::Trace;
use crate::util::sync::{lock, read};
use crate::wire::envelope::Envelope;
use crate::wire::object::{
    call_tool_request_params, read_resource_request_params, request_meta_object,
};
use crate::wire::params::Params;
use crate::wire::reply::Outcome;
use crate::wire::{codes, headers, method};

pub(crate) const SPAN_TARGET: &str = module_path!();

/// The conventions count these as the client's mistakes, and not as failures of the server.
const CLIENT_MISTAKES: [i64; 5] = [
    codes::PARSE_ERROR,
    codes::INVALID_REQUEST,
    codes::METHOD_NOT_FOUND,
    codes::INVALID_PARAMS,
    codes::LEGACY_RESOURCE_NOT_FOUND,
];
const TRACE_KEYS: [&str; 3] = ["traceparent", "tracestate", "baggage"];
/// A client's text can be of any size.
const TEXT_BYTES: usize = 2048;

pub(crate) struct Operation {
    span: Span,
    context: Context,
    is_stream: bool,
    started: Instant,
    duration: Option<Histogram<f64>>,
    /// What both span and metric carry, until the operation is over.
    attributes: Mutex<Option<Vec<KeyValue>>>,
}

fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES)].to_owned()
}

fn header<'a>(peer: &'a Peer, name: &str) -> Option<&'a str> {
    str::from_utf8(peer.header(name).ok()??).ok()
}

/// The trace that these values of `traceparent`, `tracestate` and `baggage` continue.
fn remote(values: [Option<String>; 3]) -> Option<Context> {
    const HEADER_BYTES: usize = 8192;
    values[0].as_ref()?;
    let named = TRACE_KEYS.into_iter().zip(values);
    let carrier: HashMap<String, String> = named
        .filter_map(|(name, value)| Some((name.to_owned(), value?)))
        .filter(|(_, value)| value.len() <= HEADER_BYTES)
        .collect();
    let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier);
    let is_valid = context.span().span_context().is_valid();
    is_valid.then(|| BaggagePropagator::new().extract_with_context(&context, &carrier))
}

/// The parent is the one in `_meta`, and then the transport's span is a link. Else that span is the parent.
fn set_parent(span: &Span, peer: &Peer, params: &Params) {
    let stated = remote(TRACE_KEYS.map(|key| params.meta.named(key).optional().ok()?));
    let transport = Some(Context::current())
        .filter(Context::has_active_span)
        .or_else(|| remote(TRACE_KEYS.map(|name| header(peer, name).map(str::to_owned))));
    if let (Some(_), Some(transport)) = (&stated, &transport) {
        span.add_link(transport.span().span_context().clone());
    }
    if let Some(parent) = stated.or(transport) {
        // It fails only where no spans are exported.
        let _ = span.set_parent(parent);
    }
}

/// The attribute that names the tool or prompt, if the server has it.
fn target(server: &ServerState, method: &str, params: &Params) -> Option<KeyValue> {
    let catalog = read(&server.catalog);
    let (key, section) = match method {
        method::TOOLS_CALL => ("gen_ai.tool.name", &catalog.tools),
        method::PROMPTS_GET => ("gen_ai.prompt.name", &catalog.prompts),
        _ => return None,
    };
    let entry = section.get(&params.get(call_tool_request_params::NAME).text().ok()??)?;
    Some(KeyValue::new(key, entry.item.name.clone()))
}

fn revision(peer: &Peer, params: &Params) -> Option<Revision> {
    let stated = params.meta.get(request_meta_object::PROTOCOL_VERSION);
    let in_header = || header(peer, headers::PROTOCOL_VERSION);
    match stated.text().ok()?.as_deref().or_else(in_header) {
        Some(name) => name.parse().ok(),
        None => peer.session().map(|client| client.revision),
    }
}

impl Operation {
    /// `None` if the message is a response.
    pub fn begin(
        server: &ServerState,
        peer: &Peer,
        envelope: &Envelope,
        duration: Option<Histogram<f64>>,
    ) -> Option<Self> {
        let (stated, started) = (envelope.method.as_deref()?, Instant::now());
        // No client may make up time series.
        let is_known =
            method::find(stated).is_some() || read(&server.catalog).methods.get(stated).is_some();
        let method = if is_known { stated } else { "_OTHER" };
        let no_params = Params::default();
        let params = envelope.params.as_ref().unwrap_or(&no_params);
        let target = target(server, method, params);
        let name = target.as_ref().map(|it| format!("{method} {}", it.value));
        let span = tracing::info_span!(
            "mcp",
            otel.name = name.as_deref().unwrap_or(method),
            otel.kind = "server"
        );
        set_parent(&span, peer, params);
        let context = span.context();
        if context.span().is_recording() {
            let id = envelope.id.map(|id| id.get().trim_matches('"'));
            let uri = params.get(read_resource_request_params::URI).text();
            let uri = uri.unwrap_or_default();
            let details = [
                ("jsonrpc.request.id", id),
                ("mcp.resource.uri", uri.as_deref()),
                ("mcp.session.id", header(peer, headers::SESSION_ID)),
            ];
            let present = details
                .into_iter()
                .filter_map(|(key, text)| Some(KeyValue::new(key, clipped(text?))));
            context.span().set_attributes(present);
        }
        let version = revision(peer, params).map(Revision::as_str);
        let operation = (method == method::TOOLS_CALL).then_some("execute_tool");
        let transport = if peer.is_http() { "tcp" } else { "pipe" };
        let common = [
            ("mcp.method.name", Some(method)),
            ("mcp.protocol.version", version),
            ("gen_ai.operation.name", operation),
            ("network.transport", Some(transport)),
            ("network.protocol.name", peer.is_http().then_some("http")),
        ];
        let present = common
            .into_iter()
            .filter_map(|(key, text)| Some(KeyValue::new(key, text?.to_owned())));
        Some(Self {
            span,
            context,
            is_stream: method == method::SUBSCRIPTIONS_LISTEN,
            started,
            duration,
            attributes: Mutex::new(Some(present.chain(target).collect())),
        })
    }
}

impl Trace for Operation {
    fn span(&self) -> &Span {
        &self.span
    }

    /// Work that goes on after the reply, as a task does, stays under the span without making it longer.
    fn finish(&self, outcome: Option<&Outcome>) {
        let Some(mut attributes) = lock(&self.attributes).take() else {
            return;
        };
        let failure = match outcome {
            Some(Outcome::Error(error)) => {
                let code = error.code.to_string();
                attributes.push(KeyValue::new("rpc.response.status_code", code.clone()));
                (!CLIENT_MISTAKES.contains(&error.code)).then_some((code, &*error.message))
            }
            Some(Outcome::ToolError) => Some(("tool_error".into(), "")),
            // Cancellation is how a subscription usually ends.
            None if !self.is_stream => Some(("cancelled".into(), "")),
            _ => None,
        };
        let span = self.context.span();
        if let Some((kind, description)) = failure {
            attributes.push(KeyValue::new("error.type", kind));
            span.set_status(Status::error(description.to_owned()));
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
