//! The one thread of a process that splits up slow batches. It sleeps while there are none.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use super::InlineBatch;
use crate::util::sync::lock;

/// A batch gets between one and two times this long.
const TIME_LIMIT: Duration = Duration::from_millis(1);

static STARTED: Mutex<Vec<Weak<InlineBatch>>> = Mutex::new(Vec::new());

static WATCHDOG: LazyLock<Option<Thread>> = LazyLock::new(|| {
    let spawned = thread::Builder::new().name("mcp-watch".into()).spawn(run);
    spawned.ok().map(|handle| handle.thread().clone())
});

/// False if the system had no thread to spare for watching.
pub(super) fn watch(batch: &Arc<InlineBatch>) -> bool {
    let Some(watchdog) = &*WATCHDOG else {
        return false;
    };
    lock(&STARTED).push(Arc::downgrade(batch));
    watchdog.unpark();
    true
}

fn run() {
    loop {
        thread::park();
        let started = std::mem::take(&mut *lock(&STARTED));
        thread::sleep(TIME_LIMIT);
        for batch in started.iter().filter_map(Weak::upgrade) {
            // Tokio panics when the system refuses it a thread, and later batches need watching too.
            let _ = catch_unwind(AssertUnwindSafe(|| batch.split_up()));
        }
    }
}
