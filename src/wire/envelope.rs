//! A borrowed view of an incoming message.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::params::{Params, Text, parse_with_path};
use super::{RpcError, status};

#[derive(Deserialize)]
#[serde(expecting = "a JSON-RPC message")]
pub(crate) struct Envelope<'a, P = Params<'a>> {
    #[serde(borrow)]
    pub jsonrpc: Option<Text<'a>>,
    #[serde(borrow, default, deserialize_with = "present")]
    pub id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub method: Option<Text<'a>>,
    pub params: Option<P>,
    #[serde(borrow, default, deserialize_with = "present")]
    pub result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
}

/// Keeps a null apart from an absent member.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// Whether JSON text is a string or an integer, as ids and progress tokens are.
pub(crate) fn is_identifier(json: &str) -> bool {
    json.starts_with('"')
        || json
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'-')
}

/// Why a message could not be read, with as much of it as could be.
pub(crate) struct Unreadable<'a> {
    pub id: Option<&'a str>,
    pub is_notification: bool,
    pub error: RpcError,
}

impl<'a> Envelope<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text)
            .ok()
            .filter(|_| text.starts_with('{'))
    }
}

/// Finds out why [`Envelope::parse`] failed, by parsing one level more at a time.
#[cold]
pub(crate) fn diagnose(text: &str) -> Unreadable<'_> {
    #[derive(Deserialize)]
    struct Identified<'a> {
        #[serde(borrow)]
        id: Option<&'a RawValue>,
    }
    let (mut id, mut is_notification) = (None, false);
    let error = if let Err(cause) = serde_json::from_str::<IgnoredAny>(text) {
        RpcError::parse_error(cause)
    } else if !text.starts_with('{') {
        RpcError::invalid_request("a message is a JSON object")
    } else {
        let found = serde_json::from_str::<Identified>(text).ok();
        id = found
            .and_then(|it| it.id)
            .map(RawValue::get)
            .filter(|id| is_identifier(id));
        match parse_with_path::<Envelope<IgnoredAny>>(text) {
            Err(cause) => RpcError::invalid_request(cause),
            Ok(outer) => {
                is_notification = outer.id.is_none() && outer.method.is_some();
                let cause = parse_with_path::<Envelope>(text).err().unwrap_or_default();
                RpcError::invalid_params(cause).with_status(status::BAD_REQUEST)
            }
        }
    };
    Unreadable {
        id,
        is_notification,
        error,
    }
}
