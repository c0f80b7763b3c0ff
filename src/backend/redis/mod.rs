//! The backend of replicas that share a Redis or Valkey.
//!
//! Under `mcp:NAME:` it keeps `task:ID` (a hash), `replicas` (leases), `replicas:REPLICA` (the
//! tasks that one holds) and `settings` (those of older clients). `events:DB` is its one channel.

mod connection;
mod outbox;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{Client, IntoConnectionInfo, RedisError, Script};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::{SetOnce, watch};
use tokio::task::JoinSet;

use self::outbox::Outbox;
use super::message::Event;
use super::{Backend, BoxFuture, EventSink, Message, Owner, Part, StoreError, Write, encode};
use crate::util::random;

static WRITE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("write.lua")));

#[derive(Serialize, Deserialize)]
enum ChannelMessage<E = Event> {
    Event {
        from: u64,
        event: E,
    },
    /// The record of this task has changed.
    Task(String),
}

enum State {
    Starting,
    Up(MultiplexedConnection),
    Down(StoreError),
}

/// This process, as the other replicas know it.
struct Replica {
    client: Client,
    events: SetOnce<EventSink>,
    /// Tells this replica's messages from those of the others.
    number: u64,
    /// The number and the ids of its sealing keys, for the others to compare with theirs.
    name: String,
    prefix: String,
    /// Channels ignore the database, so its number is in the name.
    channel: String,
    lease: Duration,
    state: watch::Sender<State>,
    outbox: Outbox,
    joined: SetOnce<Result<(), String>>,
    leaving: SetOnce<()>,
    left: SetOnce<()>,
}

pub(crate) struct Redis {
    replica: Arc<Replica>,
    /// Ends the connections along with the server.
    _connections: JoinSet<()>,
}

impl Redis {
    /// Connects in the background once it is started, again and again if need be. No error quotes the URL, which may hold a password.
    pub fn new(
        url: &str,
        server: &str,
        key_ids: &[String],
        lease: Duration,
    ) -> Result<Self, String> {
        let client = url
            .trim()
            .into_connection_info()
            .map(|info| info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))
            .and_then(Client::open)
            .map_err(|_| {
                "the Redis URL is not of the form redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], \
                 rediss://… or unix://PATH; percent-encode a password's punctuation"
            })?;
        let runtime = Handle::try_current()
            .map_err(|_| "a server that uses Redis has to start inside a tokio runtime")?;
        crate::util::tls::choose();
        let number = random::number();
        let prefix = format!("mcp:{}:", utf8_percent_encode(server, NON_ALPHANUMERIC));
        let database = client.get_connection_info().redis_settings().db();
        let replica = Arc::new(Replica {
            client,
            events: SetOnce::new(),
            number,
            name: format!("{number:016x},{}", key_ids.join(",")),
            channel: format!("{prefix}events:{database}"),
            prefix,
            lease,
            state: watch::Sender::new(State::Starting),
            outbox: Outbox::default(),
            joined: SetOnce::new(),
            leaving: SetOnce::new(),
            left: SetOnce::new(),
        });
        let mut connections = JoinSet::new();
        connections.spawn_on(replica.clone().stay_connected(), &runtime);
        Ok(Self {
            replica,
            _connections: connections,
        })
    }
}

impl Replica {
    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn task_key(&self, id: &str) -> String {
        format!("{}task:{id}", self.prefix)
    }

    fn lease_ms(&self) -> u64 {
        self.lease.as_millis() as u64
    }

    fn message(&self, event: &Event) -> String {
        let from = self.number;
        encode(&ChannelMessage::Event { from, event })
    }

    /// Fails at once while Redis is known to be down.
    async fn connection(&self) -> Result<MultiplexedConnection, StoreError> {
        let mut state = self.state.subscribe();
        let tried = state.wait_for(|state| !matches!(state, State::Starting));
        match tried.await.as_deref() {
            Ok(State::Up(connection)) => Ok(connection.clone()),
            Ok(State::Down(cause)) => Err(*cause),
            _ => Err(StoreError::Unreachable("Redis")),
        }
    }
}

/// Whether Redis answered with an error, as opposed to not answering.
fn is_refusal(error: &RedisError) -> bool {
    error.code().is_some()
}

fn failure(error: RedisError) -> StoreError {
    if is_refusal(&error) {
        tracing::error!("Redis refused a command: {error}");
        return StoreError::Refused("Redis");
    }
    tracing::debug!("Redis did not answer: {error}");
    StoreError::Unconfirmed("Redis")
}

impl Backend for Redis {
    fn start(&self, events: EventSink) {
        let _ = self.replica.events.set(events);
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn read<'a>(
        &'a self,
        id: &'a str,
        part: Part,
    ) -> BoxFuture<'a, Result<Option<String>, StoreError>> {
        let mut read = redis::cmd("HGET");
        read.arg(self.replica.task_key(id)).arg(match part {
            Part::Record => "record",
            Part::Request => "request",
        });
        Box::pin(async move {
            let mut connection = self.replica.connection().await?;
            read.query_async(&mut connection).await.map_err(failure)
        })
    }

    fn write<'a>(&'a self, write: Write<'a>) -> BoxFuture<'a, Result<bool, StoreError>> {
        let replica = &*self.replica;
        Box::pin(async move {
            let mut connection = replica.connection().await?;
            let holder = match write.owner {
                Owner::Unchanged => "unchanged",
                Owner::Mine => &replica.name,
                Owner::Anyone => "anyone",
                Owner::Ended => "",
            };
            let news = write
                .notifies
                .then(|| encode(&<ChannelMessage>::Task(write.id.into())));
            WRITE
                .key(replica.task_key(write.id))
                .key(replica.key("replicas"))
                .arg(write.id)
                .arg(write.replaces.map_or(String::new(), |old| old.to_string()))
                .arg(write.stamp)
                .arg(write.record)
                .arg(write.request.unwrap_or_default())
                .arg(write.keep_for.as_millis() as u64)
                .arg(holder)
                .arg(replica.lease_ms())
                .arg(&replica.channel)
                .arg(news.unwrap_or_default())
                .invoke_async(&mut connection)
                .await
                .map_err(failure)
        })
    }

    fn publish(&self, message: Message) -> bool {
        let replica = &self.replica;
        let is_down = matches!(*replica.state.borrow(), State::Down(_));
        !(is_down && message.is_urgent())
            && replica
                .outbox
                .push(replica.message(&message.0), message.is_setting())
    }

    fn connected(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async { self.replica.joined.wait().await.clone() })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let _ = self.replica.leaving.set(());
            self.replica.left.wait().await;
        })
    }
}
