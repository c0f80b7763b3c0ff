//! A borrowed view of an incoming message. Arguments stay text until their function reads them.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::ahead::Ahead;
use super::params::{Object, Params, Text, present};
use super::reply::Fault;
use crate::protocol::codes;

#[derive(Deserialize)]
#[serde(expecting = "a JSON-RPC message")]
pub(crate) struct Envelope<'a, P = Object<Params<'a>>> {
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

/// Whether a value is a string or an integer, as ids and progress tokens are.
pub(crate) fn is_identifier(value: &RawValue) -> bool {
    let text = value.get();
    text.starts_with('"')
        || text
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'-')
}

/// Why a message could not be read, with as much as could be.
pub(crate) struct Unreadable<'a> {
    pub id: Option<&'a RawValue>,
    pub is_notification: bool,
    pub fault: Fault,
}

impl<'a> Envelope<'a> {
    pub fn parse(text: &'a str, ahead: Option<&'a Ahead<'a>>) -> Result<Self, Unreadable<'a>> {
        match serde_json::from_str::<Self>(ahead.map_or(text, |ahead| &ahead.remainder)) {
            Ok(mut envelope) if text.starts_with('{') => {
                if let Some(Object(params)) = &mut envelope.params {
                    params.ahead = ahead;
                }
                Ok(envelope)
            }
            _ => Err(diagnose(text)),
        }
    }
}

/// Parses again, with ever more demands, to find the layer at fault.
#[cold]
fn diagnose(text: &str) -> Unreadable<'_> {
    #[derive(Deserialize)]
    struct Identified<'a> {
        #[serde(borrow)]
        id: Option<&'a RawValue>,
    }
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        let fault = Fault::malformed(codes::PARSE_ERROR, format!("Parse error: {error}"));
        return Unreadable {
            id: None,
            is_notification: false,
            fault,
        };
    }
    if !text.starts_with('{') {
        let fault = Fault::invalid_request("a message is a JSON object");
        return Unreadable {
            id: None,
            is_notification: false,
            fault,
        };
    }
    let id = serde_json::from_str::<Identified>(text)
        .ok()
        .and_then(|message| message.id)
        .filter(|id| is_identifier(id));
    match parse_with_path::<Envelope<IgnoredAny>>(text) {
        Err(cause) => Unreadable {
            id,
            is_notification: false,
            fault: Fault::invalid_request(cause),
        },
        Ok(outer) => {
            let cause = parse_with_path::<Envelope>(text).err().unwrap_or_default();
            let fault = Fault::malformed(codes::INVALID_PARAMS, format!("Invalid params: {cause}"));
            Unreadable {
                id,
                is_notification: outer.id.is_none() && outer.method.is_some(),
                fault,
            }
        }
    }
}

/// Parses with an error that names the member at fault.
fn parse_with_path<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
        .map_err(|error| error.to_string())
}
