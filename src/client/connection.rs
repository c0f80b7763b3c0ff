//! A channel with a negotiated revision, and single attempts at requests over it.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::async_util::DropGuard;
use super::channel::{OpenChannel, Outgoing};
use super::error::{ClientError, Result};
use super::reply;
use super::request::Request;
use super::shared::Shared;
use crate::types::{Implementation, ServerCapabilities};
use crate::util::sync::lock;
use crate::wire::Revision;
use crate::wire::object::initialize_result::{CAPABILITIES, INSTRUCTIONS, META, SERVER_INFO};
use crate::wire::object::{request_meta_object as meta_key, result_meta_object};

const PROGRESS_BACKLOG: usize = 4096;

/// What a server says of itself, in either era. None of it is verified.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ServerDescription {
    /// Its name and version.
    pub info: Option<Implementation>,
    /// What it offers.
    pub capabilities: ServerCapabilities,
    /// Its guidance for models.
    pub instructions: Option<String>,
    /// The result of `server/discover` or `initialize`, as it came.
    pub raw: Value,
}

impl ServerDescription {
    pub(super) fn read(raw: Value) -> Self {
        let info = raw[META.name]
            .get(result_meta_object::SERVER_INFO.name)
            .unwrap_or(&raw[SERVER_INFO.name]);
        Self {
            info: reply::leniently(info.clone()).ok(),
            capabilities: reply::leniently(raw[CAPABILITIES.name].clone()).unwrap_or_default(),
            instructions: raw[INSTRUCTIONS.name].as_str().map(str::to_owned),
            raw,
        }
    }

    pub(super) fn capability(&self, name: &str) -> &Value {
        &self.raw[CAPABILITIES.name][name]
    }
}

pub(super) struct Connection {
    pub shared: Arc<Shared>,
    pub channel: Arc<OpenChannel>,
    pub revision: Revision,
    pub server: ServerDescription,
    meta: Value,
    /// `meta` as JSON text, in the revisions that send it with every request.
    meta_json: Option<String>,
}

impl Connection {
    pub fn new(shared: &Arc<Shared>, channel: &Arc<OpenChannel>, revision: Revision) -> Self {
        let options = &shared.options;
        let mut meta = json!({});
        if revision.is_modern() {
            meta[meta_key::PROTOCOL_VERSION.name] = revision.as_str().into();
            meta[meta_key::CLIENT_INFO.name] = json!(options.info);
            meta[meta_key::CLIENT_CAPABILITIES.name] = options.capabilities(revision);
            if let Some(level) = &options.log_level {
                meta[meta_key::LOG_LEVEL.name] = json!(level);
            }
        }
        Self {
            shared: shared.clone(),
            channel: channel.clone(),
            revision,
            server: ServerDescription::default(),
            meta_json: revision.is_modern().then(|| meta.to_string()),
            meta,
        }
    }

    /// Returns the text of the reply, after any login that the server demands.
    pub async fn send(&self, request: &Request<'_>) -> Result<String> {
        let (channel, mut retries) = (&self.channel, 0);
        loop {
            let credentials_id = channel.credentials_id();
            match self.attempt(request).await {
                Err(refusal @ ClientError::Unauthorized { .. }) => {
                    channel.authorize(refusal, credentials_id, retries).await?;
                    retries += 1;
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(&self, request: &Request<'_>) -> Result<String> {
        let id = self.shared.next_id();
        if let Some(listener) = request.listener {
            listener.request_id.store(id, Ordering::Release);
        }
        let mut progress = request.on_progress.map(|_| {
            let (sender, reports) = mpsc::channel(PROGRESS_BACKLOG);
            lock(&self.shared.progress).insert(id, sender);
            let unregister = DropGuard::new(|| drop(lock(&self.shared.progress).remove(&id)));
            (reports, unregister)
        });
        let mut reports = progress.as_mut().map(|(reports, _)| reports);
        let outgoing = Outgoing {
            id,
            body: request.to_bytes(id, self.meta(request, id).as_deref()),
            revision: self.revision,
            request,
        };
        let options = &self.shared.options;
        let timeout = request.timeout.unwrap_or(options.timeout);
        let started = Instant::now();
        let mut last_activity = started;
        let mut reply = self.channel.request(outgoing);
        let mut timer = pin!(sleep(timeout));
        loop {
            tokio::select! {
                biased;
                outcome = &mut reply => {
                    while let Some(report) = reports.as_mut().and_then(|it| it.try_recv().ok()) {
                        request.on_progress.inspect(|show| show(report));
                    }
                    return outcome;
                }
                () = &mut timer => {
                    let answered = self.shared.last_handler_activity();
                    let idle = last_activity.max(answered.unwrap_or(started)).elapsed();
                    let left = timeout.saturating_sub(idle);
                    let left = left.min(options.longest_wait.saturating_sub(started.elapsed()));
                    if left.is_zero() {
                        let after = if idle < timeout { options.longest_wait } else { timeout };
                        return Err(self.channel.timed_out(request.method, after));
                    }
                    timer.set(sleep(left));
                }
                Some(report) = async { reports.as_mut()?.recv().await } => {
                    last_activity = Instant::now();
                    request.on_progress.inspect(|show| show(report));
                }
            }
        }
    }

    /// The JSON text of a request's `_meta`, unless that is empty.
    fn meta(&self, request: &Request<'_>, id: u64) -> Option<Cow<'_, str>> {
        if request.meta.is_none_or(|own| own.is_empty()) && request.on_progress.is_none() {
            return self.meta_json.as_deref().map(Cow::Borrowed);
        }
        let mut meta = self.meta.clone();
        for (key, value) in request.meta.into_iter().flatten() {
            meta[key] = value.clone();
        }
        if request.on_progress.is_some() {
            meta[meta_key::PROGRESS_TOKEN.name] = id.into();
        }
        Some(meta.to_string().into())
    }
}
