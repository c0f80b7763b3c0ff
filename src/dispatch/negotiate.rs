//! Decides which revision a message speaks, and holds its mirrored headers against its body.

use serde_json::{Value, json};

use super::Dispatcher;
use crate::Revision;
use crate::call::peer::Peer;
use crate::wire::capabilities::Capabilities;
use crate::wire::headers::{self, HeaderParameter};
use crate::wire::json::{Document, JsonRef, JsonType};
use crate::wire::object::{
    request_meta_object as meta, unsupported_protocol_version_error_error_data as data,
};
use crate::wire::params::Params;
use crate::wire::session::{ClientProfile, SessionKey};
use crate::wire::{RpcError, codes, method, status};

fn mismatch(cause: impl std::fmt::Display) -> RpcError {
    RpcError::malformed(codes::HEADER_MISMATCH, format!("Header mismatch: {cause}"))
}

fn missing_meta(key: &str) -> RpcError {
    let message = format!(
        "Invalid params: _meta lacks {key}; revisions before {} begin with initialize",
        Revision::LATEST
    );
    RpcError::malformed(codes::INVALID_PARAMS, message)
}

impl Dispatcher {
    pub(super) fn revisions(&self) -> Vec<&'static str> {
        let served = Revision::ALL
            .into_iter()
            .filter(|revision| revision.is_modern() || !self.modern_only);
        served.map(Revision::as_str).collect()
    }

    pub(super) fn unsupported(&self, requested: &str) -> RpcError {
        let supported = self.revisions();
        let message = format!(
            "Unsupported protocol version; this server speaks {}",
            supported.join(", ")
        );
        let requested: String = requested.chars().take(100).collect();
        RpcError::malformed(codes::UNSUPPORTED_VERSION, message)
            .with_data(json!({data::SUPPORTED.name: supported, data::REQUESTED.name: requested}))
    }

    /// The sender of a request.
    pub(super) fn identify(
        &self,
        peer: &Peer,
        method: &str,
        params: &Params,
    ) -> Result<ClientProfile, RpcError> {
        let malformed = |error: RpcError| error.with_status(status::BAD_REQUEST);
        let level = params
            .meta
            .get(meta::LOG_LEVEL)
            .optional::<crate::types::LoggingLevel>();
        level.map_err(malformed)?;
        let Some(version) = &params.meta.get(meta::PROTOCOL_VERSION).text()? else {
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
        let declared = params.meta.get(meta::CLIENT_CAPABILITIES);
        declared
            .json()
            .ok_or_else(|| missing_meta(meta::CLIENT_CAPABILITIES.name))?;
        if peer.is_http() {
            expect_header(peer, headers::METHOD, method)?;
            if let Some(source) = headers::name_source(method)
                && let Some(name) = params.get(source).text()?
            {
                expect_header(peer, headers::NAME, &name)?;
            }
        }
        let session = (!peer.is_http()).then_some(SessionKey::CONNECTION);
        Ok(ClientProfile {
            revision,
            capabilities: Capabilities::read(declared, revision).map_err(malformed)?,
            session,
        })
    }

    /// The sender of a message that does not describe itself.
    pub(crate) fn identify_older(
        &self,
        peer: &Peer,
        method: &str,
    ) -> Result<ClientProfile, RpcError> {
        // Without a version, the spec says to assume the first revision that had Streamable HTTP.
        let anonymous = ClientProfile {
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
            Some((_, Ok(revision))) if revision.is_modern() && method != method::INITIALIZE => {
                return Err(missing_meta(meta::PROTOCOL_VERSION.name));
            }
            // The handshake negotiates, whatever the header says.
            _ if method == method::INITIALIZE => return Ok(anonymous),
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
            (false, false) if method == method::PING => {
                return Ok(peer.session().unwrap_or(anonymous));
            }
            (false, _) => {
                return peer
                    .session()
                    .ok_or_else(|| missing_meta(meta::PROTOCOL_VERSION.name));
            }
            (true, false) => {}
        }
        let mut client = match peer
            .header(headers::SESSION_ID)
            .map_err(RpcError::invalid_request)?
        {
            Some(id) => ClientProfile::from_session_id(id).ok_or_else(|| {
                RpcError::invalid_request("unknown session; send initialize again")
                    .with_status(status::NOT_FOUND)
            })?,
            None => ClientProfile {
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

fn header_text<'a>(
    peer: &'a Peer,
    name: &str,
) -> Result<Option<std::borrow::Cow<'a, str>>, RpcError> {
    let decode = |value| {
        headers::decode(value)
            .ok_or_else(|| mismatch(format!("{name} has invalid characters or broken base64")))
    };
    peer.header(name).map_err(mismatch)?.map(decode).transpose()
}

fn expect_header(peer: &Peer, name: &str, expected: &str) -> Result<(), RpcError> {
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
) -> Result<(), RpcError> {
    if parameters.is_empty() {
        return Ok(());
    }
    let arguments = Document::new(arguments).map_err(RpcError::invalid_params)?;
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
