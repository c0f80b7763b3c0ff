//! The one thread of a process that breaks up turns which drag on. It sleeps while there are none.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use super::Turn;
use crate::sync::lock;

/// A turn gets between one and two times this long.
const PATIENCE: Duration = Duration::from_millis(1);

static BEGUN: Mutex<Vec<Weak<Turn>>> = Mutex::new(Vec::new());

static WATCHDOG: LazyLock<Option<Thread>> = LazyLock::new(|| {
    let spawned = thread::Builder::new()
        .name("mcp-watch".into())
        .spawn(patrol);
    spawned.ok().map(|handle| handle.thread().clone())
});

/// False if the system had no thread to spare for watching.
pub(super) fn watch(turn: &Arc<Turn>) -> bool {
    let Some(watchdog) = &*WATCHDOG else {
        return false;
    };
    lock(&BEGUN).push(Arc::downgrade(turn));
    watchdog.unpark();
    true
}

fn patrol() {
    loop {
        thread::park();
        let begun = std::mem::take(&mut *lock(&BEGUN));
        thread::sleep(PATIENCE);
        for turn in begun.iter().filter_map(Weak::upgrade) {
            // Tokio panics when the system refuses it a thread, and later turns need watching too.
            let _ = catch_unwind(AssertUnwindSafe(|| turn.break_up()));
        }
    }
}
