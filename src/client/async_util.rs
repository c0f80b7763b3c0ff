//! Retry delays, background tasks and cleanup on cancellation.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch;

/// How long closing waits for background tasks. It is longer than a child process gets to exit.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(6);

/// The pause before a retry, by the number of failures in a row: it doubles from about 50 ms to about 25 s, with jitter.
pub(super) fn backoff(failures: u32) -> Duration {
    let jitter = RandomState::new().hash_one(failures) % 40;
    Duration::from_millis((30 + jitter) << failures.min(9))
}

/// Tasks that closing the client waits for. Each holds a receiver of the channel while it runs.
#[derive(Default)]
pub(super) struct TaskTracker(watch::Sender<()>);

impl TaskTracker {
    /// Does nothing outside a runtime, where a destructor may call it.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = Handle::try_current() {
            let running = self.0.subscribe();
            runtime.spawn(async move {
                task.await;
                drop(running);
            });
        }
    }

    pub async fn wait(&self) {
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.0.closed()).await;
    }
}

/// Runs a function when it is dropped, such as by a cancelled future, unless it is disarmed first.
pub(super) struct DropGuard<F: FnMut()>(pub Option<F>);

impl<F: FnMut()> DropGuard<F> {
    pub fn new(cleanup: F) -> Self {
        Self(Some(cleanup))
    }

    pub fn disarm(&mut self) {
        self.0 = None;
    }
}

impl<F: FnMut()> Drop for DropGuard<F> {
    fn drop(&mut self) {
        if let Some(cleanup) = &mut self.0 {
            cleanup();
        }
    }
}
