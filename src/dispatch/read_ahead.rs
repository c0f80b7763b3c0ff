//! Reads the arguments of a large call in one pass.
//!
//! The envelope's parser would scan them once just to find their end. So they are first read into
//! their type, which finds the end too, and the envelope is parsed from the text around them.
//! An unusual message skips this, and is scanned twice.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::Dispatcher;
use crate::Context;
use crate::call::Call;
use crate::call::item::Entry;
use crate::call::peer::Peer;
use crate::call::supervise::catch_panic;
use crate::util::sync::read;
use crate::validate::Arguments;
use crate::wire::headers;
use crate::wire::json::nesting;
use crate::wire::object::{call_tool_request, call_tool_request_params};
use crate::wire::session::ClientProfile;

/// Below this size a second scan is cheaper than reading ahead.
const MIN_BYTES: usize = 2048;
/// The message and its `params`.
const ENCLOSING_LEVELS: usize = 2;

pub(crate) struct ReadAhead<'a> {
    /// The message with `{}` for its arguments.
    pub remainder: String,
    pub arguments: &'a str,
    /// The tool was named before the envelope was checked, so it is a guess.
    entry: Arc<Entry>,
    value: Cell<Option<Arguments>>,
}

impl ReadAhead<'_> {
    /// The arguments as their Rust type, if they were read for this entry.
    pub fn value_for(&self, entry: &Entry) -> Option<Arguments> {
        self.value
            .take()
            .filter(|_| std::ptr::eq(entry, &*self.entry))
    }
}

impl Dispatcher {
    pub(super) fn read_ahead<'a>(&self, peer: &Arc<Peer>, text: &'a str) -> Option<ReadAhead<'a>> {
        if text.len() < MIN_BYTES {
            return None;
        }
        let (name, rest) = up_to_arguments(text)?;
        let name = name.or_else(|| str::from_utf8(peer.header(headers::NAME).ok()??).ok())?;
        let entry = read(&self.server.catalog).tools.get(name)?.clone();
        // Not even the author's `Deserialize` runs before their guards.
        if !entry.hooks.is_empty() || !peer.may_use(&entry.item.scopes) {
            return None;
        }
        // Handles among the arguments need the server's keys and the caller.
        let context = Context::new(
            Arc::new(Call::new(
                self.server.clone(),
                peer.clone(),
                ClientProfile::UNKNOWN,
            )),
            None,
        );
        let (value, length) = catch_panic(&context, || {
            entry
                .definition()
                .with_reader(|reader| entry.rules().read_start(rest, reader))
        })
        .ok()??;
        let (arguments, after) = rest.split_at(length);
        let depth = self.server.limits.nesting.checked_sub(ENCLOSING_LEVELS)?;
        if !entry.rules().nests_within(depth) && nesting::exceeds(arguments.as_bytes(), depth) {
            return None;
        }
        let remainder = [&text[..text.len() - rest.len()], "{}", after].concat();
        Some(ReadAhead {
            remainder,
            arguments,
            entry,
            value: Cell::new(Some(value)),
        })
    }
}

/// `params.name` if it comes first, and the text from the value of `params.arguments` on.
fn up_to_arguments(text: &str) -> Option<(Option<&str>, &str)> {
    let mut found = Found::default();
    let _stopped = Search {
        found: &mut found,
        is_in_params: false,
    }
    .deserialize(&mut serde_json::Deserializer::from_str(text));
    let key = found.arguments_key?;
    let after_key = &text[key.as_ptr().addr() - text.as_ptr().addr() + key.len()..];
    let rest = after_key
        .strip_prefix('"')?
        .trim_start_matches(JSON_SPACE)
        .strip_prefix(':')?
        .trim_start_matches(JSON_SPACE);
    rest.starts_with('{').then_some((found.name, rest))
}

const JSON_SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

#[derive(Default)]
struct Found<'a> {
    name: Option<&'a str>,
    /// Borrowed from the message, so it tells its place there.
    arguments_key: Option<&'a str>,
}

struct Search<'f, 'a> {
    found: &'f mut Found<'a>,
    is_in_params: bool,
}

impl<'a> DeserializeSeed<'a> for Search<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Search<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<&str>()? {
            match (self.is_in_params, key) {
                (false, key) if key == call_tool_request::PARAMS.name => {
                    return map.next_value_seed(Search {
                        is_in_params: true,
                        ..self
                    });
                }
                (true, key) if key == call_tool_request_params::NAME.name => {
                    self.found.name = Some(map.next_value()?)
                }
                (true, key) if key == call_tool_request_params::ARGUMENTS.name => {
                    self.found.arguments_key = Some(key);
                    break;
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        // An error is the only way to make the parser stop.
        Err(de::Error::custom(""))
    }
}
