//! What a server refuses.

use std::time::Duration;

/// The limits of a server. Past one, a request gets a quick error that names it.
///
/// ```
/// use mcp_lathe::{Limits, Server};
///
/// let limits = Limits { message_bytes: 1 << 20, ..Limits::default() };
/// let server = Server::new("small", "1.0.0").limits(limits);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The size of one incoming message. Default: 32 MiB.
    pub message_bytes: usize,
    /// The sum of the messages over 16 KiB that are being received or worked on, which is never
    /// less than `message_bytes`. Default: 256 MiB.
    pub bytes_in_flight: usize,
    /// How deep arrays and objects nest in a message. Default: 100. The JSON parser stops at 128.
    pub nesting: usize,
    /// Messages in one 2025-03-26 batch. Default: 100.
    pub batch: usize,
    /// Calls that run at once. Default: 10,000.
    pub calls_in_flight: usize,
    /// Open notification streams. Default: 10,000.
    pub streams: usize,
    /// Tasks that one replica runs at once. Default: 10,000.
    pub tasks: usize,
    /// With this much in memory, new tasks are refused until others expire. Redis has its own limit. Default: 256 MiB.
    pub task_bytes: usize,
    /// Time for a task to end, waiting for input included. Default: 24 hours.
    pub task_lifetime: Duration,
    /// Time for which a task can be read after its end. Default: 1 hour.
    pub task_retention: Duration,
    /// Silence after which other replicas take one for dead. Default: 10 seconds, and 1 at least.
    pub replica_lease: Duration,
    /// Resources that one stream watches, and likewise tasks. Default: 1,000.
    pub watched_resources: usize,
    /// Open HTTP connections; more wait to be accepted. Default: 30,000.
    pub connections: usize,
    /// Requests a second, for the whole server, in bursts of up to that many. Default: 5,000,000.
    pub requests_per_second: u32,
    /// Time for an HTTP client to send its headers, and again its body. Default: 30 seconds.
    pub slow_sender: Duration,
    /// Time for a cancelled call that is not read-only to finish. Default: 5 seconds.
    pub cancel_grace: Duration,
    /// Time for accepted calls to finish when the server stops. Default: 10 seconds.
    pub shutdown: Duration,
    /// Time for a user to answer a question, and so the life of request state. Default: 10 minutes.
    pub input: Duration,
    /// Items on one page of a list. Default: 1,000.
    pub page_size: usize,
}

impl Limits {
    /// `Duration::MAX` is how one says "never", but no deadline can be that far off.
    pub(crate) fn within_the_clock(mut self) -> Self {
        const DECADE: Duration = Duration::from_secs(10 * 365 * 86_400);
        for wait in [
            &mut self.slow_sender,
            &mut self.cancel_grace,
            &mut self.shutdown,
            &mut self.input,
            &mut self.task_lifetime,
            &mut self.task_retention,
            &mut self.replica_lease,
        ] {
            *wait = DECADE.min(*wait);
        }
        self.replica_lease = self.replica_lease.max(Duration::from_secs(1));
        self
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_bytes: 32 << 20,
            bytes_in_flight: 256 << 20,
            nesting: 100,
            batch: 100,
            calls_in_flight: 10_000,
            streams: 10_000,
            tasks: 10_000,
            task_bytes: 256 << 20,
            task_lifetime: Duration::from_secs(86_400),
            task_retention: Duration::from_secs(3_600),
            replica_lease: Duration::from_secs(10),
            watched_resources: 1_000,
            connections: 30_000,
            requests_per_second: 5_000_000,
            slow_sender: Duration::from_secs(30),
            cancel_grace: Duration::from_secs(5),
            shutdown: Duration::from_secs(10),
            input: Duration::from_secs(600),
            page_size: 1_000,
        }
    }
}
