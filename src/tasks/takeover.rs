//! Deals with a task whose replica has died or handed it over.

use std::sync::Arc;

use super::record::{Ending, Record};
use super::runner::{OUTCOME_UNKNOWN, Runner, expired};
use super::start::StoredCall;
use super::store::{Writer, persistently};
use crate::backend::{Part, StoreError, decode};
use crate::context::rounds::Rounds;
use crate::engine::admission::Permit;
use crate::engine::call::Call;
use crate::engine::capabilities::Capabilities;
use crate::engine::envelope::Envelope;
use crate::engine::outlet::Framing;
use crate::engine::peer::{Client, Peer};
use crate::engine::supervise::{deadline, polled, timed_out};
use crate::engine::{Engine, results};
use crate::item::Entry;
use crate::item::definition::Work;
use crate::sync::{lock, read};
use crate::{Context, Next, Output, Revision, seal};

/// The task itself may be what kills replicas, so it is failed at this many deaths.
const MOST_DEATHS: u8 = 3;

pub(crate) fn room_for_orphans(engine: &Engine) -> usize {
    match engine.is_ready() {
        true => engine
            .limits
            .tasks
            .saturating_sub(engine.tasks.running.count()),
        false => 0,
    }
}

/// `stamp` is that of the record when it was found to be an orphan.
pub(crate) fn adopt(engine: &Arc<Engine>, id: String, stamp: u64) {
    if let Ok(permit) = engine.admit_task() {
        // After an error the task is an orphan still, and is found again.
        tokio::spawn(take_over(engine.clone(), id, stamp, permit));
    }
}

async fn take_over(
    engine: Arc<Engine>,
    id: String,
    stamp: u64,
    permit: Permit,
) -> Result<(), StoreError> {
    let request = engine.backend.read(&id, Part::Request).await?;
    let stored: Option<StoredCall> = request.as_deref().map(decode).transpose()?;
    let restart = stored.and_then(|stored| {
        let entry = read(&engine.catalog).tools.get(&stored.tool)?.clone();
        entry.description.is_idempotent.then_some((stored, entry))
    });
    let run = Some(seal::random_number());
    let claim = |record: &mut Record| {
        if record.stamp != Some(stamp) {
            return false;
        }
        record.deaths += u8::from(record.run.is_some());
        record.run = run;
        if restart.is_none() || record.deaths >= MOST_DEATHS {
            record.end(&Ending::failure(OUTCOME_UNKNOWN), &engine.limits);
        } else if record.time_left().is_zero() {
            record.end(&expired(&engine), &engine.limits);
        }
        true
    };
    let watch = engine.tasks.watchers.watch(vec![id.clone()]);
    // A claim that was not confirmed may have gone through, and then no other replica would look again.
    let claimed = persistently(|| engine.change_task(&id, None, Writer::Runner, claim)).await?;
    let Some(record) = claimed.filter(|record| record.run == run) else {
        return Ok(());
    };
    let Some((stored, entry)) = restart.filter(|_| record.ending.is_none()) else {
        tracing::warn!("failed a task whose replica has gone");
        return Ok(());
    };
    tracing::info!(tool = stored.tool, "took over a task");
    let time_limit = deadline(&entry);
    let (context, mut work) = start_again(&engine, stored, entry, &record);
    Box::new(Runner::new(context.clone(), record, request, watch, permit))
        .run(
            polled(&context, &mut work),
            timed_out(time_limit),
            results::render,
        )
        .await;
    Ok(())
}

fn start_again(
    engine: &Arc<Engine>,
    stored: StoredCall,
    entry: Arc<Entry>,
    record: &Record,
) -> (Context, Work<Output>) {
    let params = Envelope::parse(&stored.message, None)
        .ok()
        .and_then(|it| it.params);
    let arguments = params.unwrap_or_default().arguments().to_owned();
    let mut peer = Peer::new(Framing::Lines(None));
    peer.caller = stored.caller.map(Arc::new);
    let client = Client {
        revision: Revision::LATEST,
        capabilities: Capabilities(stored.capabilities),
        session: None,
    };
    let mut call = Call::bare(engine.clone(), Arc::new(peer), client);
    call.message = stored.message;
    call.may_ask = true;
    call.task = Some(Arc::default());
    // The task was announced long ago, and there is nobody to tell again.
    lock(&call.talk).is_over = true;
    let mut rounds = Box::<Rounds>::default();
    rounds.memory = record.memory.clone().unwrap_or_default();
    *lock(&call.rounds) = Some(rounds);
    let context = Context::new(Arc::new(call), Some(entry));
    let work = Box::pin(Next::outermost(context.clone(), arguments).run());
    (context, work)
}
