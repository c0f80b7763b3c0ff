//! The passes that lead from a JSON Schema to flat, named definitions.

pub mod correct;
mod find_any_json;
mod flatten_unions;
pub mod name_inline_types;
pub mod read;
mod refuse_loops;
mod wrap_recursive_aliases;

use serde_json::Value;

use super::shape::Definitions;
use crate::Error;

type Pass = fn(&mut Definitions) -> Result<(), Error>;

/// What comes between `read` and `name_inline_types`, in order.
const PASSES: [Pass; 4] = [
    refuse_loops::run,
    flatten_unions::run,
    find_any_json::run,
    wrap_recursive_aliases::run,
];

pub fn definitions(corrected: &Value) -> Result<Definitions, Error> {
    let mut definitions = read::run(corrected)?;
    simplify(&mut definitions)?;
    name_inline_types::run(&mut definitions)?;
    Ok(definitions)
}

pub fn simplify(definitions: &mut Definitions) -> Result<(), Error> {
    PASSES.iter().try_for_each(|pass| pass(definitions))
}

#[cfg(test)]
/// The shapes that `pass` makes of some definitions, in the order of their names.
fn after(pass: Pass, definitions: Value) -> Vec<super::shape::Shape> {
    let mut definitions = read::run(&serde_json::json!({ "$defs": definitions })).unwrap();
    pass(&mut definitions).unwrap();
    definitions.into_values().map(|it| it.shape).collect()
}

/// Demands that `pass` makes the first definitions the same as the second.
#[cfg(test)]
fn assert_rewrites(pass: Pass, before: Value, expected: Value) {
    assert_eq!(after(pass, before), after(|_| Ok(()), expected));
}
