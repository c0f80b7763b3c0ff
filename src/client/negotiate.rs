//! Finding out which era and revision a server speaks.

use std::pin::pin;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::connection::{Connection, Request};
use super::error::{ClientError, Result, excerpt};
use super::hub::Hub;
use super::transport::OpenLink;
use super::wire::{self, Members};
use super::{Transport, reply};
use crate::Revision;
use crate::types::{Implementation, ServerCapabilities};
use crate::wire::{codes, object};

/// What a server says of itself, in either era. None of it is verified.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ServerDescription {
    /// Its name and version.
    pub info: Option<Implementation>,
    /// What it offers.
    pub capabilities: ServerCapabilities,
    /// Its guidance for models.
    pub instructions: Option<String>,
    /// The result of `server/discover` or `initialize`, as it came.
    pub raw: Value,
}

impl ServerDescription {
    fn read(raw: Value) -> Self {
        let info = raw["_meta"]
            .get(object::result_meta_object::SERVER_INFO.name)
            .unwrap_or(&raw["serverInfo"]);
        Self {
            info: reply::leniently(info.clone()).ok(),
            capabilities: reply::leniently(raw["capabilities"].clone()).unwrap_or_default(),
            instructions: raw["instructions"].as_str().map(str::to_owned),
            raw,
        }
    }

    pub(super) fn capability(&self, name: &str) -> &Value {
        &self.raw["capabilities"][name]
    }
}

enum Era {
    Modern(Box<Connection>),
    /// With the revision to offer in `initialize`.
    Legacy(Revision),
}

pub(super) async fn connect(hub: &Arc<Hub>, transport: &Transport) -> Result<Connection> {
    let link = transport.open(hub)?;
    let outcome = match hub.options.revision {
        Some(revision) if !revision.is_modern() => return initialize(hub, &link, revision).await,
        Some(revision) => {
            return match probe(hub, &link).await? {
                Era::Modern(connection) => Ok(*connection),
                Era::Legacy(_) => Err(ClientError::Protocol(format!(
                    "the server does not speak {revision}"
                ))),
            };
        }
        None => detect(hub, &link).await,
    };
    match outcome {
        // An older server may exit on hearing anything before `initialize`.
        Err(_) if !link.is_open() && transport.reopens() && !link.is_http() => {
            initialize(hub, &transport.open(hub)?, Revision::LATEST_LEGACY).await
        }
        outcome => outcome,
    }
}

async fn detect(hub: &Arc<Hub>, link: &Arc<OpenLink>) -> Result<Connection> {
    let mut probe = pin!(probe(hub, link));
    // HTTP answers every request, so there silence says nothing about the era.
    let verdict = if link.is_http() {
        Ok(probe.as_mut().await)
    } else {
        timeout(hub.options.probe_timeout, probe.as_mut()).await
    };
    match verdict {
        Ok(Ok(Era::Modern(connection))) => Ok(*connection),
        Ok(Ok(Era::Legacy(revision))) => initialize(hub, link, revision).await,
        Ok(Err(ClientError::TimedOut { .. })) if !link.is_http() => {
            initialize(hub, link, Revision::LATEST_LEGACY).await
        }
        Ok(Err(error)) => Err(error),
        // Silence is an older server, or any server that is slow to start: the probe may still win.
        Err(_) => {
            let mut late = pin!(async {
                match probe.await {
                    Ok(Era::Modern(connection)) => Some(*connection),
                    _ => None,
                }
            });
            let mut probing = true;
            let mut handshake = pin!(initialize(hub, link, Revision::LATEST_LEGACY));
            let outcome = loop {
                tokio::select! {
                    biased;
                    modern = &mut late, if probing => match modern {
                        Some(connection) => return Ok(connection),
                        None => probing = false,
                    },
                    outcome = &mut handshake => break outcome,
                }
            };
            match outcome {
                Err(refusal @ ClientError::Rpc(_)) if probing => late.await.ok_or(refusal),
                outcome => outcome,
            }
        }
    }
}

async fn probe(hub: &Arc<Hub>, link: &Arc<OpenLink>) -> Result<Era> {
    let request = Request::repeatable("server/discover", Members::default());
    let mut connection = Connection::new(hub, link, Revision::LATEST);
    let mut refused = false;
    loop {
        let answer = connection.send(&request).await;
        let error = match answer.and_then(|text| reply::result::<Value>(&text)) {
            Ok(result) if result["supportedVersions"].is_array() => {
                let revision = shared_revision(&result["supportedVersions"])?;
                if !revision.is_modern() {
                    return Ok(Era::Legacy(revision));
                }
                connection = Connection::new(hub, link, revision);
                connection.server = ServerDescription::read(result);
                return Ok(Era::Modern(Box::new(connection)));
            }
            Ok(_) => return Ok(Era::Legacy(Revision::LATEST_LEGACY)),
            Err(error) => error,
        };
        let code = error.code();
        match &error {
            ClientError::Rpc(refusal) if code == Some(codes::UNSUPPORTED_VERSION) && !refused => {
                refused = true;
                let revision = shared_revision(&json!(refusal.data)["supported"])?;
                if !revision.is_modern() {
                    return Ok(Era::Legacy(revision));
                }
                connection = Connection::new(hub, link, revision);
            }
            _ if code == Some(codes::UNSUPPORTED_VERSION) => {
                return Err(error);
            }
            _ if matches!(
                code,
                Some(codes::HEADER_MISMATCH | codes::MISSING_CAPABILITY)
            ) =>
            {
                return Ok(Era::Modern(Box::new(connection)));
            }
            ClientError::Rpc(_) | ClientError::Http { .. } | ClientError::Protocol(_)
                if !error.is_transient() && link.is_open() =>
            {
                return Ok(Era::Legacy(Revision::LATEST_LEGACY));
            }
            _ => return Err(error),
        }
    }
}

/// The newest of a server's revisions that the client speaks too.
fn shared_revision(supported: &Value) -> Result<Revision> {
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

async fn initialize(hub: &Arc<Hub>, link: &Arc<OpenLink>, offer: Revision) -> Result<Connection> {
    let options = &hub.options;
    let params = Members::default()
        .with("protocolVersion", offer.as_str())
        .with("capabilities", &options.capabilities(offer))
        .with("clientInfo", &options.info);
    let request = Request::repeatable("initialize", params);
    let result: Value = reply::result(&Connection::new(hub, link, offer).send(&request).await?)?;
    let revision = shared_revision(&json!([result["protocolVersion"]]))?;
    let mut connection = Connection::new(hub, link, revision);
    connection.server = ServerDescription::read(result);
    link.settle(revision);
    link.tell(wire::notification("notifications/initialized", &json!({})))
        .await?;
    if options.handlers.any() || options.observer.is_some() {
        link.open_events().await;
    }
    if let Some(level) = &options.log_level
        && connection.server.capability("logging").is_object()
    {
        let params = Members::default().with("level", level);
        connection
            .send(&Request::repeatable("logging/setLevel", params))
            .await?;
    }
    Ok(connection)
}
