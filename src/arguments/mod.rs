//! Reads a call's arguments as models send them.
//!
//! A well-formed call goes straight from its text into the Rust type, through a wrapper that checks
//! each value against a [`Plan`] of the schema as it passes. Whatever the wrapper refuses or cannot
//! decide goes to the [`Walker`], which repairs slips and lists every problem.

mod compile;
mod effort;
mod guard;
mod objects;
mod plan;
mod probe;
mod problems;
mod references;
mod results;
mod soundness;
mod strict;
mod text;
mod validator;
mod walk;

use std::any::Any;

use serde::de::{DeserializeSeed, IgnoredAny};
use serde_json::Value;
use serde_json::de::StrRead;
use serde_json::value::RawValue;

use guard::Reading;
use plan::{ANY, NodeId, Plan, ROOT};
use problems::Problem;
use strict::Strict;
use validator::Validator;
use walk::Walker;

pub use problems::ArgumentError;
pub(crate) use results::ResultRules;
pub(crate) use soundness::check_schema;
pub(crate) use text::{Member, members};

/// What one tool, prompt or resource template accepts as arguments.
pub(crate) struct ArgumentRules {
    /// The plan, or why the schema is unusable.
    plan: Result<Plan, String>,
    /// Whether trying the text as it is would mostly be wasted.
    always_repairs: bool,
}

/// JSON text, whose values are checked as they are read.
#[doc(hidden)]
pub struct Source<'a, 'de>(Strict<'a, &'a mut serde_json::Deserializer<StrRead<'de>>>);

/// The argument type's value, for whoever knows that type.
pub(crate) type Arguments = Box<dyn Any>;

/// Deserialises into the argument type.
type Deserialise<'f> = dyn Fn(Source<'_, '_>) -> serde_json::Result<Arguments> + 'f;

impl<'de> Source<'_, 'de> {
    /// The only code here that is compiled for each argument type. [`take`] undoes it.
    pub(crate) fn read<S>(self, seed: S) -> serde_json::Result<Arguments>
    where
        S: DeserializeSeed<'de, Value: 'static>,
    {
        match seed.deserialize(self.0) {
            Ok(value) => Ok(Box::new(Some(value))),
            Err(error) => Err(error),
        }
    }
}

/// Written out, as each call of a combinator would be compiled again for every type.
pub(crate) fn take<T: 'static>(mut arguments: Arguments) -> T {
    if let Some(slot) = arguments.downcast_mut::<Option<T>>()
        && let Some(value) = slot.take()
    {
        return value;
    }
    unreachable!("arguments are taken once, as the type that read them")
}

/// Why the argument type refused a text.
struct Refusal {
    error: serde_json::Error,
    /// The position of the refused value in each array or object around it, outermost first.
    trail: Vec<usize>,
}

impl Refusal {
    fn message(&self) -> String {
        let (error, mut message) = (&self.error, self.error.to_string());
        let position = format!(" at line {} column {}", error.line(), error.column());
        message.truncate(message.strip_suffix(&position).unwrap_or(&message).len());
        message
    }
}

impl ArgumentRules {
    /// Rules for a type, from the root schema that schemars derives for it.
    pub fn new(raw_schema: Value, ignored_keys: &[String]) -> Self {
        let schema = mcp_lathe_schema::portable::enforced(raw_schema).map_err(|e| e.to_string());
        Self::of(schema.and_then(|schema| compile::plan(&schema, true, ignored_keys)))
    }

    /// Rules that enforce a schema as its author wrote it.
    pub fn supplied(schema: Value, ignored_keys: &[String]) -> Self {
        Self::of(compile::plan(&schema, false, ignored_keys))
    }

    /// Rules that refuse every call, as there is no schema to go by.
    pub(crate) fn unusable(reason: String) -> Self {
        Self::of(Err(reason))
    }

    fn of(plan: Result<Plan, String>) -> Self {
        Self {
            plan,
            always_repairs: false,
        }
    }

    /// The same rules for values that all come as strings, as those of prompts and URIs do.
    pub(crate) fn for_strings(self) -> Self {
        Self {
            always_repairs: self
                .plan
                .as_ref()
                .is_ok_and(Plan::requires_more_than_strings),
            ..self
        }
    }

    /// Whether the schema alone keeps arguments within this many levels.
    pub fn nests_within(&self, levels: usize) -> bool {
        self.plan
            .as_ref()
            .is_ok_and(|plan| plan.nests_within(ROOT, levels))
    }

    /// Deserialises arguments that need no repair from the start of `text`, and gives their length.
    pub(crate) fn read_start(
        &self,
        text: &str,
        deserialise: &Deserialise<'_>,
    ) -> Option<(Arguments, usize)> {
        let plan = self
            .plan
            .as_ref()
            .ok()
            .filter(|plan| plan.whole.is_none())?;
        let mut json = serde_json::Deserializer::from_str(text);
        let reading = Reading::new(plan);
        let arguments = deserialise(Source(Strict::new(&mut json, reading.guard(ROOT)))).ok()?;
        Some((arguments, json.into_iter::<IgnoredAny>().byte_offset()))
    }

    /// Deserialises `raw`, the JSON text of the arguments, after any repairs that it needs.
    pub(crate) fn read(
        &self,
        raw: &str,
        deserialise: &Deserialise<'_>,
    ) -> Result<Arguments, ArgumentError> {
        let plan = self
            .plan
            .as_ref()
            .map_err(|reason| ArgumentError::unusable_schema(reason))?;
        let needs_walk = plan.whole.is_some() || self.always_repairs;
        if !needs_walk && let Ok(arguments) = attempt(plan, ROOT, raw, deserialise) {
            return Ok(arguments);
        }
        let raw: &RawValue = serde_json::from_str(raw).map_err(|error| {
            ArgumentError::new(vec![Problem::at_root(format!("not valid JSON: {error}"))])
        })?;
        let mut read = |text: &str| attempt(plan, ANY, text, deserialise).map(drop);

        let (repaired, problems) = Walker::run(plan, raw.get(), &mut read, false);
        let mut refusal = None;
        if problems.is_empty() {
            match attempt(plan, ANY, &repaired, deserialise) {
                Ok(arguments) => return Ok(arguments),
                Err(refused) => refusal = Some(probe::locate(&repaired, refused)),
            }
        }
        // The call has failed, so it is worth asking the Rust type about each string too.
        let (_, mut problems) = Walker::run(plan, raw.get(), &mut read, true);
        problems::add_new(&mut problems, refusal);
        Err(ArgumentError::new(problems))
    }
}

/// Deserialises `text`, checking it against the node `start` on the way.
fn attempt(
    plan: &Plan,
    start: NodeId,
    text: &str,
    deserialise: &Deserialise<'_>,
) -> Result<Arguments, Refusal> {
    let reading = Reading::new(plan);
    let mut json = serde_json::Deserializer::from_str(text);
    let outcome = deserialise(Source(Strict::new(&mut json, reading.guard(start))));
    outcome
        .and_then(|arguments| json.end().map(|()| arguments))
        .map_err(|error| Refusal {
            error,
            trail: reading.into_trail(),
        })
}
