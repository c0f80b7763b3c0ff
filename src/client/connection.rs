//! One attempt at a request, in the words of one revision.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::ServerDescription;
use super::error::{ClientError, Result};
use super::hub::Hub;
use super::subscription::Feed;
use super::transport::{OpenLink, Outgoing};
use super::wire::{self, Members};
use crate::Revision;
use crate::types::ProgressNotificationParams;
use crate::util::sync::lock;
use crate::wire::object;

const PROGRESS_BACKLOG: usize = 4096;

pub(super) type OnProgress<'a> = dyn Fn(ProgressNotificationParams) + Send + Sync + 'a;

/// A request, before it has an id or a revision.
#[derive(Clone, Default)]
pub(super) struct Request<'a> {
    pub method: &'a str,
    pub params: Members,
    /// What `Mcp-Name` mirrors.
    #[cfg_attr(
        not(feature = "client"),
        expect(dead_code, reason = "only HTTP mirrors it")
    )]
    pub name: Option<&'a str>,
    /// The `Mcp-Param-*` headers.
    pub mirrored: Vec<(String, String)>,
    /// The caller's own `_meta`, which wins over the client's.
    pub meta: Option<&'a Map<String, Value>>,
    /// Whether it does no harm to run twice.
    pub repeatable: bool,
    pub timeout: Option<Duration>,
    pub on_progress: Option<&'a OnProgress<'a>>,
    /// The subscription that this request opens.
    pub feed: Option<&'a Feed>,
}

impl<'a> Request<'a> {
    pub fn repeatable(method: &'a str, params: Members) -> Self {
        Self {
            method,
            params,
            repeatable: true,
            ..Self::default()
        }
    }

    /// A repeatable request about the one thing that `key` names.
    pub fn about(method: &'a str, key: &str, name: &'a str) -> Self {
        Self {
            name: Some(name),
            ..Self::repeatable(method, Members::default().with(key, name))
        }
    }
}

pub(super) struct Connection {
    pub hub: Arc<Hub>,
    pub link: Arc<OpenLink>,
    pub revision: Revision,
    pub server: ServerDescription,
    meta: Value,
    /// `meta`, written once.
    written_meta: Members,
}

impl Connection {
    pub fn new(hub: &Arc<Hub>, link: &Arc<OpenLink>, revision: Revision) -> Self {
        let options = &hub.options;
        let mut meta = json!({});
        if revision.is_modern() {
            meta[object::request_meta_object::PROTOCOL_VERSION.name] = revision.as_str().into();
            meta[object::request_meta_object::CLIENT_INFO.name] = options.info.clone();
            meta[object::request_meta_object::CLIENT_CAPABILITIES.name] =
                options.capabilities(revision);
            if let Some(level) = &options.log_level {
                meta[object::request_meta_object::LOG_LEVEL.name] = json!(level);
            }
        }
        Self {
            hub: hub.clone(),
            link: link.clone(),
            revision,
            server: ServerDescription::default(),
            written_meta: Members::of(&meta).unwrap_or_default(),
            meta,
        }
    }

    /// Returns the text of the reply, after any login that the server demands.
    pub async fn send(&self, request: &Request<'_>) -> Result<String> {
        let mut refusals = 0;
        loop {
            let context = self.link.context();
            match self.attempt(request).await {
                Err(refusal @ ClientError::Unauthorized { .. }) => {
                    Box::pin(self.link.authorize(refusal, context, refusals)).await?;
                    refusals += 1;
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(&self, request: &Request<'_>) -> Result<String> {
        let id = self.hub.next_id();
        if let Some(feed) = request.feed {
            feed.opened_by(id);
        }
        let mut progress = request.on_progress.map(|_| Progress::new(&self.hub, id));
        let outgoing = Outgoing {
            id,
            body: wire::request(
                id,
                request.method,
                &request.params,
                &*self.meta(request, id)?,
            ),
            revision: self.revision,
            request,
        };
        let options = &self.hub.options;
        let timeout = request.timeout.unwrap_or(options.timeout);
        let started = Instant::now();
        let mut heard = started;
        let mut reply = pin!(self.link.request(outgoing));
        let mut timer = pin!(sleep(timeout));
        loop {
            tokio::select! {
                biased;
                outcome = &mut reply => {
                    while let Some(report) = progress.as_mut().and_then(|p| p.reports.try_recv().ok()) {
                        request.on_progress.inspect(|show| show(report));
                    }
                    return outcome;
                }
                () = &mut timer => {
                    heard = heard.max(self.hub.last_questioned().unwrap_or(heard));
                    let left = timeout.saturating_sub(heard.elapsed());
                    let left = left.min(options.longest_wait.saturating_sub(started.elapsed()));
                    if left.is_zero() {
                        return Err(ClientError::TimedOut {
                            method: request.method.to_owned(),
                            after: if heard.elapsed() < timeout { options.longest_wait } else { timeout },
                            output: self.link.output(),
                        });
                    }
                    timer.set(sleep(left));
                }
                Some(report) = async { progress.as_mut()?.reports.recv().await } => {
                    heard = Instant::now();
                    request.on_progress.inspect(|show| show(report));
                }
            }
        }
    }

    fn meta(&self, request: &Request<'_>, id: u64) -> Result<Cow<'_, Members>> {
        let mut meta = Cow::Borrowed(&self.written_meta);
        if let Some(own) = request.meta {
            let mut merged = self.meta.clone();
            for (key, value) in own {
                if key != object::request_meta_object::PROGRESS_TOKEN.name
                    || request.on_progress.is_none()
                {
                    merged[key] = value.clone();
                }
            }
            meta = Cow::Owned(Members::of(&merged)?);
        }
        if request.on_progress.is_some() {
            meta = Cow::Owned(
                meta.into_owned()
                    .with(object::request_meta_object::PROGRESS_TOKEN.name, &id),
            );
        }
        Ok(meta)
    }
}

/// Receives one request's progress until dropped.
struct Progress<'a> {
    hub: &'a Hub,
    token: u64,
    reports: mpsc::Receiver<ProgressNotificationParams>,
}

impl<'a> Progress<'a> {
    fn new(hub: &'a Hub, token: u64) -> Self {
        let (sender, reports) = mpsc::channel(PROGRESS_BACKLOG);
        lock(&hub.progress).insert(token, sender);
        Self {
            hub,
            token,
            reports,
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        lock(&self.hub.progress).remove(&self.token);
    }
}
