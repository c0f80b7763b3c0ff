//! Decides which revision a message speaks, and holds its mirrored headers against its body.

use serde_json::{Value, json};

use super::Engine;
use super::capabilities::Capabilities;
use super::params::Params;
use super::peer::{Client, Peer, SessionKey};
use super::reply::{Fault, status};
use crate::Revision;
use crate::json::{Document, JsonRef, JsonType};
use crate::protocol::headers::{self, HeaderParameter};
use crate::protocol::{codes, meta_keys};

fn mismatch(cause: impl std::fmt::Display) -> Fault {
    Fault::malformed(codes::HEADER_MISMATCH, format!("Header mismatch: {cause}"))
}

fn missing_meta(key: &str) -> Fault {
    let message = format!(
        "Invalid params: _meta lacks {key}; revisions before {} begin with initialize",
        Revision::LATEST
    );
    Fault::malformed(codes::INVALID_PARAMS, message)
}

impl Engine {
    pub(super) fn revisions(&self) -> Vec<&'static str> {
        let served = Revision::ALL
            .into_iter()
            .filter(|revision| revision.is_modern() || !self.modern_only);
        served.map(Revision::as_str).collect()
    }

    pub(super) fn unsupported(&self, requested: &str) -> Fault {
        let supported = self.revisions();
        let message = format!(
            "Unsupported protocol version; this server speaks {}",
            supported.join(", ")
        );
        let requested: String = requested.chars().take(100).collect();
        Fault::malformed(codes::UNSUPPORTED_VERSION, message)
            .with_data(json!({"supported": supported, "requested": requested}))
    }

    /// The sender of a request.
    pub(super) fn identify(
        &self,
        peer: &Peer,
        method: &str,
        params: &Params,
    ) -> Result<Client, Fault> {
        let Some((meta, version)) = params
            .meta
            .as_ref()
            .and_then(|meta| Some((meta, meta.version.as_deref()?)))
        else {
            return self.identify_older(peer, method);
        };
        if peer.is_http() {
            expect_header(peer, headers::PROTOCOL_VERSION, version)?;
        }
        let revision = match version.parse::<Revision>() {
            Ok(revision) if revision.is_modern() => revision,
            Ok(_) if !self.modern_only && (peer.is_http() || peer.session().is_some()) => {
                return self.identify_older(peer, method);
            }
            _ => return Err(self.unsupported(version)),
        };
        let declared = meta
            .capabilities
            .as_ref()
            .ok_or_else(|| missing_meta(meta_keys::CLIENT_CAPABILITIES))?;
        if peer.is_http() {
            expect_header(peer, headers::METHOD, method)?;
            let name = headers::name_source(method).and_then(|source| match source {
                "uri" => params.uri.as_deref(),
                "taskId" => params.task_id.as_deref(),
                _ => params.name.as_deref(),
            });
            if let Some(name) = name {
                expect_header(peer, headers::NAME, name)?;
            }
        }
        let session = (!peer.is_http()).then_some(SessionKey::CONNECTION);
        Ok(Client {
            revision,
            capabilities: declared.in_revision(revision),
            session,
        })
    }

    /// The sender of a message that does not describe itself.
    pub(crate) fn identify_older(&self, peer: &Peer, method: &str) -> Result<Client, Fault> {
        // Without a version, the spec says to assume the first revision that had Streamable HTTP.
        let anonymous = Client {
            revision: Revision::V2025_03_26,
            capabilities: Capabilities::default(),
            session: None,
        };
        let stated = peer
            .header(headers::PROTOCOL_VERSION)
            .map_err(mismatch)?
            .map(String::from_utf8_lossy);
        let stated = match stated
            .as_deref()
            .map(|name| (name, name.parse::<Revision>()))
        {
            Some((_, Ok(revision))) if revision.is_modern() && method != "initialize" => {
                return Err(missing_meta(meta_keys::PROTOCOL_VERSION));
            }
            // The handshake negotiates, whatever the header says.
            _ if method == "initialize" => return Ok(anonymous),
            Some((_, Ok(revision))) if !self.modern_only => Some(revision),
            Some((name, _)) => return Err(self.unsupported(name)),
            None => None,
        };
        match (peer.is_http(), self.modern_only) {
            (true, true) => {
                return Err(mismatch(format!(
                    "{} is missing",
                    headers::PROTOCOL_VERSION
                )));
            }
            (false, false) if method == "ping" => return Ok(peer.session().unwrap_or(anonymous)),
            (false, _) => {
                return peer
                    .session()
                    .ok_or_else(|| missing_meta(meta_keys::PROTOCOL_VERSION));
            }
            (true, false) => {}
        }
        let mut client = match peer
            .header(headers::SESSION_ID)
            .map_err(Fault::invalid_request)?
        {
            Some(id) => Client::from_session_id(id).ok_or_else(|| {
                Fault::invalid_request("unknown session; send initialize again")
                    .with_status(status::NOT_FOUND)
            })?,
            None => Client {
                revision: stated.unwrap_or(anonymous.revision),
                ..anonymous
            },
        };
        if let (Some(session), Some(caller)) = (&mut client.session, &peer.caller) {
            *session = session.of_caller(caller);
        }
        Ok(client)
    }
}

fn header_text<'a>(peer: &'a Peer, name: &str) -> Result<Option<std::borrow::Cow<'a, str>>, Fault> {
    let decode = |value| {
        headers::decode(value)
            .ok_or_else(|| mismatch(format!("{name} has invalid characters or broken base64")))
    };
    peer.header(name).map_err(mismatch)?.map(decode).transpose()
}

fn expect_header(peer: &Peer, name: &str, expected: &str) -> Result<(), Fault> {
    // A gateway decodes only the name, so base64 elsewhere would hide a method from it.
    let value = match name {
        headers::NAME => header_text(peer, name)?,
        _ => match peer.header(name).map_err(mismatch)? {
            Some(value) if value == expected.as_bytes() => return Ok(()),
            other => other.map(String::from_utf8_lossy),
        },
    };
    match value {
        Some(value) if value == expected => Ok(()),
        Some(value) => Err(mismatch(format!(
            "{name} is {value:?}, but the body says {expected:?}"
        ))),
        None => Err(mismatch(format!("{name} is missing"))),
    }
}

/// Holds `Mcp-Param-*` against the arguments as they were sent, before any repair.
pub(super) fn check_parameters(
    peer: &Peer,
    parameters: &[HeaderParameter],
    arguments: &str,
) -> Result<(), Fault> {
    if parameters.is_empty() {
        return Ok(());
    }
    let arguments = Document::new(arguments).map_err(Fault::invalid_params)?;
    for HeaderParameter { header, path } in parameters {
        let agrees = match (header_text(peer, header)?, value_at(arguments.root(), path)) {
            (None, Some(Value::Null)) => true,
            (None, Some(_)) => return Err(mismatch(format!("{header} is missing"))),
            (Some(text), Some(Value::String(value))) => text == value,
            (Some(text), Some(Value::Bool(value))) => text == value.to_string(),
            (Some(text), Some(Value::Number(value))) => {
                whole_digits(&text) == whole_digits(&value.to_string())
            }
            _ => false,
        };
        if !agrees {
            return Err(mismatch(format!(
                "{header} does not match the argument {}",
                path.join(".")
            )));
        }
    }
    Ok(())
}

/// Null where the value is absent. `None` where a step is no object, which a repair might make one,
/// and for an array or object, which no header mirrors.
fn value_at(mut value: JsonRef<'_>, path: &[String]) -> Option<Value> {
    for key in path {
        match (value.json_type(), value.get(key)) {
            (_, Some(member)) => value = member,
            (JsonType::Object | JsonType::Null, None) => return Some(Value::Null),
            _ => return None,
        }
    }
    (!value.is_container()).then(|| value.text().parse().ok())?
}

/// `42.0` and `42` are one integer.
fn whole_digits(number: &str) -> &str {
    match number.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole,
        _ => number,
    }
}
