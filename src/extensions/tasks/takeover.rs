//! Deals with a task whose replica has died or handed it over.

use std::sync::Arc;

use super::Tasks;
use super::handle::TaskHandle;
use super::record::{Record, TaskEnd};
use super::runner::{OUTCOME_UNKNOWN, Runner, expired};
use super::start::StoredCall;
use super::store::{Writer, retry_until_stored};
use crate::backend::{Part, StoreError, decode};
use crate::call::Call;
use crate::call::admission::Permit;
use crate::call::context::rounds::Rounds;
use crate::call::item::Entry;
use crate::call::peer::Peer;
use crate::call::supervise::{Deadline, RunningCall};
use crate::util::random;
use crate::util::sync::read;
use crate::wire::capabilities::Capabilities;
use crate::wire::envelope::Envelope;
use crate::wire::session::ClientProfile;
use crate::{Context, Next};

/// The task itself may be what kills replicas, so it is failed at this many deaths.
const MAX_DEATHS: u8 = 3;

impl Tasks {
    /// `stamp` is that of the record when it was found to be an orphan.
    pub(super) fn adopt(self: &Arc<Self>, id: String, stamp: u64) {
        if let Some(Ok(permit)) = self.server.is_ready().then(|| self.admit()) {
            // After an error the task is an orphan still, and is found again.
            tokio::spawn(take_over(self.clone(), id, stamp, permit));
        }
    }
}

async fn take_over(
    tasks: Arc<Tasks>,
    id: String,
    stamp: u64,
    permit: Permit,
) -> Result<(), StoreError> {
    let request = tasks.server.backend.read(&id, Part::Request).await?;
    let stored: Option<StoredCall> = request.as_deref().map(decode).transpose()?;
    let restart = stored.and_then(|stored| {
        let entry = read(&tasks.server.catalog).tools.get(&stored.tool)?.clone();
        entry.item.is_idempotent().then_some((stored, entry))
    });
    let run = Some(random::number());
    let claim = |record: &mut Record| {
        if record.stamp != Some(stamp) {
            return false;
        }
        record.deaths += u8::from(record.run.is_some());
        record.run = run;
        if restart.is_none() || record.deaths >= MAX_DEATHS {
            record.end(&TaskEnd::failure(OUTCOME_UNKNOWN), &tasks.server.limits);
        } else if record.time_left().is_zero() {
            record.end(&expired(&tasks.server.limits), &tasks.server.limits);
        }
        true
    };
    let watch = tasks.watchers.watch(vec![id.clone()]);
    // A claim that was not confirmed may have gone through, and then no other replica would look again.
    let claimed =
        retry_until_stored(|| tasks.change_task(&id, None, Writer::Runner, claim)).await?;
    let Some(record) = claimed.filter(|record| record.run == run) else {
        return Ok(());
    };
    let Some((stored, entry)) = restart.filter(|_| record.ending.is_none()) else {
        tracing::warn!("failed a task whose replica has gone");
        return Ok(());
    };
    tracing::info!(tool = stored.tool, "took over a task");
    let handle = TaskHandle::new(tasks);
    let call = start_again(&handle, stored, entry, &record);
    let runner = Runner {
        handle,
        context: call.context.clone(),
        record,
        request,
        watch,
        _permit: permit,
    };
    runner.run(call).await;
    Ok(())
}

fn start_again(
    handle: &Arc<TaskHandle>,
    stored: StoredCall,
    entry: Arc<Entry>,
    record: &Record,
) -> RunningCall {
    let params = Envelope::parse(&stored.message).and_then(|it| it.params);
    let arguments = params.unwrap_or_default().arguments().to_owned();
    let mut peer = Peer::new(Default::default());
    peer.caller = stored.caller.map(Arc::new);
    let client = ClientProfile {
        capabilities: Capabilities(stored.capabilities),
        ..ClientProfile::UNKNOWN
    };
    let mut rounds = Box::<Rounds>::default();
    rounds.state = record.memory.clone().unwrap_or_default();
    let call = Call {
        message: stored.message,
        may_ask: true,
        task: Some(handle.clone()),
        rounds: Some(rounds).into(),
        ..Call::new(handle.tasks.server.clone(), Arc::new(peer), client)
    };
    // The client got its reply when the task was created.
    call.claim_reply();
    let context = Context::new(Arc::new(call), Some(entry));
    let work = Box::pin(Next::outermost(context.clone(), arguments).run());
    RunningCall {
        deadline: Deadline::from_now(&context),
        context,
        work,
    }
}
