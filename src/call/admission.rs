//! Counts what runs, and how fast requests come.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::Limits;
use crate::wire::{RpcError, codes, status};

/// A bounded count of things in progress.
#[derive(Default)]
pub(crate) struct InFlight {
    count: AtomicUsize,
    is_closed: AtomicBool,
    emptied: Notify,
}

pub(crate) struct Permit(Arc<InFlight>);

impl InFlight {
    /// `what` and `setting` name the limit in a refusal.
    pub fn admit(
        self: &Arc<Self>,
        limit: usize,
        what: &str,
        setting: &str,
    ) -> Result<Permit, RpcError> {
        let before = self.count.fetch_add(1, Ordering::SeqCst);
        let permit = Permit(self.clone());
        if self.is_closed() {
            let error = RpcError::new(codes::BUSY, "Busy: the server is stopping; try again");
            return Err(error.with_status(status::UNAVAILABLE));
        }
        if before >= limit {
            return Err(RpcError::busy(limit, what, setting));
        }
        Ok(permit)
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::SeqCst)
    }

    /// Waits until nothing is in flight. It admits nothing more, since shutdown would cut that short.
    pub async fn drain(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
        loop {
            let emptied = self.emptied.notified();
            if self.count.load(Ordering::SeqCst) == 0 {
                return;
            }
            emptied.await;
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        // Waking takes a lock, which every call would pay for although only shutdown waits.
        if self.0.count.fetch_sub(1, Ordering::SeqCst) == 1 && self.0.is_closed() {
            self.0.emptied.notify_waiters();
        }
    }
}

/// The bytes of the large messages that are being received or worked on.
pub(crate) struct ByteBudget {
    used: AtomicUsize,
    limit: usize,
}

/// One message's share of the budget, which is given back when this is dropped.
#[derive(Default)]
pub(crate) struct ByteShare(Option<(Arc<ByteBudget>, usize)>);

impl ByteBudget {
    /// Smaller messages are bounded by their number, and large ones cannot crowd them out.
    const SMALL: usize = 16 << 10;

    pub fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            used: AtomicUsize::new(0),
            limit: limits.bytes_in_flight.max(limits.message_bytes),
        })
    }

    /// Raises a message's share to `size`.
    pub fn admit(self: &Arc<Self>, share: &mut ByteShare, size: usize) -> Result<(), RpcError> {
        if size <= Self::SMALL {
            return Ok(());
        }
        let (_, held) = share.0.get_or_insert_with(|| (self.clone(), 0));
        let book = |used: usize| {
            used.checked_add(size - *held)
                .filter(|used| *used <= self.limit)
        };
        self.used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, book)
            .map_err(|_| RpcError::busy(self.limit, "bytes in flight", "bytes_in_flight"))?;
        *held = size;
        Ok(())
    }
}

impl Drop for ByteShare {
    fn drop(&mut self) {
        if let Some((budget, held)) = &self.0 {
            budget.used.fetch_sub(*held, Ordering::Relaxed);
        }
    }
}

/// Admits a steady rate, and bursts of one second's worth.
pub(crate) struct Rate {
    per_second: u32,
    started: Instant,
    /// Each request books its share of a second; this is where the bookings end, in nanoseconds.
    booked_until: AtomicU64,
}

impl Rate {
    pub fn new(per_second: u32) -> Self {
        Self {
            per_second,
            started: Instant::now(),
            booked_until: AtomicU64::new(0),
        }
    }

    pub fn admit(&self) -> Result<(), RpcError> {
        match self.admits_at(self.started.elapsed()) {
            true => Ok(()),
            false => Err(RpcError::busy(
                self.per_second,
                "requests a second",
                "requests_per_second",
            )),
        }
    }

    fn admits_at(&self, uptime: Duration) -> bool {
        const SECOND: u64 = 1_000_000_000;
        let now = uptime.as_nanos() as u64;
        let share = SECOND / u64::from(self.per_second.max(1));
        let book = |until: u64| Some(until.max(now) + share).filter(|until| *until <= now + SECOND);
        self.booked_until
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, book)
            .is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_one_second_of_requests_and_refills_evenly() {
        let rate = Rate::new(10);
        let admitted = |ms| {
            (0..50)
                .filter(|_| rate.admits_at(Duration::from_millis(ms)))
                .count()
        };
        assert_eq!(
            [admitted(0), admitted(0), admitted(300), admitted(60_000)],
            [10, 0, 3, 10]
        );
    }
}
