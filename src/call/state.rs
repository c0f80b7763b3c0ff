//! What all the calls of one running server share.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use tokio::sync::SetOnce;
use tokio::time::{Instant, timeout, timeout_at};

use super::admission::{ByteBudget, InFlight};
use super::catalog::Catalog;
use super::events::EventBus;
use super::hook::Hook;
use super::threads::Scheduler;
use super::trace::Tracer;
use crate::Limits;
use crate::backend::message::Event;
use crate::backend::{Backend, Message};
use crate::seal::Sealer;
use crate::types::Implementation;
use crate::wire::CacheHint;
use crate::wire::reply::ResultWriter;

/// The time that the last replies get to reach the transport, once calls have been given up.
pub(crate) const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// What a server gives its items, and they keep when it is merged into another.
#[derive(Default)]
pub(crate) struct ItemSettings {
    pub states: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
    pub hooks: Vec<Hook>,
    pub ignored_arguments: Vec<String>,
    pub list_cache: Option<CacheHint>,
    pub read_cache: Option<CacheHint>,
}

pub(crate) struct ServerState {
    pub limits: Limits,
    pub item_settings: Arc<ItemSettings>,
    pub client_logging: bool,
    pub catalog: RwLock<Catalog>,
    pub results: ResultWriter,
    pub sealer: Sealer,
    pub events: EventBus,
    pub backend: Box<dyn Backend>,
    pub tracer: Option<Box<dyn Tracer>>,
    pub scheduler: Scheduler,
    pub bytes: Arc<ByteBudget>,
    pub calls: Arc<InFlight>,
    pub streams: Arc<InFlight>,
    /// Calls that go on after their reply.
    pub detached_calls: Arc<InFlight>,
    /// Set when load balancers should look elsewhere, some time before `stopping`.
    pub draining: SetOnce<()>,
    /// Set when streams should end, and calls should finish.
    pub stopping: SetOnce<()>,
    /// Set when their time to finish is over.
    pub aborted: SetOnce<()>,
}

impl ServerState {
    pub fn new(
        info: &Implementation,
        limits: Limits,
        sealer: Sealer,
        backend: Box<dyn Backend>,
    ) -> Self {
        Self {
            bytes: ByteBudget::new(&limits),
            limits,
            item_settings: Arc::default(),
            client_logging: false,
            catalog: RwLock::default(),
            results: ResultWriter::new(info),
            sealer,
            events: EventBus::default(),
            backend,
            tracer: None,
            scheduler: Scheduler::default(),
            calls: Arc::default(),
            streams: Arc::default(),
            detached_calls: Arc::default(),
            draining: SetOnce::new(),
            stopping: SetOnce::new(),
            aborted: SetOnce::new(),
        }
    }

    /// Returns whether the event reached anyone, or is on its way to the other replicas.
    pub fn publish(&self, event: Event) -> bool {
        let copy = self.backend.is_shared().then(|| event.clone());
        let is_delivered = self.events.deliver(event);
        let onward = copy.filter(|event| event.concerns_others(is_delivered));
        onward.is_some_and(|event| self.backend.publish(Message(event))) || is_delivered
    }

    /// Whether it wants new work.
    pub fn is_ready(&self) -> bool {
        !self.draining.initialized() && !self.stopping.initialized()
    }

    /// Ends the streams, and gives accepted calls their time. Then the rest are answered with an error.
    pub async fn shut_down(&self) {
        self.shut_down_by(Instant::now() + self.limits.shutdown)
            .await;
    }

    pub async fn shut_down_by(&self, deadline: Instant) {
        let _ = self.stopping.set(());
        // In this order, since a call may yet detach.
        let idle = async || {
            self.calls.drain().await;
            self.detached_calls.drain().await;
        };
        if timeout_at(deadline, idle()).await.is_err() {
            tracing::warn!(
                "gave up on the calls that still ran after {:?}",
                self.limits.shutdown
            );
        }
        let _ = self.aborted.set(());
        let quiet = async {
            idle().await;
            self.streams.drain().await;
        };
        let _ = timeout(FLUSH_TIMEOUT, quiet).await;
        let _ = timeout(FLUSH_TIMEOUT, self.backend.close()).await;
        if let Some(tracer) = &self.tracer {
            tracer.flush().await;
        }
    }
}
