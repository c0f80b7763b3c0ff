//! Stores a task, and only then announces it.

use std::future::pending;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::runtime::Handle;

use super::record::{Ending, Record};
use super::runner::Runner;
use super::store::{Writer, persistently, unavailable};
use crate::backend::{StoreError, encode};
use crate::engine::Engine;
use crate::engine::admission::Permit;
use crate::engine::reply::Fault;
use crate::item::definition::Work;
use crate::protocol::codes;
use crate::{Caller, Context};

/// What another replica needs to start the call again. It holds no header, and so no token.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredCall {
    pub tool: String,
    pub message: Box<str>,
    pub capabilities: u8,
    pub caller: Option<Caller>,
}

/// Work that does not begin until its task is stored.
pub(crate) fn as_task<T: 'static>(context: Context, work: Work<T>) -> Work<T> {
    Box::pin(async move {
        context.become_task(codes::BUSY).await?;
        work.await
    })
}

/// Resolves when the function has asked to become a task, and that task is stored.
pub(crate) async fn promotion(context: &Context) -> Box<Runner> {
    if let Some(link) = &context.call.task {
        link.wanted.wait().await;
        match Box::pin(store(context)).await {
            Ok(runner) => return runner,
            Err(fault) => drop(link.settled.set(Err(fault.message))),
        }
    }
    pending().await
}

async fn store(context: &Context) -> Result<Box<Runner>, Fault> {
    let (call, engine) = (&context.call, &context.call.engine);
    let entry = context.entry().expect("a call has its entry");
    let permit = engine.admit_task()?;
    let caller = call.peer.caller.as_deref();
    let mut record = Record::new(
        Caller::identity(caller),
        entry.item.scopes.clone(),
        &engine.limits,
    );
    let request = (entry.description.is_idempotent && engine.backend.is_shared()).then(|| {
        record.memory = Some(context.with_rounds(|rounds| {
            rounds.call_id();
            rounds.memory.clone()
        }));
        encode(&StoredCall {
            tool: entry.item.name.clone(),
            message: call.message.clone(),
            capabilities: call.client.capabilities.0,
            caller: caller.cloned(),
        })
    });
    let watch = engine.tasks.watchers.watch(vec![record.id.clone()]);
    let mut doubt = Doubt(Some((engine.clone(), record.id.clone(), permit)));
    let written = engine
        .write_task(&mut record, Writer::Runner, request.as_deref())
        .await;
    let settled = doubt.0.take_if(|_| written != Err(StoreError::Unconfirmed));
    written.map_err(unavailable)?;
    let (.., permit) = settled.expect("a confirmed write leaves no doubt");
    Ok(Box::new(Runner::new(
        context.clone(),
        record,
        request,
        watch,
        permit,
    )))
}

/// A record that may have been stored although no client will hear of it.
/// Dropping this cancels it, so that no replica ever takes it over.
struct Doubt(Option<(Arc<Engine>, String, Permit)>);

impl Drop for Doubt {
    fn drop(&mut self) {
        if let (Some((engine, id, permit)), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(async move {
                let _held = permit;
                let cancel = |record: &mut Record| record.end(&Ending::Cancelled, &engine.limits);
                let _ =
                    persistently(|| engine.change_task(&id, None, Writer::Runner, cancel)).await;
            });
        }
    }
}

/// Answers the call with its task, and lets the function go on.
pub(super) fn announce(context: &Context, record: &Record) {
    let mut result = json!(record.task());
    result["resultType"] = "task".into();
    context.call.answer(result);
    if let Some(link) = &context.call.task {
        let _ = link.settled.set(Ok(record.id.clone()));
    }
}
