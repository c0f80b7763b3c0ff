//! The quick plain functions of calls that arrived together, run one after another on one thread.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Waker};

use tokio::runtime::Handle;

use super::{Job, watchdog};
use crate::sync::lock;

/// The rest of a call: it waits for the function, watches for cancellation and replies.
pub(crate) type Supervisor = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(crate) struct Turn {
    runtime: Handle,
    /// `None` once it has ended or was broken up.
    left: Mutex<Option<Left>>,
}

struct Left {
    functions: VecDeque<Job>,
    supervisors: Vec<Supervisor>,
    /// Gives another thread the work from which the turn keeps this one.
    relief: Option<Job>,
}

thread_local! {
    /// The turn that calls received on this thread join.
    static OPEN: RefCell<Weak<Turn>> = const { RefCell::new(Weak::new()) };
    /// `Some` inside [`Turn::gather`].
    static GATHERED: Cell<Option<Vec<Arc<Turn>>>> = const { Cell::new(None) };
}

/// Has `function` run soon, off the executor, and `supervisor` driven to its end.
pub(crate) fn enqueue(function: Job, supervisor: Supervisor) {
    let runtime = Handle::current();
    let open = OPEN.with_borrow(Weak::upgrade);
    if let Some(turn) = open.filter(|turn| turn.runtime.id() == runtime.id())
        && let Some(left) = &mut *lock(&turn.left)
    {
        left.functions.push_back(function);
        left.supervisors.push(supervisor);
        return;
    }
    let left = Left {
        functions: [function].into(),
        supervisors: vec![supervisor],
        relief: None,
    };
    let turn = Arc::new(Turn {
        runtime,
        left: Mutex::new(Some(left)),
    });
    if !watchdog::watch(&turn) {
        return turn.break_up();
    }
    OPEN.set(Arc::downgrade(&turn));
    match GATHERED.take() {
        Some(mut turns) => {
            turns.push(turn);
            GATHERED.set(Some(turns));
        }
        None => drop(tokio::spawn(turn.run_on_pool())),
    }
}

impl Turn {
    /// Runs `receive` on a thread that may block, and returns the turn of the calls that it took in.
    pub fn gather<T>(receive: impl FnOnce() -> T) -> (T, Option<Arc<Self>>) {
        GATHERED.set(Some(Vec::new()));
        let received = receive();
        let mut turns = GATHERED.take().unwrap_or_default();
        let last = turns.pop();
        turns.iter().for_each(|earlier| earlier.break_up());
        (received, last)
    }

    /// Runs the turn on this thread. False if that took so long that `relief` was called.
    pub fn run_here(&self, relief: Job) -> bool {
        match &mut *lock(&self.left) {
            Some(left) => left.relief = Some(relief),
            None => return true,
        }
        let _entered = self.runtime.enter();
        self.run_functions();
        self.end()
    }

    async fn run_on_pool(self: Arc<Self>) {
        // The other requests that are ready join first.
        tokio::task::yield_now().await;
        let turn = self.clone();
        let _ = tokio::task::spawn_blocking(move || turn.run_functions()).await;
        self.end();
    }

    fn run_functions(&self) {
        let next = || lock(&self.left).as_mut()?.functions.pop_front();
        while let Some(function) = next() {
            function();
        }
    }

    /// Replies to the calls. False if the turn was broken up before.
    fn end(&self) -> bool {
        let Some(mut left) = lock(&self.left).take() else {
            return false;
        };
        left.relief = None;
        // Those that joined too late are left over. Their tasks poll again with a real waker.
        let mut task = Context::from_waker(Waker::noop());
        left.supervisors.retain_mut(|supervisor| {
            let poll = AssertUnwindSafe(|| supervisor.as_mut().poll(&mut task));
            catch_unwind(poll).is_ok_and(|polled| polled.is_pending())
        });
        self.spread(left);
        true
    }

    /// Gives each waiting function a thread and each call a task, as if none had been quick.
    pub fn break_up(&self) {
        let left = lock(&self.left).take();
        left.into_iter().for_each(|left| self.spread(left));
    }

    fn spread(&self, left: Left) {
        left.relief.into_iter().for_each(|relief| relief());
        for function in left.functions {
            self.runtime.spawn_blocking(function);
        }
        for supervisor in left.supervisors {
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
    fn enqueue_blocked_pair() -> mpsc::Receiver<usize> {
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
        enqueue(Box::new(blocked), supervisor());
        enqueue(Box::new(note()), supervisor());
        reported
    }

    #[test]
    fn a_function_that_blocks_holds_up_no_other_call() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let reported = runtime.block_on(async { enqueue_blocked_pair() });
        assert_eq!(reported.recv_timeout(HUNG), Ok(3));
    }

    #[test]
    fn a_thread_is_relieved_exactly_when_its_turn_says_so() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let _entered = runtime.enter();
        for _ in 0..50 {
            let (reported, turn) = Turn::gather(enqueue_blocked_pair);
            let (relieve, relieved) = mpsc::channel();
            let relief = Box::new(move || relieve.send(()).unwrap_or_default());
            let goes_on = turn.unwrap().run_here(relief);
            assert_eq!(reported.recv_timeout(HUNG), Ok(3));
            assert_eq!(relieved.recv_timeout(HUNG).is_ok(), !goes_on);
        }
    }
}
