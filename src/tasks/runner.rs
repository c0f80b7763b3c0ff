//! Runs a task's function to its end, and keeps the record in step with it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::TaskLink;
use super::record::{Ending, Record};
use super::start::announce;
use super::store::{Writer, persistently};
use super::watchers::Watch;
use crate::backend::StoreError;
use crate::engine::admission::Permit;
use crate::engine::supervise::{Render, wind_down};
use crate::engine::{Engine, LAST_WORDS};
use crate::sync::lock;
use crate::{Context, ToolError};

/// Progress is stored at most this often.
const PROGRESS_PAUSE: Duration = Duration::from_millis(250);

pub(super) const OUTCOME_UNKNOWN: &str =
    "The server that ran this task stopped before it finished; its outcome is unknown.";

pub(crate) struct Runner {
    context: Context,
    /// As it was last read or written.
    record: Record,
    run: Option<u64>,
    /// The stored call, if another replica may take the task over.
    request: Option<String>,
    watch: Watch,
    _permit: Permit,
}

/// How this replica's part in a task ends.
enum Exit {
    End(Ending),
    HandOver,
    /// It was cancelled, or other replicas gave this one up for dead.
    Overruled,
}

impl Runner {
    pub(super) fn new(
        context: Context,
        record: Record,
        request: Option<String>,
        watch: Watch,
        permit: Permit,
    ) -> Self {
        Self {
            context,
            run: record.run,
            record,
            request,
            watch,
            _permit: permit,
        }
    }

    fn engine(&self) -> &Engine {
        &self.context.call.engine
    }

    fn link(&self) -> &Arc<TaskLink> {
        self.context
            .call
            .task
            .as_ref()
            .expect("a task has its link")
    }

    /// `timed_out` resolves when the tool's own time limit is over.
    pub async fn run<T>(
        mut self: Box<Self>,
        work: impl Future<Output = Result<T, ToolError>>,
        timed_out: impl Future<Output = ToolError>,
        render: Render<T>,
    ) {
        let context = self.context.clone();
        let engine = &context.call.engine;
        self.link().read_from(&self.record);
        announce(&context, &self.record);
        let (mut work, time_left) = (pin!(work), self.record.time_left());
        let may_hand_over = self.request.is_some();
        let exit = tokio::select! {
            biased;
            () = context.cancelled() => Exit::End(Ending::Cancelled),
            outcome = &mut work => return self.conclude(Exit::End(ending(&context, outcome, render))).await,
            exit = self.keep_in_step() => exit,
            error = timed_out => Exit::End(ending(&context, Err(error), render)),
            () = sleep(time_left) => Exit::End(expired(engine)),
            _ = engine.aborted.wait() => match may_hand_over {
                true => Exit::HandOver,
                false => Exit::End(Ending::failure(OUTCOME_UNKNOWN)),
            },
        };
        if let Exit::HandOver = exit {
            // The next run should not overlap with this one.
            wind_down(&context, work).await;
            self.conclude(exit).await;
        } else {
            tokio::join!(wind_down(&context, work), self.conclude(exit));
        }
    }

    async fn keep_in_step(&mut self) -> Exit {
        let (link, engine) = (self.link().clone(), self.context.call.engine.clone());
        let mut quiet_until = Instant::now();
        loop {
            let is_stopping = engine.stopping.initialized();
            if let Some(exit) = is_stopping.then(|| self.early_exit()).flatten() {
                return exit;
            }
            let progressed = async {
                sleep_until(quiet_until).await;
                link.progressed.notified().await;
            };
            let is_stale = tokio::select! {
                _ = self.watch.changed() => true,
                () = link.urgent.notified() => false,
                () = progressed => false,
                _ = engine.stopping.wait(), if !is_stopping => continue,
            };
            match self
                .store(is_stale, |record| self.write_notes(record))
                .await
            {
                Some(record) if self.holds(&record) => self.record = record,
                _ => return Exit::Overruled,
            }
            link.read_from(&self.record);
            quiet_until = Instant::now() + PROGRESS_PAUSE;
        }
    }

    /// A server that stops gives its tasks time, unless that would serve nothing.
    fn early_exit(&self) -> Option<Exit> {
        let is_waiting = self.record.open_questions().next().is_some();
        if self.engine().backend.is_shared() {
            return (is_waiting && self.request.is_some()).then_some(Exit::HandOver);
        }
        // No answer can come any more, and no result be fetched.
        let is_read_only = self
            .context
            .entry()
            .is_some_and(|entry| entry.description.is_read_only);
        (is_waiting || is_read_only).then(|| Exit::End(Ending::failure(OUTCOME_UNKNOWN)))
    }

    fn holds(&self, record: &Record) -> bool {
        record.run == self.run && record.ending.is_none()
    }

    fn write_notes(&self, record: &mut Record) -> bool {
        let is_news = self.link().write_into(record);
        if is_news {
            record.touch();
        }
        self.write_memory(record) || is_news
    }

    fn write_memory(&self, record: &mut Record) -> bool {
        let rounds = lock(&self.context.call.rounds);
        match (&mut record.memory, &*rounds) {
            (Some(kept), Some(rounds)) if *kept != rounds.memory => {
                kept.clone_from(&rounds.memory);
                true
            }
            _ => false,
        }
    }

    /// Changes the record while this run holds it, and waits out an outage. Returns it as it now stands.
    async fn store(&self, is_stale: bool, change: impl Fn(&mut Record) -> bool) -> Option<Record> {
        let engine = self.engine();
        let change = |record: &mut Record| self.holds(record) && change(record);
        let attempt = |guess| async move {
            let stored = engine.change_task(&self.record.id, guess, Writer::Runner, change);
            match stored.await? {
                None => self.restore(change).await,
                stored => Ok(stored),
            }
        };
        let mut guess = (!is_stale).then(|| self.record.clone());
        persistently(|| attempt(guess.take())).await.ok()?
    }

    /// Puts the record back, after a Redis that keeps nothing on disk has restarted.
    async fn restore(
        &self,
        change: impl Fn(&mut Record) -> bool,
    ) -> Result<Option<Record>, StoreError> {
        let mut record = Record {
            stamp: None,
            ..self.record.clone()
        };
        change(&mut record);
        let request = self.request.as_deref().filter(|_| record.ending.is_none());
        let is_back = self
            .engine()
            .write_task(&mut record, Writer::Runner, request)
            .await?;
        Ok(is_back.then_some(record))
    }

    async fn conclude(&self, exit: Exit) {
        let engine = self.engine();
        let change = |record: &mut Record| match &exit {
            Exit::End(ending) => record.end(ending, &engine.limits),
            Exit::HandOver => {
                self.write_memory(record);
                record.run.take().is_some()
            }
            Exit::Overruled => false,
        };
        let too_late = async {
            let _ = timeout(self.record.time_left(), engine.aborted.wait()).await;
            sleep(LAST_WORDS).await;
        };
        tokio::select! {
            biased;
            _ = self.store(false, change) => {}
            () = too_late => tracing::error!(tool = self.context.name(), "the outcome of a task could not be stored"),
        }
    }
}

pub(super) fn expired(engine: &Engine) -> Ending {
    let lifetime = humantime::format_duration(engine.limits.task_lifetime);
    Ending::failure(format!(
        "The task expired after {lifetime} (Limits::task_lifetime), and may have had effects."
    ))
}

fn ending<T>(context: &Context, outcome: Result<T, ToolError>, render: Render<T>) -> Ending {
    let (mut result, limit) = (Vec::new(), context.call.engine.limits.message_bytes);
    match render(context, outcome, &mut result) {
        Err(fault) => Ending::Failed(fault.to_json()),
        Ok(()) if result.len() > limit => Ending::failure(format!(
            "The task finished, but its result is over the limit of {limit} bytes (Limits::message_bytes)."
        )),
        Ok(()) => serde_json::from_slice::<Box<RawValue>>(&result)
            .map_or_else(Ending::failure, Ending::Completed),
    }
}
