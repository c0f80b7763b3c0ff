//! Deserialises the Rust type from a text, and reports the errors that serde raised.

use std::any::Any;
use std::ops::Range;

use serde::de::{DeserializeSeed, IgnoredAny};
use serde_json::de::StrRead;

use super::checker::ReadState;
use super::plan::{ANY, NodeId, Plan, ROOT};
use super::problems::{Problem, Segment, describe_value};
use super::serde_errors::{Counted, SerdeErrors, count_errors};
use super::strict::Strict;
use super::{encoded_numbers, flatten};
use crate::util::text::clip;
use crate::wire::json::{Document, JsonBuffer, JsonType};

/// JSON text, whose values are checked as they are read.
#[doc(hidden)]
pub struct Source<'a, 'de>(Strict<'a, &'a mut serde_json::Deserializer<StrRead<'de>>>);

/// The deserialised arguments with their type erased. [`take`] recovers the value.
pub type Arguments = Box<dyn Any>;

/// Serialises the arguments again, as pairs of key and JSON text. The text is `None` for a type that
/// cannot be serialised, and the key is empty for a flattened parameter.
pub type WriteBack = fn(Arguments) -> Vec<(&'static str, Option<String>)>;

impl<'de> Source<'_, 'de> {
    /// The only code here that is compiled for each argument type, so it is kept small.
    pub(crate) fn read<S>(self, seed: S) -> serde_json::Result<Arguments>
    where
        S: DeserializeSeed<'de, Value: 'static>,
    {
        match seed.deserialize(self.0) {
            Ok(value) => Ok(Box::new(Some(value))),
            Err(Counted(error)) => Err(error),
        }
    }
}

/// Unboxes the arguments. It avoids combinators, which would be compiled again for every type.
pub fn take<T: 'static>(mut arguments: Arguments) -> T {
    if let Some(slot) = arguments.downcast_mut::<Option<T>>()
        && let Some(value) = slot.take()
    {
        return value;
    }
    unreachable!("arguments are taken once, as the type that read them")
}

/// Type-erased functions that deserialise and serialise one function's arguments.
pub(crate) struct Reader<'f> {
    pub read: &'f dyn Fn(Source<'_, '_>) -> serde_json::Result<Arguments>,
    /// `None` if all the types are the standard library's, which read just what their schemas say.
    pub write_back: Option<WriteBack>,
}

/// One read of a text.
pub(super) struct Attempt {
    pub outcome: Result<Arguments, ReadError>,
    pub errors: SerdeErrors,
}

/// Why the Rust type refused a text.
pub(super) struct ReadError {
    /// `None` if serde was stopped because it tried too many variants.
    error: Option<serde_json::Error>,
    /// The position of the refused value in each array or object around it, outermost first.
    error_path: Vec<usize>,
    /// The text that serde read, if flattened parameters were regrouped in it.
    regrouped: Option<String>,
}

impl Reader<'_> {
    /// Reads valid arguments from the start of `text`. Also returns their length in bytes.
    pub(super) fn read_in_one_pass(&self, plan: &Plan, text: &str) -> Option<(Arguments, usize)> {
        let (state, mut json) = (
            ReadState::new(plan),
            serde_json::Deserializer::from_str(text),
        );
        let (outcome, errors) = self.deserialize(plan, &state, ROOT, &mut json, text.len());
        let may_have_dropped = errors.count > 0 && state.has_unproven_members.get();
        let arguments = outcome?.ok().filter(|_| !may_have_dropped)?;
        Some((arguments, json.into_iter::<IgnoredAny>().byte_offset()))
    }

    /// Reads a text that the walker has checked. On errors, retries with `numbers` encoded.
    pub(super) fn read_checked(
        &self,
        plan: &Plan,
        text: &str,
        numbers: &[Range<usize>],
    ) -> Attempt {
        let plain = self.attempt(plan, text, false);
        if numbers.is_empty() || (plain.outcome.is_ok() && plain.errors.count == 0) {
            return plain;
        }
        let encoded = self.attempt(plan, &encoded_numbers::encode(text, numbers), true);
        let cost = |it: &Attempt| (it.outcome.is_err(), it.errors.count);
        let got_further =
            |(encoded, plain): (&ReadError, &ReadError)| encoded.error_path > plain.error_path;
        let refusals = Option::zip(encoded.outcome.as_ref().err(), plain.outcome.as_ref().err());
        match cost(&encoded) < cost(&plain) || refusals.is_some_and(got_further) {
            true => encoded,
            false => plain,
        }
    }

    fn attempt(&self, plan: &Plan, text: &str, is_encoded: bool) -> Attempt {
        let root = &plan.nodes[ROOT];
        let is_named = |key: &str| root.objects().any(|it| it.find(key).is_some());
        let regrouped =
            (!plan.flattened.is_empty()).then(|| flatten::regroup(text, &plan.flattened, is_named));
        let text = regrouped.as_deref().unwrap_or(text);
        let mut state = ReadState::new(plan);
        (state.is_checked_already, state.is_encoded) = (true, is_encoded);
        let mut json = serde_json::Deserializer::from_str(text);
        let (outcome, errors) = self.deserialize(plan, &state, ANY, &mut json, text.len());
        let outcome = outcome
            .map_or(Err(None), |it| it.map_err(Some))
            .map_err(|error| ReadError {
                error,
                error_path: state.into_trail(),
                regrouped,
            });
        Attempt { outcome, errors }
    }

    fn deserialize(
        &self,
        plan: &Plan,
        state: &ReadState<'_>,
        start: NodeId,
        json: &mut serde_json::Deserializer<StrRead<'_>>,
        bytes: usize,
    ) -> (Option<serde_json::Result<Arguments>>, SerdeErrors) {
        let source = Source(Strict::new(json, state.checker(start)));
        count_errors(bytes, plan.widest_union, || (self.read)(source))
    }

    /// Serialises the arguments as one object, leaving out those whose types cannot be serialised.
    pub(super) fn written(&self, arguments: Arguments) -> Vec<u8> {
        let mut out = vec![b'{'];
        let fields = self.write_back.map(|write| write(arguments));
        for (key, json) in fields.unwrap_or_default() {
            let Some(json) = json else { continue };
            let members = json.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            match (key, members) {
                ("", None | Some("")) => continue,
                ("", Some(members)) => out.put(members).put(","),
                _ => out.put_key(key).put(&json).put(","),
            };
        }
        out.close(b'}');
        out
    }
}

impl ReadError {
    pub fn message(&self) -> String {
        let Some(error) = &self.error else {
            return "too many ways to read these arguments; send a simpler structure".into();
        };
        let mut message = error.to_string();
        let position = format!(" at line {} column {}", error.line(), error.column());
        message.truncate(message.strip_suffix(&position).unwrap_or(&message).len());
        message
    }

    /// This error as a problem, at the path in `text` of the value that caused it.
    pub fn locate(&self, text: &str) -> Problem {
        let document = Document::new(self.regrouped.as_deref().unwrap_or(text));
        let Some(document) = document.ok().filter(|_| self.error.is_some()) else {
            return Problem::at_root(self.message());
        };
        let (mut value, mut path) = (document.root(), Vec::new());
        for &index in &self.error_path {
            let child = match value.json_type() {
                JsonType::Object => value.members().nth(index).map(|(key, member)| {
                    let is_group = self.regrouped.is_some() && key.starts_with(flatten::KEY_PREFIX);
                    (member, (!is_group).then(|| Segment::key(&key)))
                }),
                _ => (value.children().nth(index)).map(|item| (item, Some(Segment::Index(index)))),
            };
            let Some((child, segment)) = child else { break };
            value = child;
            path.extend(segment);
        }
        let (message, got) = (self.message(), describe_value(value.text()));
        Problem::from_reader(path, format!("{}; got {got}", clip(&message, 200)))
    }
}
