//! What a function can learn about its call, and do during it.

mod ask;
mod deprecated;
mod form;
mod input;
pub(crate) mod rounds;

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Map, Value};

pub use self::ask::InputError;
pub use self::input::Answer;
use super::item::Entry;
use super::peer::Peer;
use super::{Call, ServerState};
use crate::backend::MemoryBackend;
use crate::seal::Sealer;
use crate::types::{Implementation, ProgressNotification};
use crate::util::random;
use crate::util::sync::lock;
use crate::wire::envelope::Envelope;
use crate::wire::json::{Raw, ToJson, json_object};
use crate::wire::reply::notification;
use crate::wire::session::ClientProfile;
use crate::{Caller, Capability, Item, Limits, Revision, ServerHandle, ToolError};

tokio::task_local! {
    /// Lets a [`Handle`](crate::Handle) find its keys from inside serde.
    static CURRENT: Context;
}

/// The call that a function is serving. Take it as a parameter; it stays out of the schema.
///
/// ```
/// use mcp_lathe::prelude::*;
///
/// /// Rebuilds the index.
/// #[mcp_tool]
/// fn reindex(ctx: Context) -> u32 {
///     let mut done = 0;
///     while done < 100 && !ctx.is_cancelled() {
///         done += 1;
///         ctx.progress(done, 100);
///     }
///     done
/// }
///
/// assert_eq!(reindex(Context::detached()), 100);
/// ```
#[derive(Clone)]
pub struct Context {
    pub(crate) call: Arc<Call>,
    entry: Option<Arc<Entry>>,
}

impl Context {
    pub(crate) fn new(call: Arc<Call>, entry: Option<Arc<Entry>>) -> Self {
        Self { call, entry }
    }

    /// A context with no client behind it, for calling a function directly in a test.
    pub fn detached() -> Self {
        let info = Implementation::new("detached", "0");
        let sealer =
            Sealer::new(&info.name, Some(vec![random::id()])).expect("a random id is a key");
        let backend = Box::new(MemoryBackend::new(0));
        let server = Arc::new(ServerState::new(&info, Limits::default(), sealer, backend));
        let peer = Arc::new(Peer::new(Default::default()));
        let call = Call::new(server, peer, ClientProfile::UNKNOWN);
        Self::new(Arc::new(call), None)
    }

    pub(crate) fn entry(&self) -> Option<&Entry> {
        self.entry.as_deref()
    }

    /// For code that only runs in the call of an item.
    pub(crate) fn called_entry(&self) -> &Entry {
        self.entry().expect("the call of an item has its entry")
    }

    pub(crate) fn in_scope<T>(&self, run: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self.clone(), run)
    }

    pub(crate) fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// The name of the tool, prompt or resource, even if it was called by an alias.
    pub fn name(&self) -> &str {
        self.entry().map_or("", |entry| &entry.item.name)
    }

    /// The item that is being called, with its group and hints. A detached context has none.
    pub fn item(&self) -> Option<&Item> {
        self.entry().map(|entry| &entry.item)
    }

    /// The revision that the client speaks.
    pub fn revision(&self) -> Revision {
        self.call.client.revision
    }

    /// Whether the client can be asked for this.
    pub fn supports(&self, capability: Capability) -> bool {
        let call = &self.call;
        call.client.capabilities.has(capability)
            && (call.client.revision.is_modern() || call.peer.accepts_stream)
    }

    /// The request's `_meta`. Its `clientInfo` is unverified, so base no decision on it.
    pub fn meta(&self) -> Map<String, Value> {
        let params = Envelope::parse(&self.call.message).and_then(|it| it.params);
        let params = params.unwrap_or_default();
        let meta = params.meta.to_json().to_bytes(self.revision());
        serde_json::from_slice(&meta).unwrap_or_default()
    }

    /// Who is calling, if HTTP authorisation or your middleware knows. Asking makes a resource's result private.
    pub fn caller(&self) -> Option<&Caller> {
        self.personal().caller.as_deref()
    }

    /// A header of the HTTP request, other than `Authorization`. Asking makes a resource's result private.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.personal().header(name).ok()??).ok()
    }

    /// The head of the HTTP request, with what middleware put in its extensions. Asking makes a resource's result private.
    #[cfg(feature = "http")]
    pub fn http(&self) -> Option<&axum::http::request::Parts> {
        self.personal().http.as_ref()
    }

    fn personal(&self) -> &Peer {
        self.call.is_personal.store(true, Ordering::Relaxed);
        &self.call.peer
    }

    /// A clone of the value given to [`Server::state`](crate::Server::state). A [`State`](crate::State) parameter is checked at start instead.
    pub fn state<T: Clone + 'static>(&self) -> Result<T, ToolError> {
        let (id, name) = (TypeId::of::<T>(), type_name::<T>());
        let found = self
            .item()
            .and_then(|item| item.setting(|it| it.states.get(&id)?.downcast_ref::<T>()));
        let missing = || ToolError::internal(format!("the server has no state of type {name}"));
        found.cloned().ok_or_else(missing)
    }

    /// The running server, to announce changes or to add and remove items.
    pub fn server(&self) -> ServerHandle {
        ServerHandle::running(&self.call.server)
    }

    /// Whether the client cancelled, the time ran out or the server gave up. No reply will be sent.
    pub fn is_cancelled(&self) -> bool {
        self.call.cancelled.initialized()
    }

    /// Resolves once [`is_cancelled`](Self::is_cancelled) is true.
    pub async fn cancelled(&self) {
        self.call.cancelled.wait().await;
    }

    /// Waits for a future in a plain `fn`, which so can ask the user as well.
    ///
    /// ```
    /// use mcp_lathe::prelude::*;
    ///
    /// #[mcp_type]
    /// struct Consent { sure: bool }
    ///
    /// /// Deletes a file.
    /// #[mcp_tool(destructive)]
    /// fn delete(path: &str, ctx: Context) -> Result<bool, ToolError> {
    ///     let Consent { sure } = ctx.block_on(ctx.elicit("consent", format!("Delete {path}?")))?;
    ///     Ok(sure && std::fs::remove_file(path).is_ok())
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// In an `async fn`, which should await instead, and outside a tokio runtime.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        tokio::runtime::Handle::current().block_on(future)
    }

    /// Reports `done` of `total`, if the client asked for progress. A `done` that has not grown is not sent.
    ///
    /// In a task, it sets the status message instead.
    pub fn progress(&self, done: impl Amount, total: impl Amount) {
        self.report(done.to_f64(), Some(total.to_f64()), None);
    }

    /// Reports progress with a message for the user, and a total if it is known.
    pub fn progress_message<A: Amount>(
        &self,
        done: A,
        total: Option<A>,
        message: impl fmt::Display,
    ) {
        self.report(done.to_f64(), total.map(A::to_f64), Some(&message));
    }

    fn report(&self, done: f64, total: Option<f64>, message: Option<&dyn fmt::Display>) {
        if let Some(task) = self.running_task() {
            return task.report(match (message, total) {
                (Some(message), _) => message.to_string(),
                (None, Some(total)) => format!("{done} of {total}"),
                (None, None) => done.to_string(),
            });
        }
        let call = &self.call;
        let is_sendable = call.peer.accepts_stream && done.is_finite();
        let Some(token) = call.progress_token.as_deref().filter(|_| is_sendable) else {
            return;
        };
        let message = message.map(ToString::to_string);
        let params = json_object!(progress_notification_params {
            PROGRESS_TOKEN: Raw(token),
            PROGRESS: number(done),
            TOTAL: total.filter(|total| total.is_finite()).map(number),
            MESSAGE: message.as_deref(),
        });
        let report = notification(ProgressNotification::METHOD, params, self.revision());
        let mut sent = lock(&call.sent);
        if !sent.has_replied && sent.progress.is_none_or(|before| before < done) {
            sent.progress = Some(done);
            call.peer.outgoing.offer(&report);
        }
    }
}

/// Writes 50 rather than 50.0.
fn number(amount: f64) -> Value {
    if amount == amount as i64 as f64 {
        (amount as i64).into()
    } else {
        amount.into()
    }
}

/// A number that progress can be counted in.
pub trait Amount: Copy {
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
}

macro_rules! amounts {
    ($($ty:ty),*) => {
        $(impl Amount for $ty {
            fn to_f64(self) -> f64 {
                self as f64
            }
        })*
    };
}
amounts!(u8, u16, u32, u64, usize, i32, i64, f32, f64);

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("name", &self.name())
            .field("revision", &self.revision())
            .finish_non_exhaustive()
    }
}
