//! Validates, repairs and deserialises a call's arguments, and validates structured results.
//!
//! A well-formed call goes straight from its text into the Rust type, through a wrapper that checks
//! each value against a [`Plan`] of the schema as it passes. Whatever the wrapper refuses or cannot
//! decide gets a [`SecondPass`], which repairs slips and lists every problem.

mod audit;
mod checker;
mod compile;
mod encoded_numbers;
pub(crate) mod finite;
mod flatten;
mod instance;
mod interrupt;
mod own_readers;
mod plan;
mod problems;
mod reader;
mod results;
mod review;
mod second_pass;
mod serde_errors;
mod strict;
mod validator;
mod walk;

use serde_json::Value;

use plan::{Plan, ROOT};
use problems::Problem;
use second_pass::SecondPass;

use crate::wire::json::Document;

pub use problems::ArgumentError;
pub(crate) use reader::Reader;
pub use reader::{Arguments, Source, WriteBack, take};
pub(crate) use results::ResultRules;
pub(crate) use review::samples_of;
pub(crate) use validator::check_schema;

/// What one tool, prompt or resource template accepts as arguments.
pub(crate) struct ArgumentRules {
    /// The plan, or why the schema is unusable.
    plan: Result<Plan, String>,
    /// If the author supplied the schema, the plan derived from the function's Rust types.
    own_plan: Option<Plan>,
    /// Whether one pass cannot read the arguments, or would mostly be wasted.
    needs_second_pass: bool,
}

impl ArgumentRules {
    /// Rules for a type, from its [enforced](mcp_lathe_schema::portable::enforced) schema.
    pub fn derived(schema: &Value, ignored_keys: &[String]) -> Self {
        Self::new(compile::plan(schema, true, ignored_keys), None)
    }

    /// Rules that enforce a schema as its author wrote it. `own` is that of the function's types.
    pub fn supplied(schema: &Value, own: Option<&Value>, ignored_keys: &[String]) -> Self {
        let own_plan = own.and_then(|own| compile::plan(own, true, &[]).ok());
        Self::new(compile::plan(schema, false, ignored_keys), own_plan)
    }

    /// Rules that refuse every call, for a schema that could not be built.
    pub fn unusable(reason: String) -> Self {
        Self::new(Err(reason), None)
    }

    fn new(plan: Result<Plan, String>, own_plan: Option<Plan>) -> Self {
        let needs_whole_text = |plan: &Plan| plan.validator.is_some() || !plan.flattened.is_empty();
        let may_misread = |own: &Plan| !own.flattened.is_empty() || own.has_unions();
        Self {
            needs_second_pass: plan.iter().any(needs_whole_text)
                || own_plan.iter().any(may_misread),
            plan,
            own_plan,
        }
    }

    /// The same rules for values that all come as strings, as those of prompts and URIs do.
    pub fn for_strings(mut self) -> Self {
        self.needs_second_pass |= self.plan.iter().any(Plan::requires_more_than_strings);
        self
    }

    /// Whether the schema alone keeps arguments within this many levels.
    pub fn nests_within(&self, levels: usize) -> bool {
        self.plan
            .as_ref()
            .is_ok_and(|plan| plan.nests_within(ROOT, levels))
    }

    /// Reads arguments from the start of `text` in one pass. Also returns their length in bytes.
    pub fn read_start(&self, text: &str, reader: &Reader<'_>) -> Option<(Arguments, usize)> {
        if self.needs_second_pass {
            return None;
        }
        reader.read_in_one_pass(self.plan.as_ref().ok()?, text)
    }

    /// Deserialises the JSON text of the arguments, after any repairs that it needs.
    pub fn read(&self, text: &str, reader: &Reader<'_>) -> Result<Arguments, ArgumentError> {
        match self.read_start(text, reader) {
            Some((arguments, length)) if length == text.trim_ascii_end().len() => Ok(arguments),
            _ => self.read_in_second_pass(text, reader),
        }
    }

    fn read_in_second_pass(
        &self,
        text: &str,
        reader: &Reader<'_>,
    ) -> Result<Arguments, ArgumentError> {
        let plan = self.plan.as_ref().map_err(ArgumentError::unusable_schema)?;
        let not_json = |error| vec![Problem::at_root(format!("not valid JSON: {error}"))];
        let document = Document::new(text).map_err(|error| ArgumentError::new(not_json(error)))?;
        let pass = SecondPass {
            own_plan: self.own_plan.as_ref(),
            ..SecondPass::new(plan, reader, document.root())
        };
        pass.run().map_err(ArgumentError::new)
    }

    /// Whether the type has a union, which serde might read as another variant than was written.
    pub fn has_unions(&self) -> bool {
        self.plan.as_ref().is_ok_and(Plan::has_unions)
    }

    /// Whether serde would lose part of `text`, which the type itself wrote.
    pub fn misreads(&self, text: &str, reader: &Reader<'_>) -> bool {
        let (Ok(plan), Ok(document)) = (&self.plan, Document::new(text)) else {
            return false;
        };
        let pass = SecondPass::new(plan, reader, document.root());
        pass.find_data_loss().is_some()
    }
}
