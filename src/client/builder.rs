use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::error::Result;
use super::input::{Answer, HandlerError, Handlers, handler};
use crate::types::{
    CreateMessageRequestParams, CreateMessageResult, ElicitRequestFormParams,
    ElicitRequestUrlParams, Implementation, ListRootsResult, LoggingLevel, Root,
};
use crate::wire::Revision;
use crate::wire::capabilities::{Capabilities, Capability, TASKS};
use crate::wire::object::client_capabilities::EXTENSIONS;
use crate::wire::object::client_capabilities_elicitation::URL;

type Observer = Arc<dyn Fn(&str, &Value) + Send + Sync>;

/// The settings of a [`Client`](crate::client::Client).
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    pub(super) info: Implementation,
    pub(super) revision: Option<Revision>,
    pub(super) timeout: Duration,
    pub(super) longest_wait: Duration,
    pub(super) probe_timeout: Duration,
    pub(super) retries: u32,
    pub(super) max_rounds: u32,
    pub(super) max_message_size: usize,
    pub(super) cache_size: usize,
    pub(super) trust_hints: bool,
    pub(super) log_level: Option<LoggingLevel>,
    pub(super) handlers: Handlers,
    pub(super) observer: Option<Observer>,
    extensions: Map<String, Value>,
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self {
            info: Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")),
            revision: None,
            timeout: Duration::from_secs(60),
            longest_wait: Duration::from_secs(60 * 60),
            probe_timeout: Duration::from_secs(3),
            retries: 3,
            max_rounds: 16,
            max_message_size: 64 << 20,
            cache_size: 16 << 20,
            trust_hints: false,
            log_level: None,
            handlers: Handlers::default(),
            observer: None,
            extensions: Map::from_iter([(TASKS.to_owned(), json!({}))]),
        }
    }
}

impl ClientBuilder {
    /// The name and version that the client gives servers.
    pub fn name(mut self, name: &str, version: &str) -> Self {
        self.info = Implementation::new(name, version);
        self
    }

    /// Opens with this revision and never changes era, instead of finding out what the server speaks.
    pub fn revision(mut self, revision: Revision) -> Self {
        self.revision = Some(revision);
        self
    }

    /// How long a request may go without an answer or progress. The default is 60 seconds.
    ///
    /// Time spent in a handler or a login does not count.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How far progress and questions can extend a request's timeout. The default is an hour.
    pub fn longest_wait(mut self, longest: Duration) -> Self {
        self.longest_wait = longest;
        self
    }

    /// How long to wait for `server/discover` before also trying `initialize`. The default is 3 seconds.
    pub fn probe_timeout(mut self, timeout: Duration) -> Self {
        self.probe_timeout = timeout;
        self
    }

    /// How often a failed request is sent again, where that is safe. The default is 3.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retries = retries;
        self
    }

    /// How many rounds of input one request or task may ask for. The default is 16.
    pub fn max_rounds(mut self, rounds: u32) -> Self {
        self.max_rounds = rounds;
        self
    }

    /// The largest message, and the largest list over all its pages. The default is 64 MiB.
    pub fn max_message_size(mut self, bytes: usize) -> Self {
        self.max_message_size = bytes;
        self
    }

    /// The memory for cached lists and reads. The default is 16 MiB, and 0 turns caching off.
    pub fn cache_size(mut self, bytes: usize) -> Self {
        self.cache_size = bytes;
        self
    }

    /// Believes the server where it marks a tool read-only or idempotent, and so repeats calls to
    /// it after a broken connection. The spec has clients distrust these hints by default.
    pub fn trust_hints(mut self) -> Self {
        self.trust_hints = true;
        self
    }

    /// Leaves the tasks extension undeclared, so that every call is answered directly or refused.
    pub fn without_tasks(mut self) -> Self {
        self.extensions.remove(TASKS);
        self
    }

    /// Declares an extension with its settings object.
    pub fn extension(mut self, id: &str, settings: Map<String, Value>) -> Self {
        self.extensions.insert(id.to_owned(), settings.into());
        self
    }

    /// Answers forms, and declares form elicitation. Fields that an accepting answer leaves out
    /// take the form's defaults.
    pub fn on_form<F>(
        mut self,
        answer: impl Fn(ElicitRequestFormParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Answer, HandlerError>> + Send + 'static,
    {
        self.handlers.form = Some(handler(answer));
        self
    }

    /// Answers requests to visit a URL, and declares URL elicitation. Show the user the whole URL,
    /// and open it only with their consent.
    pub fn on_url<F>(
        mut self,
        answer: impl Fn(ElicitRequestUrlParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Answer, HandlerError>> + Send + 'static,
    {
        self.handlers.url = Some(handler(answer));
        self
    }

    /// Answers sampling requests, and declares sampling, which 2026-07-28 deprecates.
    pub fn on_sample<F>(
        mut self,
        answer: impl Fn(CreateMessageRequestParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<CreateMessageResult, HandlerError>> + Send + 'static,
    {
        self.handlers.sample = Some(handler(answer));
        self
    }

    /// Offers these roots, and declares roots, which 2026-07-28 deprecates.
    pub fn roots(mut self, roots: impl IntoIterator<Item = Root>) -> Self {
        self.handlers.roots = Some(json!(ListRootsResult::new(Vec::from_iter(roots))));
        self
    }

    /// Asks for log messages, which 2026-07-28 deprecates. They reach
    /// [`on_notification`](Self::on_notification).
    pub fn log_level(mut self, level: LoggingLevel) -> Self {
        self.log_level = Some(level);
        self
    }

    /// Sees the method and params of every notification. It holds up the connection while it runs.
    pub fn on_notification(mut self, see: impl Fn(&str, &Value) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(see));
        self
    }

    /// The `ClientCapabilities` object to send in this revision.
    pub(super) fn capabilities(&self, revision: Revision) -> Value {
        let (handlers, mut capabilities) = (&self.handlers, Capabilities::default());
        for (capability, is_offered) in [
            (Capability::Form, handlers.form.is_some()),
            // Where elicitation has no modes, declaring it would promise forms.
            (Capability::Url, handlers.url.is_some() && revision.has(URL)),
            (Capability::Sampling, handlers.sample.is_some()),
            (Capability::Roots, handlers.roots.is_some()),
        ] {
            if is_offered {
                capabilities.add(capability);
            }
        }
        let mut declared = capabilities.to_json(revision);
        if revision.has(EXTENSIONS) && !self.extensions.is_empty() {
            declared[EXTENSIONS.name] = self.extensions.clone().into();
        }
        declared
    }
}
