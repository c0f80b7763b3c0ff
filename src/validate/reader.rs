//! Has the Rust type read a text, and reports how that went.

use std::any::Any;
use std::ops::Range;

use serde::de::{DeserializeSeed, IgnoredAny};
use serde_json::de::StrRead;

use super::failures::{Failures, Observed, observe};
use super::guard::Reading;
use super::plan::{ANY, NodeId, Plan, ROOT};
use super::problems::{Problem, Segment, shown};
use super::strict::Strict;
use super::{flatten, marks};
use crate::util::text::clip;
use crate::wire::json::JsonBuffer;
use crate::wire::json::{Document, JsonType};

/// JSON text, whose values are checked as they are read.
#[doc(hidden)]
pub struct Source<'a, 'de>(Strict<'a, &'a mut serde_json::Deserializer<StrRead<'de>>>);

/// The argument type's value, for whoever knows that type.
pub type Arguments = Box<dyn Any>;

/// Writes each argument's value as JSON text, if its type can, beside its key. A flattened one has no key.
pub type WriteBack = fn(Arguments) -> Vec<(&'static str, Option<String>)>;

impl<'de> Source<'_, 'de> {
    /// The only code here that is compiled for each argument type. [`take`] undoes it.
    pub(crate) fn read<S>(self, seed: S) -> serde_json::Result<Arguments>
    where
        S: DeserializeSeed<'de, Value: 'static>,
    {
        match seed.deserialize(self.0) {
            Ok(value) => Ok(Box::new(Some(value))),
            Err(Observed(error)) => Err(error),
        }
    }
}

/// Written out, as each call of a combinator would be compiled again for every type.
pub fn take<T: 'static>(mut arguments: Arguments) -> T {
    if let Some(slot) = arguments.downcast_mut::<Option<T>>()
        && let Some(value) = slot.take()
    {
        return value;
    }
    unreachable!("arguments are taken once, as the type that read them")
}

/// The Rust side of some arguments.
pub(crate) struct Reader<'f> {
    pub read: &'f dyn Fn(Source<'_, '_>) -> serde_json::Result<Arguments>,
    /// `None` if all the types are the standard library's, which read just what their schemas say.
    pub write_back: Option<WriteBack>,
}

/// One read of a text.
pub(super) struct Attempt {
    pub outcome: Result<Arguments, Refusal>,
    pub failures: Failures,
}

/// Why the Rust type refused a text.
pub(super) struct Refusal {
    /// `None` if serde was stopped because it tried too many variants.
    error: Option<serde_json::Error>,
    /// The position of the refused value in each array or object around it, outermost first.
    trail: Vec<usize>,
    /// The text that was read, if that is not the one that was given.
    regrouped: Option<String>,
}

impl Reader<'_> {
    /// Reads arguments that need no second look from the start of `text`, and gives their length.
    pub(super) fn read_in_one_pass(&self, plan: &Plan, text: &str) -> Option<(Arguments, usize)> {
        let (reading, mut json) = (Reading::new(plan), serde_json::Deserializer::from_str(text));
        let (outcome, failures) = self.run(plan, &reading, ROOT, &mut json, text.len());
        let may_have_dropped = failures.count > 0 && reading.has_unproven_members.get();
        let arguments = outcome?.ok().filter(|_| !may_have_dropped)?;
        Some((arguments, json.into_iter::<IgnoredAny>().byte_offset()))
    }

    /// Reads what the walker wrote. `numbers` are the places of those that may need marks.
    pub(super) fn read_checked(
        &self,
        plan: &Plan,
        text: &str,
        numbers: &[Range<usize>],
    ) -> Attempt {
        let plain = self.attempt(plan, text, false);
        if numbers.is_empty() || (plain.outcome.is_ok() && plain.failures.count == 0) {
            return plain;
        }
        let marked = self.attempt(plan, &marks::apply(text, numbers), true);
        let cost = |it: &Attempt| (it.outcome.is_err(), it.failures.count);
        let got_further = |(marked, plain): (&Refusal, &Refusal)| marked.trail > plain.trail;
        let refusals = marked
            .outcome
            .as_ref()
            .err()
            .zip(plain.outcome.as_ref().err());
        match cost(&marked) < cost(&plain) || refusals.is_some_and(got_further) {
            true => marked,
            false => plain,
        }
    }

    fn attempt(&self, plan: &Plan, text: &str, is_marked: bool) -> Attempt {
        let is_named = |key: &str| {
            plan.nodes[ROOT]
                .objects()
                .any(|root| root.find(key).is_some())
        };
        let regrouped =
            (!plan.flattened.is_empty()).then(|| flatten::regroup(text, &plan.flattened, is_named));
        let text = regrouped.as_deref().unwrap_or(text);
        let mut reading = Reading::new(plan);
        (reading.is_checked_already, reading.is_marked) = (true, is_marked);
        let mut json = serde_json::Deserializer::from_str(text);
        let (outcome, failures) = self.run(plan, &reading, ANY, &mut json, text.len());
        let outcome = outcome
            .map_or(Err(None), |it| it.map_err(Some))
            .map_err(|error| Refusal {
                error,
                trail: reading.into_trail(),
                regrouped,
            });
        Attempt { outcome, failures }
    }

    fn run(
        &self,
        plan: &Plan,
        reading: &Reading<'_>,
        start: NodeId,
        json: &mut serde_json::Deserializer<StrRead<'_>>,
        bytes: usize,
    ) -> (Option<serde_json::Result<Arguments>>, Failures) {
        let source = Source(Strict::new(json, reading.guard(start)));
        observe(bytes, plan.widest_union, || (self.read)(source))
    }

    /// What was read, as an argument object again. It lacks those whose types cannot be written.
    pub(super) fn written(&self, arguments: Arguments) -> Vec<u8> {
        let mut out = vec![b'{'];
        for (key, json) in self
            .write_back
            .map(|write| write(arguments))
            .unwrap_or_default()
        {
            let members = json
                .as_deref()
                .and_then(|it| it.strip_prefix('{')?.strip_suffix('}'));
            match (key, &json, members) {
                ("", _, None | Some("")) | (_, None, _) => continue,
                ("", _, Some(members)) => out.put(members).put(","),
                (key, Some(json), _) => out.put_key(key).put(json).put(","),
            };
        }
        out.close(b'}');
        out
    }
}

impl Refusal {
    pub fn message(&self) -> String {
        let Some(error) = &self.error else {
            return "too many ways to read these arguments; send a simpler structure".into();
        };
        let mut message = error.to_string();
        let position = format!(" at line {} column {}", error.line(), error.column());
        message.truncate(message.strip_suffix(&position).unwrap_or(&message).len());
        message
    }

    /// The problem that this reports in `text`.
    pub fn locate(&self, text: &str) -> Problem {
        let document = Document::new(self.regrouped.as_deref().unwrap_or(text));
        let Some(document) = document.ok().filter(|_| self.error.is_some()) else {
            return Problem::at_root(self.message());
        };
        let (mut value, mut path) = (document.root(), Vec::new());
        for &index in &self.trail {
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
        let message = format!(
            "{}; got {}",
            clip(&self.message(), 200),
            shown(value.text())
        );
        Problem::from_reader(path, message)
    }
}
