//! The tasks extension: calls that outlive their request.
//!
//! A task is one [`Record`](record::Record) in the backend, which any replica can read and change.
//! The replica that runs the function keeps the record up to date.

mod handle;
mod methods;
mod record;
mod runner;
mod start;
mod store;
mod subscription;
mod takeover;
mod watchers;

use std::sync::Arc;

use serde_json::{Value, json};

use self::handle::TaskHandle;
use self::watchers::Watchers;
use crate::backend::BackendEvent;
use crate::call::admission::Permit;
use crate::call::item::Entry;
use crate::call::item::definition::TaskUse;
use crate::call::{Call, ServerState};
use crate::dispatch::{Extension, Subscription};
use crate::util::BoxFuture;
use crate::util::sync::read;
use crate::wire::RpcError;
use crate::wire::capabilities::{Capabilities, TASKS};
use crate::wire::object::task_subscription_notifications::TASK_IDS;
use crate::wire::params::Members;
use crate::{Capability, Revision};

pub(crate) struct Tasks {
    server: Arc<ServerState>,
    watchers: Arc<Watchers>,
}

impl Tasks {
    pub fn new(server: Arc<ServerState>) -> Arc<Self> {
        Arc::new(Self {
            server,
            watchers: Arc::default(),
        })
    }

    pub fn on_event(self: &Arc<Self>, event: BackendEvent) {
        match event {
            BackendEvent::TaskChanged(id) => self.watchers.wake(&id),
            BackendEvent::TaskOrphaned(id, stamp) => self.adopt(id, stamp),
            BackendEvent::Missed => self.watchers.wake_all(),
            BackendEvent::Message(_) => {}
        }
    }

    fn is_offered(&self, revision: Revision) -> bool {
        revision.is_modern() && read(&self.server.catalog).has_tasks
    }

    fn admit(&self) -> Result<Permit, RpcError> {
        let (running, limit) = (&self.server.detached_calls, self.server.limits.tasks);
        running.admit(limit, "running tasks", "tasks")
    }
}

fn supports_tasks(call: &Call) -> bool {
    call.client.capabilities.has(Capability::Tasks) && call.client.revision.is_modern()
}

fn require_capability(call: &Call) -> Result<(), RpcError> {
    match supports_tasks(call) {
        true => Ok(()),
        false => Err(Capabilities(Capability::Tasks as u8).missing(call.client.revision)),
    }
}

impl Extension for Tasks {
    fn capability(&self, revision: Revision) -> Option<(&'static str, Value)> {
        self.is_offered(revision).then(|| (TASKS, json!({})))
    }

    fn prepare(self: Arc<Self>, call: &mut Call, entry: &Entry) -> Result<(), RpcError> {
        if entry.definition().task == Some(TaskUse::Required) {
            require_capability(call)?;
        }
        if entry.may_be_task && supports_tasks(call) {
            call.task = Some(TaskHandle::new(self));
        }
        Ok(())
    }

    fn subscribe(
        self: Arc<Self>,
        call: &Arc<Call>,
        filter: &Members,
    ) -> Result<Option<BoxFuture<'static, Result<Subscription, RpcError>>>, RpcError> {
        if !self.is_offered(call.client.revision) {
            return Ok(None);
        }
        let limit = self.server.limits.watched_resources;
        let too_many =
            format!("a stream follows at most {limit} tasks (Limits::watched_resources)");
        let Some(ids) = filter.get(TASK_IDS).strings(limit, &too_many)? else {
            return Ok(None);
        };
        require_capability(call)?;
        Ok(Some(Box::pin(subscription::open(self, call.clone(), ids))))
    }
}
