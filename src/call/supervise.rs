//! Runs a call's work: in place while it is ready, else as a tokio task that can be cancelled or time out.

use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context as TaskContext, Poll, Waker};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};

use super::admission::Permit;
use super::error::Failure;
use super::events::Cancellable;
use super::item::definition::{CallFuture, PlainFunction, Started, Work};
use super::results::write_result;
use super::threads::Job;
use crate::wire::reply::{Received, Reply, respond};
use crate::wire::{RpcError, codes};
use crate::{Context, Output, ToolError};

/// Runs the author's code with its context at hand, and makes a panic an error.
pub(crate) fn catch_panic<T>(context: &Context, run: impl FnOnce() -> T) -> Result<T, ToolError> {
    let trace = context.call.trace.as_ref();
    let _span = trace.map(|trace| trace.span().enter());
    catch_unwind(AssertUnwindSafe(|| context.in_scope(run)))
        .map_err(|_| Failure::Panic.into_error())
}

impl<T: Send + 'static> Work<T> {
    /// A plain function goes to tokio's blocking pool when the future is first polled.
    pub(crate) fn into_future(self, context: &Context) -> CallFuture<T> {
        match self {
            Self::Async(future) => future,
            Self::Plain(function) => {
                let (job, result) = into_job(function, context.clone());
                Box::pin(async {
                    tokio::task::spawn_blocking(job);
                    result.await
                })
            }
        }
    }
}

/// A job for another thread, and the future of its result.
fn into_job<T: Send + 'static>(
    function: PlainFunction<T>,
    context: Context,
) -> (Job, CallFuture<T>) {
    let ((sender, receiver), span) = (oneshot::channel(), tracing::Span::current());
    let job = move || {
        let run = || catch_panic(&context, || span.in_scope(function)).flatten();
        // The call may have been cancelled while it waited for a thread.
        let _ = sender.send(match context.is_cancelled() {
            true => Err(ToolError::new("The call was cancelled.")),
            false => context.called_entry().fast_runs.time(run),
        });
    };
    let result = async {
        receiver
            .await
            .unwrap_or_else(|_| Err(Failure::Panic.into_error()))
    };
    (Box::new(job), Box::pin(result))
}

/// Starts a call. If it is done at once, which most are, its reply is appended to `out`.
pub(crate) fn run(
    context: Context,
    start: impl FnOnce(&Context) -> Started<Output>,
    out: &mut Vec<u8>,
) -> Result<Received, RpcError> {
    let server = &context.call.server;
    let permit = server.calls.admit(
        server.limits.calls_in_flight,
        "calls in flight",
        "calls_in_flight",
    )?;
    let deadline = Deadline::from_now(&context);
    let running = |context, work| RunningCall {
        context,
        work,
        deadline,
    };
    let outcome = match catch_panic(&context, || start(&context)).flatten() {
        Err(error) => Err(error),
        Ok(Work::Plain(function)) if context.called_entry().fast_runs.is_fast() => {
            let (job, work) = into_job(function, context.clone());
            let supervisor = running(context.clone(), work).supervise(permit);
            server.scheduler.add(job, Box::pin(supervisor));
            return Ok(Received::Deferred);
        }
        Ok(work) => {
            let mut work = work.into_future(&context);
            // If it is pending, its tokio task polls it again with a real waker.
            let mut task = TaskContext::from_waker(Waker::noop());
            match poll(&context, &mut work, &mut task) {
                Poll::Ready(outcome) => outcome,
                Poll::Pending => {
                    tokio::spawn(running(context, work).supervise(permit));
                    return Ok(Received::Deferred);
                }
            }
        }
    };
    context.call.claim_reply();
    let write = |out: &mut Vec<u8>| write_result(&context, outcome, out);
    Ok(Received::Replied(respond(&context.call.id, out, write)))
}

fn poll(
    context: &Context,
    work: &mut CallFuture<Output>,
    task: &mut TaskContext,
) -> Poll<Result<Output, ToolError>> {
    catch_panic(context, || work.as_mut().poll(task))
        .unwrap_or_else(|panic| Poll::Ready(Err(panic)))
}

/// When a call's time is up, and how much it had. `None` if it has no timeout.
#[derive(Clone, Copy)]
pub(crate) struct Deadline(Option<(Instant, Duration)>);

impl Deadline {
    pub fn from_now(context: &Context) -> Self {
        let timeout_ms = context.item().and_then(|item| item.definition.timeout_ms);
        let timeout = timeout_ms.map(Duration::from_millis);
        Self(timeout.map(|it| (Instant::now() + it, it)))
    }

    pub async fn passed(self) -> ToolError {
        let Some((deadline, timeout)) = self.0 else {
            return pending().await;
        };
        sleep_until(deadline).await;
        ToolError::new(format!(
            "The call timed out after {timeout:?}, and may have had effects."
        ))
    }
}

/// A call whose function has yet to return.
pub(crate) struct RunningCall {
    pub context: Context,
    pub work: CallFuture<Output>,
    pub deadline: Deadline,
}

impl RunningCall {
    /// Safe to cancel.
    pub async fn outcome(&mut self) -> Result<Output, ToolError> {
        poll_fn(|task| poll(&self.context, &mut self.work, task)).await
    }

    /// Cancels the call, and gives its function time: dropping it now could stop it between two writes.
    pub async fn cancel(mut self) {
        let call = self.context.call.clone();
        call.cancel();
        if self.context.item().is_some_and(|item| !item.is_read_only()) {
            tokio::select! {
                _ = self.outcome() => {}
                () = sleep(call.server.limits.cancel_grace) => {}
                _ = call.server.aborted.wait() => {}
            }
        }
    }

    /// Registers the call at once, so that a cancellation in the next message finds it.
    fn supervise(mut self, permit: Permit) -> impl Future<Output = ()> {
        let held = (permit, Cancellable::by_id(&self.context.call));
        async move {
            let (context, deadline) = (self.context.clone(), self.deadline);
            let call = &context.call;
            let finish = |outcome| {
                let mut body = Vec::with_capacity(512);
                let outcome = respond(&call.id, &mut body, |out| {
                    write_result(&context, outcome, out)
                });
                call.finish(Some(Reply { outcome, body }));
            };
            tokio::select! {
                biased;
                outcome = self.outcome() => return finish(outcome),
                () = call.abandoned() => {}
                error = deadline.passed() => finish(Err(error)),
                Some(take_over) = async { Some(call.task.clone()?.stored(context.clone()).await) } => {
                    drop(held);
                    return take_over(self).await;
                }
                _ = call.server.aborted.wait() => {
                    let message = "The server stopped before the call finished; its outcome is unknown.";
                    call.finish(Some(RpcError::new(codes::INTERNAL_ERROR, message).reply(Some(&call.id))));
                }
            }
            self.cancel().await;
        }
    }
}
