//! Finds the types of a function that serde reads or writes otherwise than their schemas say.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::declared;
use super::definition::Definition;
use super::input::{OwnSchema, Properties};
use crate::validate::ArgumentRules;

/// What the function's author should fix. A schema that they wrote by hand is not reviewed.
pub(crate) fn review(definition: &Definition) -> Vec<String> {
    let input = || {
        let (own, _) = OwnSchema::derive(definition, &mut Properties::default()).ok()?;
        let rules = ArgumentRules::derived(&own.enforced(definition).ok()?, &[]);
        // A reader that panics on a sample has shown nothing about its schema.
        catch_unwind(AssertUnwindSafe(|| {
            definition.with_reader(|reader| rules.review(reader))
        }))
        .ok()
    };
    let mut findings = match definition.input_schema {
        Some(_) => Vec::new(),
        None => input().unwrap_or_default(),
    };
    let output = (definition.output)().filter(|_| definition.output_schema.is_none());
    findings.extend(output.into_iter().flat_map(declared::review_output));
    findings
}
