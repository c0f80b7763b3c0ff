//! The fast plain functions of calls that arrived together, run one after another on one thread.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};

use tokio::runtime::Handle;

use super::{Job, watchdog};
use crate::util::BoxFuture;
use crate::util::sync::lock;

/// The rest of a call: it waits for the function, watches for cancellation and replies.
type Supervisor = BoxFuture<'static, ()>;

/// Collects a server's fast plain functions into batches.
#[derive(Default)]
pub(crate) struct Scheduler {
    /// The batch that new calls join.
    open: Mutex<Option<Arc<InlineBatch>>>,
    /// Set by a transport that [takes](Self::take) each batch and runs it itself.
    pub is_manual: AtomicBool,
}

impl Scheduler {
    /// Has `function` run soon, off the executor, and `supervisor` driven to its end.
    pub fn add(&self, function: Job, supervisor: Supervisor) {
        let (runtime, mut open) = (Handle::current(), lock(&self.open));
        if let Some(batch) = open
            .as_ref()
            .filter(|batch| batch.runtime.id() == runtime.id())
            && let Some(pending) = &mut *lock(&batch.pending)
            && !pending.has_started
        {
            pending.functions.push_back(function);
            pending.supervisors.push(supervisor);
            return;
        }
        let pending = Pending {
            functions: [function].into(),
            supervisors: vec![supervisor],
            ..Pending::default()
        };
        let batch = open.insert(Arc::new(InlineBatch {
            runtime,
            pending: Mutex::new(Some(pending)),
        }));
        if !watchdog::watch(batch) {
            batch.split_up();
        } else if !self.is_manual.load(Ordering::Relaxed) {
            tokio::spawn(batch.clone().run_on_pool());
        }
    }

    pub fn take(&self) -> Option<Arc<InlineBatch>> {
        lock(&self.open).take()
    }
}

pub(crate) struct InlineBatch {
    runtime: Handle,
    /// `None` once it has ended or was split up.
    pending: Mutex<Option<Pending>>,
}

#[derive(Default)]
struct Pending {
    functions: VecDeque<Job>,
    supervisors: Vec<Supervisor>,
    has_started: bool,
    /// Called if the batch is split up while it runs.
    on_split: Option<Job>,
}

impl InlineBatch {
    /// Runs the batch on this thread. Returns false if that took so long that `on_split` was called.
    pub fn run_here(&self, on_split: Job) -> bool {
        match &mut *lock(&self.pending) {
            Some(pending) => pending.on_split = Some(on_split),
            None => return true,
        }
        let _entered = self.runtime.enter();
        self.run_functions();
        self.end()
    }

    async fn run_on_pool(self: Arc<Self>) {
        // The other requests that are ready join first.
        tokio::task::yield_now().await;
        let batch = self.clone();
        let _ = tokio::task::spawn_blocking(move || batch.run_functions()).await;
        self.end();
    }

    fn run_functions(&self) {
        let next = || {
            let mut pending = lock(&self.pending);
            pending.as_mut()?.has_started = true;
            pending.as_mut()?.functions.pop_front()
        };
        while let Some(function) = next() {
            function();
        }
    }

    /// Replies to the calls. Returns false if the batch was split up before.
    fn end(&self) -> bool {
        let Some(mut pending) = lock(&self.pending).take() else {
            return false;
        };
        pending.on_split = None;
        // A supervisor that is still pending gets a tokio task, which polls it with a real waker.
        let mut task = Context::from_waker(Waker::noop());
        pending.supervisors.retain_mut(|supervisor| {
            let poll = AssertUnwindSafe(|| supervisor.as_mut().poll(&mut task));
            catch_unwind(poll).is_ok_and(|polled| polled.is_pending())
        });
        self.spawn_each(pending);
        true
    }

    /// Gives each waiting function a thread and each call a tokio task, as if none had been fast.
    pub fn split_up(&self) {
        let pending = lock(&self.pending).take();
        if let Some(pending) = pending {
            self.spawn_each(pending);
        }
    }

    fn spawn_each(&self, pending: Pending) {
        pending.on_split.into_iter().for_each(|on_split| on_split());
        for function in pending.functions {
            self.runtime.spawn_blocking(function);
        }
        for supervisor in pending.supervisors {
            self.runtime.spawn(supervisor);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    const HUNG: Duration = Duration::from_secs(60);

    /// The first function returns only after the second function and both supervisors have run.
    fn enqueue_blocked_pair(scheduler: &Scheduler) -> mpsc::Receiver<usize> {
        let (others, ran) = mpsc::channel();
        let (report, reported) = mpsc::channel();
        let note = || {
            let others = others.clone();
            move || others.send(()).unwrap_or_default()
        };
        let supervisor = || {
            let note = note();
            Box::pin(async move { note() })
        };
        let blocked = move || {
            let heard = (0..3).map_while(|_| ran.recv_timeout(HUNG).ok()).count();
            report.send(heard).unwrap_or_default();
        };
        scheduler.add(Box::new(blocked), supervisor());
        scheduler.add(Box::new(note()), supervisor());
        reported
    }

    #[test]
    fn a_function_that_blocks_holds_up_no_other_call() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let reported = runtime.block_on(async { enqueue_blocked_pair(&Scheduler::default()) });
        assert_eq!(reported.recv_timeout(HUNG), Ok(3));
    }

    #[test]
    fn on_split_is_called_exactly_when_run_here_says_so() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _entered = runtime.enter();
        for _ in 0..50 {
            let scheduler = Scheduler {
                is_manual: true.into(),
                ..Scheduler::default()
            };
            let reported = enqueue_blocked_pair(&scheduler);
            let (relieve, relieved) = mpsc::channel();
            let relief = Box::new(move || relieve.send(()).unwrap_or_default());
            let goes_on = scheduler.take().unwrap().run_here(relief);
            assert_eq!(reported.recv_timeout(HUNG), Ok(3));
            assert_eq!(relieved.recv_timeout(HUNG).is_ok(), !goes_on);
        }
    }
}
