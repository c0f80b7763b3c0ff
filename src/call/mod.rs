//! What an author's function meets: its description, its [`Context`](crate::Context), and the
//! supervision of its run. What this needs from later layers is a trait in `task` or `trace`.

pub(crate) mod admission;
pub(crate) mod catalog;
pub(crate) mod context;
pub(crate) mod error;
pub(crate) mod events;
pub(crate) mod extract;
pub(crate) mod handle;
pub(crate) mod hook;
pub(crate) mod item;
pub(crate) mod outgoing;
pub(crate) mod peer;
pub(crate) mod request;
pub(crate) mod results;
pub(crate) mod serve_error;
pub(crate) mod server_handle;
pub(crate) mod state;
pub(crate) mod supervise;
pub(crate) mod task;
pub(crate) mod threads;
pub(crate) mod trace;

pub(crate) use self::request::Call;
pub(crate) use self::state::{FLUSH_TIMEOUT, ServerState};
