//! The protocol core. Messages go in and messages come out; transports do all the I/O.

pub(crate) mod admission;
pub(crate) mod ahead;
mod batch;
pub(crate) mod call;
pub(crate) mod capabilities;
mod catalog;
mod complete;
pub(crate) mod dispatch;
pub(crate) mod envelope;
pub(crate) mod events;
mod handshake;
mod invoke;
mod listen;
mod lists;
mod negotiate;
pub(crate) mod outlet;
pub(crate) mod params;
pub(crate) mod peer;
pub(crate) mod plain;
pub(crate) mod projection;
pub(crate) mod reply;
pub(crate) mod results;
pub(crate) mod supervise;

use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use tokio::sync::SetOnce;
use tokio::time::{timeout, timeout_at};

use self::admission::{ByteBudget, Gauge, Rate};
pub(crate) use self::catalog::Catalog;
pub use self::complete::Partial;
pub(crate) use self::dispatch::Received;
use self::events::Switchboard;
use self::projection::Shape;
use self::reply::JsonBuffer;
use crate::backend::Backend;
use crate::protocol::meta_keys;
use crate::seal::Sealer;
use crate::server::{Layer, Settings};
use crate::tasks::Tasks;
use crate::{Limits, Revision, types};

/// Time for the last replies to reach the transport once calls have been given up.
pub(crate) const LAST_WORDS: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    pub limits: Limits,
    pub bytes: Arc<ByteBudget>,
    pub sealer: Sealer,
    pub layer: Arc<Layer>,
    pub catalog: RwLock<Catalog>,
    pub switchboard: Switchboard,
    pub backend: Box<dyn Backend>,
    pub tasks: Tasks,
    pub client_logging: bool,
    #[cfg(feature = "otel")]
    pub recorder: Option<crate::otel::Recorder>,
    /// Set when load balancers should look elsewhere, some time before `stopping`.
    pub draining: SetOnce<()>,
    /// Set when streams should end, and calls should finish.
    pub stopping: SetOnce<()>,
    /// Set when their time to finish is over.
    pub aborted: SetOnce<()>,
    info: types::Implementation,
    instructions: Option<String>,
    extensions: Map<String, Value>,
    modern_only: bool,
    calls: Arc<Gauge>,
    streams: Arc<Gauge>,
    rate: Rate,
    started: Instant,
    /// Who answers, in few bytes since it goes with every result.
    signature: Value,
    /// The member that holds the signature, and a comma.
    signed: String,
}

impl Engine {
    pub fn new(
        settings: Settings,
        layer: Arc<Layer>,
        catalog: Catalog,
        sealer: Sealer,
        backend: Box<dyn Backend>,
        tasks: Tasks,
    ) -> Self {
        let Settings {
            info,
            instructions,
            extensions,
            limits,
            modern_only,
            client_logging,
            ..
        } = settings;
        let signature = json!(types::Implementation::new(&info.name, &info.version));
        let meta =
            mcp_lathe_schema::canonical::to_string(&json!({meta_keys::SERVER_INFO: signature}));
        Self {
            bytes: ByteBudget::new(&limits),
            limits,
            sealer,
            layer,
            catalog: RwLock::new(catalog),
            switchboard: Switchboard::default(),
            backend,
            tasks,
            client_logging,
            #[cfg(feature = "otel")]
            recorder: settings.telemetry.and_then(crate::otel::Recorder::new),
            draining: SetOnce::new(),
            stopping: SetOnce::new(),
            aborted: SetOnce::new(),
            info,
            instructions,
            extensions,
            modern_only,
            calls: Arc::default(),
            streams: Arc::default(),
            rate: Rate::default(),
            started: Instant::now(),
            signature,
            signed: format!(r#""_meta":{meta},"#),
        }
    }

    /// Whether it wants new work.
    pub fn is_ready(&self) -> bool {
        !self.draining.initialized() && !self.stopping.initialized()
    }

    /// Ends the streams, and gives accepted calls their time. Then the rest are answered with an error.
    pub async fn shut_down(&self) {
        self.shut_down_by(tokio::time::Instant::now() + self.limits.shutdown)
            .await;
    }

    pub async fn shut_down_by(&self, deadline: tokio::time::Instant) {
        let _ = self.stopping.set(());
        // A call may yet become a task.
        let idle = async || {
            self.calls.empty().await;
            self.tasks.running.empty().await;
        };
        if timeout_at(deadline, idle()).await.is_err() {
            tracing::warn!(
                "gave up on the calls that still ran after {:?}",
                self.limits.shutdown
            );
        }
        let _ = self.aborted.set(());
        let quiet = async {
            idle().await;
            self.streams.empty().await;
        };
        let _ = timeout(LAST_WORDS, quiet).await;
        let _ = timeout(LAST_WORDS, self.backend.leave()).await;
        #[cfg(feature = "otel")]
        if let Some(recorder) = &self.recorder {
            recorder.flush().await;
        }
    }

    /// Opens a complete result; its own members follow, each with a comma.
    pub fn open_result<'a>(&self, revision: Revision, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        match revision.is_modern() {
            true => out.put(r#"{"resultType":"complete","#).put(&self.signed),
            false => out.put("{"),
        }
    }

    /// As [`open_result`](Self::open_result), for a round that ends with questions.
    pub fn open_input_required<'a>(&self, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        out.put(r#"{"resultType":"input_required","#)
            .put(&self.signed)
    }

    /// Writes a result that was built whole, in the newest revision's form.
    pub fn write_result(&self, mut result: Value, revision: Revision, out: &mut Vec<u8>) {
        if let (true, Some(members)) = (revision.is_modern(), result.as_object_mut()) {
            members
                .entry("resultType")
                .or_insert_with(|| "complete".into());
            if let Value::Object(meta) = members.entry("_meta").or_insert_with(|| json!({})) {
                meta.entry(meta_keys::SERVER_INFO)
                    .or_insert_with(|| self.signature.clone());
            }
        }
        projection::project(&mut result, Shape::Result, revision);
        out.put_value(&result);
    }
}
