//! Where plain functions run. They may block, so never on the executor.
//!
//! Handing a function to another thread costs far more than a quick one takes. So those that have
//! been quick share a [`Turn`] on one thread, and a turn that drags on is broken up.

mod turn;
mod watchdog;

use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

pub(crate) use self::turn::{Supervisor, Turn, enqueue};

/// A plain function with its arguments, and the way back for its result.
pub(crate) type Job = Box<dyn FnOnce() + Send>;

/// A run that takes longer is worth a thread of its own.
const QUICK: Duration = Duration::from_micros(50);
/// After so many quick runs in a row, the next is expected to be quick too.
const TRUSTED: u8 = 16;

/// How many times in a row an item's plain function has been quick.
#[derive(Default)]
pub(crate) struct Streak(AtomicU8);

impl Streak {
    pub fn is_trusted(&self) -> bool {
        self.0.load(Ordering::Relaxed) >= TRUSTED
    }

    pub fn time<T>(&self, function: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = function();
        self.note(started.elapsed());
        result
    }

    fn note(&self, took: Duration) {
        if took > QUICK {
            self.0.store(0, Ordering::Relaxed);
        } else if !self.is_trusted() {
            let longer = |streak: u8| streak.checked_add(1);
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
    fn trust_takes_a_streak_and_one_slow_run_ends_it() {
        let streak = Streak::default();
        for _ in 0..TRUSTED {
            assert!(!streak.is_trusted());
            streak.note(QUICK);
        }
        assert!(streak.is_trusted());
        streak.note(2 * QUICK);
        streak.note(QUICK);
        assert!(!streak.is_trusted());
    }
}
