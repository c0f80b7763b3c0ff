//! Small helpers that know nothing of the protocol.

pub(crate) mod buffers;
#[cfg(any(feature = "client", feature = "http"))]
pub(crate) mod host;
pub(crate) mod lines;
pub(crate) mod random;
pub(crate) mod sync;
pub(crate) mod text;
#[cfg(any(
    feature = "auth",
    feature = "client",
    feature = "otel",
    feature = "redis"
))]
pub(crate) mod tls;
#[cfg(any(feature = "auth", feature = "client"))]
pub(crate) mod web;

/// A future on the heap that can move between threads.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
