//! The one reader of `params` and `_meta`, whatever the method. It builds no tree.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::ahead::Ahead;
use super::capabilities::Declared;
use super::reply::Fault;
use crate::json::{Document, JsonType};
use crate::types::LoggingLevel;

/// The most JSON values in what becomes a tree before a function sees it, such as answers to questions.
const MAX_VALUES: usize = 10_000;

/// A string that borrows unless it has escapes, which `Option<Cow>` alone does not.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A struct that is read only from an object, or from `[]`, which is how PHP writes an empty one.
///
/// serde alone would fill its fields from any array, by position.
#[derive(Default)]
pub(crate) struct Object<T>(pub T);

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Object(PhantomData)).map(Self)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Object<PhantomData<T>> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(members))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<T, A::Error> {
        match items.next_element::<IgnoredAny>()? {
            None => T::deserialize(MapDeserializer::new(std::iter::empty::<((), ())>())),
            Some(_) => Err(Error::invalid_type(Unexpected::Seq, &self)),
        }
    }
}

/// Keeps a null apart from an absent member.
pub(super) fn present<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// A member that stays text until the method that has it asks. Null counts as absent.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Member<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Member<'a> {
    /// `name` is its path below `params`, for the error.
    pub fn optional<T: Deserialize<'a>>(self, name: &str) -> Result<Option<T>, Fault> {
        let Some(text) = self.0 else { return Ok(None) };
        let mut json = serde_json::Deserializer::from_str(text.get());
        serde_path_to_error::deserialize(&mut json)
            .map(Some)
            .map_err(|error| {
                let inner = error
                    .path()
                    .iter()
                    .next()
                    .map(|_| format!(".{}", error.path()));
                Fault::invalid_params(format!(
                    "params.{name}{}: {}",
                    inner.unwrap_or_default(),
                    error.inner()
                ))
            })
    }

    pub fn required<T: Deserialize<'a>>(self, name: &str) -> Result<T, Fault> {
        self.optional(name)?.ok_or_else(|| missing(name))
    }

    /// The same member, if it is small enough to become a tree.
    pub fn small(self, name: &str) -> Result<Self, Fault> {
        let checked = self.0.map_or(Ok(()), |text| check_value_count(text.get()));
        checked
            .map(|()| self)
            .map_err(|cause| Fault::invalid_params(format!("params.{name} {cause}")))
    }

    /// A list of at most `limit` strings. `too_many` says so.
    pub fn strings(
        self,
        name: &str,
        limit: usize,
        too_many: impl Fn() -> String,
    ) -> Result<Option<Vec<String>>, Fault> {
        // A unit takes no memory, so this counts a list of any length for free.
        match self.optional::<Vec<IgnoredAny>>(name)? {
            Some(items) if items.len() > limit => Err(Fault::invalid_params(too_many())),
            _ => self.optional(name),
        }
    }
}

pub(crate) fn missing(name: &str) -> Fault {
    Fault::invalid_params(format!("params.{name} is missing"))
}

/// The error completes a sentence about what was sent.
pub(super) fn check_value_count(json: &str) -> Result<(), String> {
    // A value takes two bytes with its comma.
    if json.len() > 2 * MAX_VALUES && Document::new(json).is_ok_and(|it| it.values() > MAX_VALUES) {
        return Err(format!("holds more than {MAX_VALUES} JSON values"));
    }
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct Params<'a> {
    #[serde(rename = "_meta")]
    pub meta: Option<Object<Meta<'a>>>,
    pub name: Option<Text<'a>>,
    pub uri: Option<Text<'a>>,
    pub task_id: Option<Text<'a>>,
    pub cursor: Option<Text<'a>>,
    arguments: Option<&'a RawValue>,
    #[serde(skip)]
    pub ahead: Option<&'a Ahead<'a>>,
    pub request_state: Option<Text<'a>>,
    #[serde(deserialize_with = "present")]
    input_responses: Option<&'a RawValue>,
    #[serde(rename = "ref")]
    pub reference: Member<'a>,
    pub argument: Member<'a>,
    pub context: Member<'a>,
    pub notifications: Member<'a>,
    pub request_id: Member<'a>,
    pub reason: Member<'a>,
    pub protocol_version: Member<'a>,
    pub capabilities: Member<'a>,
    pub level: Member<'a>,
}

/// `{}` for `[]`.
fn as_object(json: &str) -> &str {
    let inside = json
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    if inside.is_some_and(|it| it.trim_ascii_start().is_empty()) {
        "{}"
    } else {
        json
    }
}

impl<'a> Params<'a> {
    /// As JSON text. Absent and null both mean none.
    pub fn arguments(&self) -> &'a str {
        let text = self.ahead.map(|ahead| ahead.arguments);
        text.or(self.arguments.map(RawValue::get))
            .map_or("{}", as_object)
    }

    pub fn has_input_responses(&self) -> bool {
        self.input_responses.is_some()
    }

    /// The key and JSON text of each answer in `inputResponses`.
    pub fn input_responses(&self) -> Result<Vec<(String, String)>, Fault> {
        let text = self
            .input_responses
            .map_or("{}", |text| as_object(text.get()));
        let refuse = |cause: &str| Fault::invalid_params(format!("inputResponses{cause}"));
        check_value_count(text).map_err(|cause| refuse(&format!(" {cause}")))?;
        let document = Document::new(text).map_err(Fault::invalid_params)?;
        if document.root().json_type() != JsonType::Object {
            return Err(refuse(": expected an object"));
        }
        let read =
            |(key, answer): (Cow<'_, str>, crate::json::JsonRef<'_>)| match answer.json_type() {
                JsonType::Object => Ok((key.into_owned(), answer.text().to_owned())),
                _ => Err(refuse(&format!(": {key}: expected an object"))),
            };
        document.root().members().map(read).collect()
    }
}

#[derive(Deserialize)]
pub(crate) struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    pub version: Option<Text<'a>>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub capabilities: Option<Object<Declared>>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    pub log_level: Option<LoggingLevel>,
    #[serde(borrow, rename = "progressToken")]
    pub progress_token: Option<&'a RawValue>,
    #[cfg(feature = "otel")]
    #[serde(borrow)]
    pub traceparent: Option<&'a RawValue>,
    #[cfg(feature = "otel")]
    #[serde(borrow)]
    pub tracestate: Option<&'a RawValue>,
    #[cfg(feature = "otel")]
    #[serde(borrow)]
    pub baggage: Option<&'a RawValue>,
}
