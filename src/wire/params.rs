//! The one reader of `params` and `_meta`, whatever the method. Members stay text until they are asked for.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::json::{Document, Entries, Raw, ToJson};
use super::object::{call_tool_request_params, request_params};
use super::{Member, RpcError, status};

/// The most JSON values in what becomes a tree before a function sees it, such as answers to questions.
const MAX_VALUES: usize = 10_000;

/// A string that borrows unless it has escapes, which `Option<Cow>` alone does not.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The members of an object, as JSON text. `[]` is an empty one, as PHP writes that.
#[derive(Default)]
pub(crate) struct Members<'a> {
    /// The key that it stands under, for errors. Empty for `params` itself.
    name: &'static str,
    members: Vec<(Cow<'a, str>, &'a str)>,
}

#[derive(Default)]
pub(crate) struct Params<'a> {
    members: Members<'a>,
    /// Every request has it, so it is read in the same pass.
    pub meta: Members<'a>,
}

impl<'a> Deref for Params<'a> {
    type Target = Members<'a>;

    fn deref(&self) -> &Members<'a> {
        &self.members
    }
}

impl<'de> Deserialize<'de> for Params<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ObjectNamed("").deserialize(deserializer)
    }
}

struct ObjectNamed(&'static str);

impl<'de> DeserializeSeed<'de> for ObjectNamed {
    type Value = Params<'de>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Params<'de>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ObjectNamed {
    type Value = Params<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Params<'de>, A::Error> {
        let (mut members, mut meta, name) = (Vec::new(), Members::default(), self.0);
        let mut has_meta = false;
        while let Some(Text(key)) = map.next_key()? {
            if members.len() == MAX_VALUES {
                return Err(Error::custom(format!(
                    "it has more than {MAX_VALUES} members"
                )));
            } else if name.is_empty() && key == request_params::META.name {
                if std::mem::replace(&mut has_meta, true) {
                    return Err(Error::duplicate_field(request_params::META.name));
                }
                let read = map.next_value_seed(Self(request_params::META.name))?;
                meta = read.members;
            } else {
                members.push((key, map.next_value::<&RawValue>()?.get()));
            }
        }
        // A gateway might go by the other of two members.
        members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if let Some(pair) = members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::custom(format!("duplicate field `{}`", pair[0].0)));
        }
        let members = Members { name, members };
        Ok(Params { members, meta })
    }

    fn visit_unit<E>(self) -> Result<Params<'de>, E> {
        Ok(Params::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Params<'de>, A::Error> {
        match items.next_element::<IgnoredAny>()? {
            None => Ok(Params::default()),
            Some(_) => Err(Error::invalid_type(Unexpected::Seq, &self)),
        }
    }
}

impl<'a> Members<'a> {
    pub fn get(&self, member: Member) -> Field<'a> {
        self.named(member.name)
    }

    /// For a key that no schema has.
    pub fn named(&self, name: &'static str) -> Field<'a> {
        let json = self
            .iter()
            .find(|(key, _)| *key == name)
            .map(|(_, json)| json);
        Field {
            parent: self.name,
            name,
            json,
        }
    }

    /// Each key, with the JSON text of its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.members.iter().map(|(key, json)| (&**key, *json))
    }

    pub fn to_json(&self) -> impl ToJson {
        Entries(self.iter().map(|(key, json)| (key, Raw(json))))
    }
}

impl<'a> Params<'a> {
    /// As JSON text. Absent, null and `[]` all mean none.
    pub fn arguments(&self) -> &'a str {
        let is_empty_list = |json: &str| {
            json.bytes()
                .filter(|it| !it.is_ascii_whitespace())
                .eq(*b"[]")
        };
        let json = self.get(call_tool_request_params::ARGUMENTS).json();
        json.filter(|json| !is_empty_list(json)).unwrap_or("{}")
    }

    /// Puts back the arguments that were cut out of the message before it was parsed.
    pub fn restore_arguments(&mut self, arguments: &'a str) {
        for (key, json) in &mut self.members.members {
            if key == call_tool_request_params::ARGUMENTS.name {
                *json = arguments;
            }
        }
    }
}

/// One member of `params`, or of an object in it. Null counts as absent.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    parent: &'static str,
    name: &'static str,
    json: Option<&'a str>,
}

impl<'a> Field<'a> {
    pub fn json(self) -> Option<&'a str> {
        self.json.filter(|json| *json != "null")
    }

    /// `cause` follows the member's path.
    pub fn error(self, cause: impl fmt::Display) -> RpcError {
        let dot = if self.parent.is_empty() { "" } else { "." };
        RpcError::invalid_params(format!("params.{}{dot}{}{cause}", self.parent, self.name))
    }

    pub fn missing(self) -> RpcError {
        self.error(" is missing")
    }

    pub fn text(self) -> Result<Option<Cow<'a, str>>, RpcError> {
        let plain = self
            .json()
            .and_then(|json| json.strip_prefix('"')?.strip_suffix('"'));
        if let Some(text) = plain.filter(|text| !text.contains('\\')) {
            return Ok(Some(text.into()));
        }
        let text = self
            .optional()
            .map_err(|it| it.with_status(status::BAD_REQUEST))?;
        Ok(text.map(|Text(text)| text))
    }

    pub fn required_text(self) -> Result<Cow<'a, str>, RpcError> {
        self.text()?.ok_or_else(|| self.missing())
    }

    /// An absent one is empty.
    pub fn object(self) -> Result<Members<'a>, RpcError> {
        let mut json = serde_json::Deserializer::from_str(self.json.unwrap_or("null"));
        let read = ObjectNamed(self.name).deserialize(&mut json);
        read.map(|it| it.members)
            .map_err(|error| self.error(format!(": {error}")))
    }

    pub fn required_object(self) -> Result<Members<'a>, RpcError> {
        self.json().ok_or_else(|| self.missing())?;
        self.object()
    }

    /// Builds a value, which must be small.
    pub fn optional<T: Deserialize<'a>>(self) -> Result<Option<T>, RpcError> {
        let Some(json) = self.json() else {
            return Ok(None);
        };
        check_value_count(json).map_err(|cause| self.error(format!(" {cause}")))?;
        self.parse(json)
    }

    pub fn required<T: Deserialize<'a>>(self) -> Result<T, RpcError> {
        self.optional()?.ok_or_else(|| self.missing())
    }

    /// A list of strings. Past `limit`, the error is `too_many`.
    pub fn strings(self, limit: usize, too_many: &str) -> Result<Option<Vec<String>>, RpcError> {
        let Some(json) = self.json() else {
            return Ok(None);
        };
        // A unit takes no memory, so this counts a list of any length for free.
        match self.parse::<Vec<IgnoredAny>>(json)?.len() > limit {
            true => Err(RpcError::invalid_params(too_many)),
            false => self.parse(json),
        }
    }

    /// The key and JSON text of each answer, if this is `inputResponses`.
    pub fn answers(self) -> Result<Vec<(String, String)>, RpcError> {
        self.optional::<IgnoredAny>()?;
        let answer = |(key, json): (&str, &str)| match json.starts_with('{') {
            true => Ok((key.to_owned(), json.to_owned())),
            false => Err(self.error(format!(".{key}: expected an object"))),
        };
        self.object()?.iter().map(answer).collect()
    }

    fn parse<T: Deserialize<'a>>(self, json: &'a str) -> Result<T, RpcError> {
        parse_with_path(json).map_err(|cause| self.error(format!(": {cause}")))
    }
}

/// Parses with an error that names the member at fault.
pub(crate) fn parse_with_path<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(
        |error| {
            // The position counts from the start of the member, which would mislead.
            let (line, column) = (error.inner().line(), error.inner().column());
            error
                .to_string()
                .replace(&format!(" at line {line} column {column}"), "")
        },
    )
}

/// The error completes a sentence about what was sent.
pub(crate) fn check_value_count(json: &str) -> Result<(), String> {
    // A value takes two bytes with its comma.
    if json.len() > 2 * MAX_VALUES && Document::new(json).is_ok_and(|it| it.values() > MAX_VALUES) {
        return Err(format!("holds more than {MAX_VALUES} JSON values"));
    }
    Ok(())
}
