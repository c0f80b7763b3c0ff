//! Runs a call's work: in place while it is ready, else as a task that can be cancelled or time out.

use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context as TaskContext, Poll, Waker};
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::admission::Permit;
use super::dispatch::{Received, Request};
use super::events::Cancellable;
use super::plain::{self, Supervisor};
use super::reply::{Fault, Reply, respond};
use crate::error::Failure;
use crate::item::Entry;
use crate::item::definition::{Started, Work};
use crate::protocol::codes;
use crate::{Context, ToolError, tasks};

/// Writes the result of a call's work, or says which error to send instead.
pub(crate) type Render<T> = fn(&Context, Result<T, ToolError>, &mut Vec<u8>) -> Result<(), Fault>;

/// Runs the author's code with its context at hand, and makes a panic an error.
pub(crate) fn guarded<T>(context: &Context, run: impl FnOnce() -> T) -> Result<T, ToolError> {
    #[cfg(feature = "otel")]
    let _span = context
        .call
        .operation
        .as_ref()
        .map(|operation| operation.span.enter());
    catch_unwind(AssertUnwindSafe(|| context.in_scope(run)))
        .map_err(|_| Failure::Panic.into_error())
}

fn poll<T>(
    context: &Context,
    work: &mut Work<T>,
    task: &mut TaskContext,
) -> Poll<Result<T, ToolError>> {
    guarded(context, || work.as_mut().poll(task)).unwrap_or_else(|panic| Poll::Ready(Err(panic)))
}

pub(crate) fn polled<'a, T>(
    context: &'a Context,
    work: &'a mut Work<T>,
) -> impl Future<Output = Result<T, ToolError>> + Unpin {
    poll_fn(|task| poll(context, work, task))
}

/// When the time is up, and how much there was.
type Deadline = (Instant, Duration);

pub(crate) fn deadline(entry: &Entry) -> Option<Deadline> {
    entry
        .timeout()
        .map(|timeout| (Instant::now() + timeout, timeout))
}

pub(crate) async fn timed_out(deadline: Option<Deadline>) -> ToolError {
    let Some((deadline, timeout)) = deadline else {
        return pending().await;
    };
    sleep_until(deadline).await;
    ToolError::new(format!(
        "The call timed out after {timeout:?}, and may have had effects."
    ))
}

/// Cancels a call, and gives its work time: dropping it now could stop it between two writes.
pub(crate) async fn wind_down(context: &Context, work: impl Future) {
    let engine = &context.call.engine;
    context.call.cancel();
    if context
        .entry()
        .is_some_and(|entry| !entry.description.is_read_only)
    {
        tokio::select! {
            _ = work => {}
            () = sleep(engine.limits.cancel_grace) => {}
            _ = engine.aborted.wait() => {}
        }
    }
}

impl Request<'_> {
    pub(crate) fn run<T: Send + 'static>(
        &self,
        context: Context,
        start: impl FnOnce(&Context) -> Started<T>,
        render: Render<T>,
        out: &mut Vec<u8>,
    ) -> Result<Received, Fault> {
        let limit = self.engine.limits.calls_in_flight;
        let permit = self
            .engine
            .calls
            .admit(limit, "calls in flight", "calls_in_flight")?;
        let deadline = context.entry().and_then(deadline);
        let outcome = match guarded(&context, || start(&context)).flatten() {
            Err(error) => Err(error),
            Ok(mut work) => {
                let function = self.handover.take();
                // Most calls are done at the first poll, and then cost no task. The task polls again with a real waker.
                let task = &mut TaskContext::from_waker(Waker::noop());
                if function.is_none()
                    && let Poll::Ready(outcome) = poll(&context, &mut work, task)
                {
                    outcome
                } else {
                    let held = (permit, Cancellable::by_id(&context.call));
                    let deferred = Deferred {
                        context,
                        work,
                        render,
                        deadline,
                        held,
                    };
                    let supervisor: Supervisor = Box::pin(deferred.supervise());
                    match function {
                        Some(function) => plain::enqueue(function, supervisor),
                        None => drop(tokio::spawn(supervisor)),
                    }
                    return Ok(Received::Deferred);
                }
            }
        };
        context.call.end_talk();
        Ok(Received::Replied(respond(self.id, out, |out| {
            render(&context, outcome, out)
        })))
    }
}

struct Deferred<T> {
    context: Context,
    work: Work<T>,
    render: Render<T>,
    deadline: Option<Deadline>,
    held: (Permit, Option<Cancellable>),
}

impl<T> Deferred<T> {
    async fn supervise(mut self) {
        let (context, render) = (&self.context, self.render);
        let (call, engine) = (&context.call, &context.call.engine);
        let finish = |outcome| {
            let mut body = Vec::with_capacity(512);
            let status = respond(&call.id, &mut body, |out| render(context, outcome, out));
            call.finish(Some(Reply { status, body }));
        };
        let mut work = polled(context, &mut self.work);
        tokio::select! {
            biased;
            outcome = &mut work => return finish(outcome),
            () = call.abandoned() => {}
            error = timed_out(self.deadline) => finish(Err(error)),
            runner = tasks::promotion(context), if call.task.is_some() => {
                drop(self.held);
                return Box::pin(runner.run(work, timed_out(self.deadline), render)).await;
            }
            _ = engine.aborted.wait() => {
                let fault = Fault::new(codes::INTERNAL_ERROR, "The server stopped before the call finished; its outcome is unknown.");
                call.finish(Some(fault.reply(Some(&call.id))));
            }
        }
        wind_down(context, work).await;
    }
}
