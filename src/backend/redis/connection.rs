//! Keeps a replica connected: its lease renewed, its messages sent, and those of the others heard.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::StreamExt;
use redis::aio::{MultiplexedConnection, PubSubSink, PubSubStream};
use redis::{AsyncConnectionConfig, ConnectionAddr, RedisError, RedisResult, Script};
use tokio::time::{Instant, sleep, timeout};

use super::{ChannelMessage, Replica, State, is_refusal};
use crate::Change;
use crate::backend::message::Event;
use crate::backend::{BackendEvent, EventSink, Message, StoreError, decode};

static JOIN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("join.lua")));
static HEARTBEAT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("heartbeat.lua")));
const REMEMBER: &str = include_str!("remember.lua");

const TIMEOUT: Duration = Duration::from_secs(3);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
const BEATS_PER_LEASE: u32 = 5;
const ORPHANS_PER_BEAT: usize = 1_000;
const SETTINGS_BYTES: usize = 16 << 20;
const SETTINGS_LIFE: Duration = Duration::from_secs(7 * 86_400);

const KEY_MISMATCH: &str = "a replica of this server on the same Redis has none of this one's secrets; \
    give all the same MCP_STATE_KEYS, and keep the old secret in the list while you rotate";

struct Connections {
    commands: MultiplexedConnection,
    pings: PubSubSink,
    messages: PubSubStream,
    /// The names of the other replicas.
    others: Vec<String>,
}

/// The subscriber's connection has no time limits of its own.
async fn in_time<T>(work: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    let late = |_| io::Error::from(ErrorKind::TimedOut);
    timeout(TIMEOUT, work).await.map_err(late)?
}

fn is_unauthorised(error: &RedisError) -> bool {
    error.kind() == redis::ErrorKind::AuthenticationFailed
        || matches!(error.code(), Some("NOAUTH" | "WRONGPASS" | "NOPERM"))
}

impl Replica {
    pub(super) async fn stay_connected(self: Arc<Self>) {
        let emit = self.events.wait().await;
        let mut has_taken_part = false;
        while !self.leaving.initialized() {
            let ended = match in_time(self.open()).await {
                // It takes no lease, or the others would refuse to restart because of its keys.
                Ok(connections) if !has_taken_part && !self.shares_keys(&connections.others) => {
                    self.go_down(StoreError::KeyMismatch, KEY_MISMATCH.into(), true);
                    Ok(())
                }
                Ok(connections) => {
                    has_taken_part = true;
                    self.exchange(connections, emit).await
                }
                Err(error) => Err(error),
            };
            if let Err(error) = ended {
                let is_fatal = is_unauthorised(&error);
                let trouble = match is_fatal {
                    true => "refuses this user or password",
                    false => "cannot be reached",
                };
                let cause = format!("Redis at {} {trouble}: {error}", self.address());
                self.go_down(StoreError::Unreachable("Redis"), cause, is_fatal);
            }
            let _ = timeout(RECONNECT_PAUSE, self.leaving.wait()).await;
        }
        self.state
            .send_replace(State::Down(StoreError::Unreachable("Redis")));
        let _ = self.left.set(());
    }

    /// The address to log, which holds no user or password.
    fn address(&self) -> &ConnectionAddr {
        self.client.get_connection_info().addr()
    }

    fn go_down(&self, error: StoreError, cause: String, stops_the_start: bool) {
        let before = self.state.send_replace(State::Down(error));
        if !matches!(before, State::Down(known) if known == error) {
            tracing::warn!("tasks are unavailable, and other calls go on: {cause}");
        }
        let joined = if stops_the_start { Err(cause) } else { Ok(()) };
        let _ = self.joined.set(joined);
    }

    async fn open(&self) -> RedisResult<Connections> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(Some(TIMEOUT));
        let mut commands = self
            .client
            .get_multiplexed_async_connection_with_config(&config)
            .await?;
        let others = JOIN
            .key(self.key("replicas"))
            .invoke_async(&mut commands)
            .await?;
        let (mut pings, messages) = self.client.get_async_pubsub().await?.split();
        pings.subscribe(&self.channel).await?;
        Ok(Connections {
            commands,
            pings,
            messages,
            others,
        })
    }

    /// A rotation leaves neighbours one key in common, so only a replica with none is refused.
    fn shares_keys(&self, others: &[String]) -> bool {
        let is_mine = |id| self.name.split(',').skip(1).any(|mine| mine == id);
        others
            .iter()
            .all(|other| other.split(',').skip(1).any(is_mine))
    }

    /// Runs until this replica leaves, or a connection fails.
    async fn exchange(&self, connections: Connections, emit: &EventSink) -> RedisResult<()> {
        let (mut commands, mut messages) = (connections.commands, connections.messages);
        self.renew(&mut commands, 0, false).await?;
        self.flush(&mut commands).await?;
        let settings: Vec<String> = redis::cmd("LRANGE")
            .arg((self.key("settings"), 0, -1))
            .query_async(&mut commands)
            .await?;
        settings.iter().for_each(|text| receive(emit, text, None));
        let before = self.state.send_replace(State::Up(commands.clone()));
        let _ = self.joined.set(Ok(()));
        tracing::info!("connected to Redis at {}", self.address());
        if let State::Down(_) = before {
            emit(BackendEvent::Missed);
        }

        let listening = async {
            while let Some(message) = messages.next().await {
                let text = String::from_utf8_lossy(message.get_payload_bytes());
                receive(emit, &text, Some(self.number));
            }
            Err(io::Error::from(ErrorKind::ConnectionReset))
        };
        tokio::select! {
            heard = listening => Ok(heard?),
            Err(error) = self.heartbeat(commands.clone(), connections.pings, emit) => Err(error),
            sent = self.send_queued(commands) => sent,
        }
    }

    /// Returns orphans with their stamps, or `None` if Redis is full. It serves reads still, and its tasks expire.
    async fn renew(
        &self,
        commands: &mut MultiplexedConnection,
        max_orphans: usize,
        may_expire_others: bool,
    ) -> RedisResult<Option<Vec<(String, u64)>>> {
        let renewed = HEARTBEAT
            .key(self.key("replicas"))
            .arg((&self.name, self.lease_ms(), self.task_key("")))
            .arg((max_orphans, may_expire_others))
            .invoke_async(commands)
            .await;
        match renewed {
            Err(error) if error.code() == Some("OOM") => {
                tracing::error!("no new tasks while Redis is full: {error}");
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    async fn heartbeat(
        &self,
        mut commands: MultiplexedConnection,
        mut pings: PubSubSink,
        emit: &EventSink,
    ) -> RedisResult<Infallible> {
        let (mut steady_since, mut last_beat) = (Instant::now(), Instant::now());
        loop {
            // After an outage every lease has lapsed, so the others get a whole one to come back.
            let may_expire_others = last_beat.saturating_duration_since(steady_since) >= self.lease;
            let orphans = self
                .renew(&mut commands, ORPHANS_PER_BEAT, may_expire_others)
                .await?;
            // A Redis that stalled for less than it takes to time out has let leases lapse too.
            if orphans.is_none() || last_beat.elapsed() > self.lease / 2 {
                steady_since = Instant::now();
            } else {
                for (id, stamp) in orphans.into_iter().flatten() {
                    emit(BackendEvent::TaskOrphaned(id, stamp));
                }
            }
            last_beat = Instant::now();
            let pause = sleep(self.lease / BEATS_PER_LEASE);
            in_time(pings.ping::<()>()).await?;
            pause.await;
        }
    }

    async fn send_queued(&self, mut commands: MultiplexedConnection) -> RedisResult<()> {
        loop {
            let is_leaving = tokio::select! {
                () = self.outbox.filled.notified() => false,
                _ = self.leaving.wait() => true,
            };
            self.flush(&mut commands).await?;
            if is_leaving {
                // The lease lapses now, and the others clear up whatever is left.
                let mut lapse = redis::cmd("ZADD");
                lapse.arg((self.key("replicas"), 0, &self.name));
                return lapse.exec_async(&mut commands).await;
            }
        }
    }

    async fn flush(&self, commands: &mut MultiplexedConnection) -> RedisResult<()> {
        loop {
            let messages = self.outbox.peek();
            if messages.is_empty() {
                if !self.outbox.take_overflow() {
                    return Ok(());
                }
                let missed = self.message(&Event::Changed(Change::Missed));
                self.outbox.push(missed, false);
                continue;
            }
            let mut batch = redis::pipe();
            for message in &messages {
                let delivery = (&self.channel, &*message.text);
                if message.is_setting {
                    let keys = [self.key("settings"), self.key("settings:bytes")];
                    let limits = (SETTINGS_BYTES, SETTINGS_LIFE.as_millis() as u64);
                    batch
                        .cmd("EVAL")
                        .arg((REMEMBER, keys.len(), &keys, delivery, limits));
                } else {
                    batch.cmd("PUBLISH").arg(delivery);
                }
            }
            if let Err(error) = batch.exec_async(commands).await {
                if !is_refusal(&error) {
                    return Err(error);
                }
                tracing::error!("Redis refused a message for the other replicas: {error}");
            }
            self.outbox.sent(messages.len());
        }
    }
}

/// Acts on a message, unless it is an event from the replica `except`.
fn receive(emit: &EventSink, text: &str, except: Option<u64>) {
    match decode(text) {
        Ok(ChannelMessage::Event { from, .. }) if Some(from) == except => {}
        Ok(ChannelMessage::Event { event, .. }) => emit(BackendEvent::Message(Message(event))),
        Ok(ChannelMessage::Task(id)) => emit(BackendEvent::TaskChanged(id)),
        Err(_) => tracing::warn!("ignored a message from another version of this server"),
    }
}
