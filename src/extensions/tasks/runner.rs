//! Runs a task's function to its end, and keeps its record up to date.

use std::sync::Arc;
use std::time::Duration;

use mcp_lathe_schema::tasks::CreateTaskResult;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::handle::TaskHandle;
use super::record::{Record, TaskEnd};
use super::store::{Writer, retry_until_stored};
use super::watchers::Watch;
use crate::backend::StoreError;
use crate::call::FLUSH_TIMEOUT;
use crate::call::admission::Permit;
use crate::call::results::write_result;
use crate::call::supervise::RunningCall;
use crate::call::task::Takeover;
use crate::util::sync::lock;
use crate::wire::object::create_task_result;
use crate::{Context, Limits, Output, ToolError};

/// Progress is stored at most this often.
const PROGRESS_PAUSE: Duration = Duration::from_millis(250);

pub(super) const OUTCOME_UNKNOWN: &str =
    "The server that ran this task stopped before it finished; its outcome is unknown.";

pub(super) struct Runner {
    pub handle: Arc<TaskHandle>,
    pub context: Context,
    /// As it was last read or written, always with the id of this run.
    pub record: Record,
    /// The stored call, if another replica may take the task over.
    pub request: Option<String>,
    pub watch: Watch,
    pub _permit: Permit,
}

/// How this replica's part in a task ends.
enum Exit {
    End(TaskEnd),
    HandOver,
    /// It was cancelled, or other replicas gave this one up for dead.
    Superseded,
}

impl Runner {
    pub fn into_takeover(self) -> Takeover {
        Box::new(|call| Box::pin(self.run(call)))
    }

    /// Answers the call with its task, lets the function go on, and stores how it ends.
    pub async fn run(mut self, mut call: RunningCall) {
        let (context, deadline) = (call.context.clone(), call.deadline);
        let (server, time_left) = (&context.call.server, self.record.time_left());
        self.handle.read_from(&self.record);
        let mut created = json!(self.record.task());
        created[create_task_result::RESULT_TYPE.name] = CreateTaskResult::RESULT_TYPE.into();
        context
            .call
            .answer(created, &create_task_result::DEFINITION);
        let _ = self.handle.settled.set(Ok(self.record.id.clone()));

        let may_hand_over = self.request.is_some();
        let exit = tokio::select! {
            biased;
            () = context.cancelled() => Exit::End(TaskEnd::Cancelled),
            outcome = call.outcome() => return self.store_exit(Exit::End(ending(&context, outcome))).await,
            exit = self.sync_record() => exit,
            error = deadline.passed() => Exit::End(ending(&context, Err(error))),
            () = sleep(time_left) => Exit::End(expired(&server.limits)),
            _ = server.aborted.wait() => match may_hand_over {
                true => Exit::HandOver,
                false => Exit::End(TaskEnd::failure(OUTCOME_UNKNOWN)),
            },
        };
        if let Exit::HandOver = exit {
            // The next run should not overlap with this one.
            call.cancel().await;
            self.store_exit(exit).await;
        } else {
            tokio::join!(call.cancel(), self.store_exit(exit));
        }
    }

    async fn sync_record(&mut self) -> Exit {
        let (handle, server) = (self.handle.clone(), self.context.call.server.clone());
        let mut quiet_until = Instant::now();
        loop {
            let is_stopping = server.stopping.initialized();
            if is_stopping && let Some(exit) = self.early_exit() {
                return exit;
            }
            let progressed = async {
                sleep_until(quiet_until).await;
                handle.progressed.notified().await;
            };
            let is_stale = tokio::select! {
                _ = self.watch.changed() => true,
                () = handle.urgent.notified() => false,
                () = progressed => false,
                _ = server.stopping.wait(), if !is_stopping => continue,
            };
            let stored = self.store(is_stale, |record| self.write_notes(record));
            match stored.await {
                Some(record) if self.holds(&record) => self.record = record,
                _ => return Exit::Superseded,
            }
            handle.read_from(&self.record);
            quiet_until = Instant::now() + PROGRESS_PAUSE;
        }
    }

    /// How a task exits at once when the server stops, if waiting for it would be useless.
    fn early_exit(&self) -> Option<Exit> {
        let is_waiting = self.record.open_questions().next().is_some();
        if self.context.call.server.backend.is_shared() {
            return (is_waiting && self.request.is_some()).then_some(Exit::HandOver);
        }
        // No answer can come any more, and no result be fetched.
        let entry = self.context.entry();
        let is_read_only = entry.is_some_and(|entry| entry.item.is_read_only());
        (is_waiting || is_read_only).then(|| Exit::End(TaskEnd::failure(OUTCOME_UNKNOWN)))
    }

    fn holds(&self, record: &Record) -> bool {
        record.run == self.record.run && record.ending.is_none()
    }

    fn write_notes(&self, record: &mut Record) -> bool {
        let is_visible_change = self.handle.write_into(record);
        if is_visible_change {
            record.touch();
        }
        self.write_memory(record) || is_visible_change
    }

    fn write_memory(&self, record: &mut Record) -> bool {
        let rounds = lock(&self.context.call.rounds);
        match (&mut record.memory, &*rounds) {
            (Some(kept), Some(rounds)) if *kept != rounds.state => {
                kept.clone_from(&rounds.state);
                true
            }
            _ => false,
        }
    }

    /// Changes the record while this run holds it, and waits out an outage. Returns it as it now stands.
    async fn store(&self, is_stale: bool, change: impl Fn(&mut Record) -> bool) -> Option<Record> {
        let change = |record: &mut Record| self.holds(record) && change(record);
        let tasks = &self.handle.tasks;
        let attempt = |guess| async move {
            let stored = tasks.change_task(&self.record.id, guess, Writer::Runner, change);
            match stored.await? {
                None => self.restore(change).await,
                stored => Ok(stored),
            }
        };
        let mut guess = (!is_stale).then(|| self.record.clone());
        retry_until_stored(|| attempt(guess.take())).await.ok()?
    }

    /// Puts the record back, after a Redis that keeps nothing on disk has restarted.
    async fn restore(
        &self,
        change: impl Fn(&mut Record) -> bool,
    ) -> Result<Option<Record>, StoreError> {
        let mut record = self.record.clone();
        record.stamp = None;
        change(&mut record);
        let request = self.request.as_deref().filter(|_| record.ending.is_none());
        let tasks = &self.handle.tasks;
        let written = tasks.write_task(&mut record, Writer::Runner, request);
        Ok(written.await?.then_some(record))
    }

    async fn store_exit(&self, exit: Exit) {
        let server = &self.context.call.server;
        let change = |record: &mut Record| match &exit {
            Exit::End(ending) => record.end(ending, &server.limits),
            Exit::HandOver => {
                self.write_memory(record);
                record.run.take().is_some()
            }
            Exit::Superseded => false,
        };
        let too_late = async {
            let _ = timeout(self.record.time_left(), server.aborted.wait()).await;
            sleep(FLUSH_TIMEOUT).await;
        };
        tokio::select! {
            biased;
            _ = self.store(false, change) => {}
            () = too_late => tracing::error!(tool = self.context.name(), "the outcome of a task could not be stored"),
        }
    }
}

pub(super) fn expired(limits: &Limits) -> TaskEnd {
    let lifetime = humantime::format_duration(limits.task_lifetime);
    TaskEnd::failure(format!(
        "The task expired after {lifetime} (Limits::task_lifetime), and may have had effects."
    ))
}

fn ending(context: &Context, outcome: Result<Output, ToolError>) -> TaskEnd {
    let (mut result, limit) = (Vec::new(), context.call.server.limits.message_bytes);
    match write_result(context, outcome, &mut result) {
        Err(error) => TaskEnd::Failed(error.to_json()),
        Ok(_) if result.len() > limit => TaskEnd::failure(format!(
            "The task finished, but its result is over the limit of {limit} bytes (Limits::message_bytes)."
        )),
        Ok(_) => serde_json::from_slice::<Box<RawValue>>(&result)
            .map_or_else(TaskEnd::failure, TaskEnd::Completed),
    }
}
