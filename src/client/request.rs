//! The messages that the client writes.

use std::time::Duration;

use serde_json::{Map, Value};

use super::error::{ClientError, Result};
use super::listener::Listener;
use crate::types::ProgressNotificationParams;
use crate::wire::json::{Entries, Raw, ToJson, json_object};
use crate::wire::object::request_params::META;
use crate::wire::{Member, Revision, method, reply};

pub(super) type OnProgress<'a> = dyn Fn(ProgressNotificationParams) + Send + Sync + 'a;

/// The value of a member of `params`. It is borrowed, so that it is copied only into the message.
#[derive(Clone, Copy)]
pub(super) enum Param<'a> {
    Text(&'a str),
    /// Text that is JSON already.
    Json(&'a str),
    Value(&'a Value),
}

impl ToJson for Param<'_> {
    fn write(self, out: &mut Vec<u8>, revision: Revision) {
        match self {
            Self::Text(text) => text.write(out, revision),
            Self::Json(json) => Raw(json).write(out, revision),
            Self::Value(value) => value.write(out, revision),
        }
    }
}

/// A request, before it has an id or a revision.
#[derive(Clone, Default)]
pub(super) struct Request<'a> {
    pub method: &'a str,
    pub params: Vec<(&'a str, Param<'a>)>,
    /// The `Mcp-Param-*` headers.
    pub param_headers: Vec<(String, String)>,
    /// The caller's own `_meta`, which overrides the client's.
    pub meta: Option<&'a Map<String, Value>>,
    /// Whether it does no harm to run twice.
    pub repeatable: bool,
    pub timeout: Option<Duration>,
    pub on_progress: Option<&'a OnProgress<'a>>,
    /// The subscription that this request opens.
    pub listener: Option<&'a Listener>,
}

impl<'a> Request<'a> {
    pub fn repeatable(method: &'a str) -> Self {
        Self {
            method,
            repeatable: true,
            ..Self::default()
        }
    }

    pub fn with(mut self, member: Member, value: Param<'a>) -> Self {
        self.params.push((member.name, value));
        self
    }

    pub fn with_text(self, member: Member, text: &'a str) -> Self {
        self.with(member, Param::Text(text))
    }

    /// Whether to tell the server when the request is dropped. An older server may crash on a
    /// cancellation that arrives before its handshake is over.
    pub fn is_cancellable(&self) -> bool {
        !matches!(self.method, method::INITIALIZE | method::SERVER_DISCOVER)
    }

    /// The whole message. `meta` is JSON text.
    pub fn to_bytes(&self, id: u64, meta: Option<&str>) -> Vec<u8> {
        let meta = meta.map(|json| (META.name, Param::Json(json)));
        let params = self.params.iter().copied().chain(meta);
        let json_lengths = params.clone().map(|(_, value)| match value {
            Param::Json(json) => json.len(),
            _ => 0,
        });
        let mut out = Vec::with_capacity(512 + json_lengths.sum::<usize>());
        reply::request(&id.to_string(), self.method, Entries(params))
            .write(&mut out, Revision::LATEST);
        out
    }
}

pub(super) fn cancellation(id: u64) -> Vec<u8> {
    let params = json_object!(cancelled_notification_params { REQUEST_ID: id });
    reply::notification(method::NOTIFICATIONS_CANCELLED, params, Revision::LATEST)
}

/// Serialises the arguments of a tool or prompt to a JSON object on one line.
pub(super) fn arguments_json(arguments: impl serde::Serialize) -> Result<String> {
    let mut json = serde_json::to_string(&arguments)
        .map_err(|error| ClientError::Usage(format!("bad arguments: {error}")))?;
    // A `RawValue` can have line breaks between its tokens, which would split the message.
    if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
        json.retain(|character| !matches!(character, '\n' | '\r'));
    }
    match json.as_bytes() {
        b"null" => Ok("{}".into()),
        [b'{', ..] => Ok(json),
        _ => Err(ClientError::Usage(
            "arguments must serialise to a JSON object".into(),
        )),
    }
}
