//! Finding out which era and revision a server speaks.

use std::pin::pin;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::channel::OpenChannel;
use super::connection::{Connection, ServerDescription};
use super::error::{ClientError, Result, excerpt};
use super::reply;
use super::request::{Param, Request};
use super::shared::Shared;
use super::transport::connector::Transport;
use crate::wire::object::discover_result::SUPPORTED_VERSIONS;
use crate::wire::object::initialize_request_params::{CAPABILITIES, CLIENT_INFO, PROTOCOL_VERSION};
use crate::wire::object::unsupported_protocol_version_error_error_data::SUPPORTED;
use crate::wire::object::{server_capabilities::LOGGING, set_level_request_params::LEVEL};
use crate::wire::reply::notification;
use crate::wire::{Revision, codes, method};

enum Era {
    Modern(Box<Connection>),
    /// With the revision to offer in `initialize`.
    Legacy(Revision),
}

pub(super) async fn connect(shared: &Arc<Shared>, transport: &Transport) -> Result<Connection> {
    let channel = transport.open(shared)?;
    if let Some(revision) = shared.options.revision {
        if !revision.is_modern() {
            return initialize(shared, &channel, revision).await;
        }
        let Era::Modern(connection) = probe(shared, &channel).await? else {
            let reason = format!("the server does not speak {revision}");
            return Err(ClientError::Protocol(reason));
        };
        return Ok(*connection);
    }
    match detect(shared, &channel).await {
        // An older server may exit if it receives anything before `initialize`.
        Err(_) if !channel.is_open() && transport.reopens() && !channel.is_http() => {
            initialize(shared, &transport.open(shared)?, Revision::LATEST_LEGACY).await
        }
        outcome => outcome,
    }
}

async fn detect(shared: &Arc<Shared>, channel: &Arc<OpenChannel>) -> Result<Connection> {
    let mut probe = pin!(probe(shared, channel));
    // HTTP answers every request, so a slow answer there says nothing about the era.
    let probed = if channel.is_http() {
        Ok(probe.as_mut().await)
    } else {
        timeout(shared.options.probe_timeout, probe.as_mut()).await
    };
    match probed {
        Ok(Ok(Era::Modern(connection))) => Ok(*connection),
        Ok(Ok(Era::Legacy(revision))) => initialize(shared, channel, revision).await,
        Ok(Err(ClientError::TimedOut { .. })) if !channel.is_http() => {
            initialize(shared, channel, Revision::LATEST_LEGACY).await
        }
        Ok(Err(error)) => Err(error),
        // The server is older or slow to start, so try `initialize` while the probe stays open.
        Err(_) => {
            let mut handshake = pin!(initialize(shared, channel, Revision::LATEST_LEGACY));
            tokio::select! {
                biased;
                probed = &mut probe => match probed {
                    Ok(Era::Modern(connection)) => Ok(*connection),
                    _ => handshake.await,
                },
                outcome = &mut handshake => match outcome {
                    Err(refusal @ ClientError::Rpc(_)) => match probe.await {
                        Ok(Era::Modern(connection)) => Ok(*connection),
                        _ => Err(refusal),
                    },
                    outcome => outcome,
                },
            }
        }
    }
}

async fn probe(shared: &Arc<Shared>, channel: &Arc<OpenChannel>) -> Result<Era> {
    let request = Request::repeatable(method::SERVER_DISCOVER);
    let (mut revision, mut refused) = (Revision::LATEST, false);
    while revision.is_modern() {
        let connection = Connection::new(shared, channel, revision);
        let answer = connection.send(&request).await;
        let error = match answer.and_then(|text| reply::result::<Value>(&text)) {
            Ok(result) if result[SUPPORTED_VERSIONS.name].is_array() => {
                revision = common_revision(&result[SUPPORTED_VERSIONS.name])?;
                if !revision.is_modern() {
                    break;
                }
                let mut connection = Connection::new(shared, channel, revision);
                connection.server = ServerDescription::read(result);
                return Ok(Era::Modern(Box::new(connection)));
            }
            Ok(_) => return Ok(Era::Legacy(Revision::LATEST_LEGACY)),
            Err(error) => error,
        };
        match (&error, error.code()) {
            (ClientError::Rpc(refusal), Some(codes::UNSUPPORTED_VERSION)) if !refused => {
                refused = true;
                revision = common_revision(&json!(refusal.data)[SUPPORTED.name])?;
            }
            (_, Some(codes::UNSUPPORTED_VERSION)) => return Err(error),
            (_, Some(codes::HEADER_MISMATCH | codes::MISSING_CAPABILITY)) => {
                return Ok(Era::Modern(Box::new(connection)));
            }
            (ClientError::Rpc(_) | ClientError::Http { .. } | ClientError::Protocol(_), _)
                if !error.is_transient() && channel.is_open() =>
            {
                return Ok(Era::Legacy(Revision::LATEST_LEGACY));
            }
            _ => return Err(error),
        }
    }
    Ok(Era::Legacy(revision))
}

/// The newest of a server's revisions that the client speaks too.
fn common_revision(supported: &Value) -> Result<Revision> {
    let names = supported.as_array().into_iter().flatten();
    let shared = names.filter_map(|name| name.as_str()?.parse().ok()).max();
    shared.ok_or_else(|| {
        ClientError::Protocol(format!(
            "no revision in common: the server speaks {}, and this client {}",
            excerpt(&supported.to_string()),
            Revision::ALL.map(Revision::as_str).join(", ")
        ))
    })
}

async fn initialize(
    shared: &Arc<Shared>,
    channel: &Arc<OpenChannel>,
    offer: Revision,
) -> Result<Connection> {
    let options = &shared.options;
    let (capabilities, info) = (options.capabilities(offer), json!(options.info));
    let request = Request::repeatable(method::INITIALIZE)
        .with_text(PROTOCOL_VERSION, offer.as_str())
        .with(CAPABILITIES, Param::Value(&capabilities))
        .with(CLIENT_INFO, Param::Value(&info));
    let handshake = Connection::new(shared, channel, offer);
    let result: Value = reply::result(&handshake.send(&request).await?)?;
    let revision = common_revision(&json!([result[PROTOCOL_VERSION.name]]))?;
    let mut connection = Connection::new(shared, channel, revision);
    connection.server = ServerDescription::read(result);
    channel.set_revision(revision);
    let initialized = notification(method::NOTIFICATIONS_INITIALIZED, json!({}), revision);
    channel.send_message(initialized).await?;
    if options.handlers.any() || options.observer.is_some() {
        channel.open_events().await;
    }
    if let Some(level) = &options.log_level
        && connection.server.capability(LOGGING.name).is_object()
    {
        let level = json!(level);
        let request =
            Request::repeatable(method::LOGGING_SET_LEVEL).with(LEVEL, Param::Value(&level));
        connection.send(&request).await?;
    }
    Ok(connection)
}
