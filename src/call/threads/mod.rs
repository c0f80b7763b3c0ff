//! Where plain functions run. They may block, so never on the executor.
//!
//! Handing a function to another thread costs far more than a fast one takes. So the calls of
//! functions that have been fast share an [`InlineBatch`], which a watchdog splits up if it is slow.

mod batch;
mod watchdog;

use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

pub(crate) use self::batch::{InlineBatch, Scheduler};

/// A plain function with its arguments, and the channel for its result.
pub(crate) type Job = Box<dyn FnOnce() + Send>;

/// A run that takes longer is worth a thread of its own.
const FAST_RUN: Duration = Duration::from_micros(50);
/// After so many fast runs in a row, the next is expected to be fast too.
const RUNS_IN_A_ROW: u8 = 16;

/// How many times in a row an item's plain function has been fast.
#[derive(Default)]
pub(crate) struct FastRunCount(AtomicU8);

impl FastRunCount {
    pub fn is_fast(&self) -> bool {
        self.0.load(Ordering::Relaxed) >= RUNS_IN_A_ROW
    }

    pub fn time<T>(&self, function: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = function();
        self.note(started.elapsed());
        result
    }

    fn note(&self, took: Duration) {
        if took > FAST_RUN {
            self.0.store(0, Ordering::Relaxed);
        } else if !self.is_fast() {
            let longer = |count: u8| count.checked_add(1);
            let _ = self
                .0
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, longer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_fast_after_many_fast_runs_and_until_a_slow_one() {
        let count = FastRunCount::default();
        for _ in 0..RUNS_IN_A_ROW {
            assert!(!count.is_fast());
            count.note(FAST_RUN);
        }
        assert!(count.is_fast());
        count.note(2 * FAST_RUN);
        count.note(FAST_RUN);
        assert!(!count.is_fast());
    }
}
