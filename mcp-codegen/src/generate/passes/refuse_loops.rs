//! Refuses references that never reach a value, so that later passes can follow them freely.

use std::collections::HashMap;

use mcp_lathe_schema::resolve::ResolveError;

use crate::Error;
use crate::generate::shape::{Definitions, MAX_DEPTH, Shape, schema_error};

pub fn run(definitions: &mut Definitions) -> Result<(), Error> {
    let mut heights = HashMap::new();
    for definition in definitions.values() {
        if height(&definition.shape, definitions, &mut heights, 0).is_none() {
            let reason = ResolveError::TooDeep.to_string();
            return Err(schema_error(definition.pointer(), reason));
        }
    }
    Ok(())
}

fn height<'a>(
    shape: &'a Shape,
    definitions: &'a Definitions,
    known: &mut HashMap<&'a str, usize>,
    depth: usize,
) -> Option<usize> {
    if depth > MAX_DEPTH {
        return None;
    }
    let below = match shape {
        Shape::Ref(name) if known.contains_key(name.as_str()) => known[name.as_str()],
        Shape::Ref(name) => {
            let below = height(&definitions[name].shape, definitions, known, depth + 1)?;
            *known.entry(name).or_insert(below)
        }
        Shape::Union(parts) => parts.iter().try_fold(0, |most, part| {
            Some(most.max(height(part, definitions, known, depth + 1)?))
        })?,
        _ => return Some(0),
    };
    (below < MAX_DEPTH).then_some(below + 1)
}
