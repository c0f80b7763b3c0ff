//! Stores a new task. Only then is the client told of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use super::Tasks;
use super::handle::TaskHandle;
use super::record::{Record, TaskEnd};
use super::runner::Runner;
use super::store::{Writer, retry_until_stored, unavailable};
use crate::backend::{StoreError, encode};
use crate::call::admission::Permit;
use crate::wire::RpcError;
use crate::{Caller, Context};

/// What another replica needs to start the call again. It holds no header, and so no token.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredCall {
    pub tool: String,
    pub message: Box<str>,
    pub capabilities: u8,
    pub caller: Option<Caller>,
}

pub(super) async fn store(handle: &Arc<TaskHandle>, context: &Context) -> Result<Runner, RpcError> {
    let (call, entry, tasks) = (&context.call, context.called_entry(), &handle.tasks);
    let permit = tasks.admit()?;
    let caller = call.peer.caller.as_deref();
    let (owner, scopes) = (Caller::identity(caller), entry.item.scopes.clone());
    let mut record = Record::new(owner, scopes, &tasks.server.limits);
    let request = (entry.item.is_idempotent() && tasks.server.backend.is_shared()).then(|| {
        record.memory = Some(context.with_rounds(|rounds| {
            rounds.call_id();
            rounds.state.clone()
        }));
        encode(&StoredCall {
            tool: entry.item.name.clone(),
            message: call.message.clone(),
            capabilities: call.client.capabilities.0,
            caller: caller.cloned(),
        })
    });
    let watch = tasks.watchers.watch(vec![record.id.clone()]);
    let mut unconfirmed = UnconfirmedWrite(Some((tasks.clone(), record.id.clone(), permit)));
    let written = tasks
        .write_task(&mut record, Writer::Runner, request.as_deref())
        .await;
    let is_confirmed = !matches!(written, Err(StoreError::Unconfirmed(_)));
    let settled = unconfirmed.0.take_if(|_| is_confirmed);
    written.map_err(unavailable)?;
    let (.., permit) = settled.expect("the write was confirmed");
    Ok(Runner {
        handle: handle.clone(),
        context: context.clone(),
        record,
        request,
        watch,
        _permit: permit,
    })
}

/// A record that may have been stored although no client will hear of it.
/// Dropping this cancels it, so that no replica ever takes it over.
struct UnconfirmedWrite(Option<(Arc<Tasks>, String, Permit)>);

impl Drop for UnconfirmedWrite {
    fn drop(&mut self) {
        if let (Some((tasks, id, permit)), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(async move {
                let _held = permit;
                let cancel =
                    |record: &mut Record| record.end(&TaskEnd::Cancelled, &tasks.server.limits);
                let _ = retry_until_stored(|| tasks.change_task(&id, None, Writer::Runner, cancel))
                    .await;
            });
        }
    }
}
