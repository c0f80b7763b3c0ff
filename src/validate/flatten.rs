//! Gives each flattened parameter an object of its own.
//!
//! `#[serde(flatten)]` would read it from a buffer, which holds no `u128` and hides errors.

use serde::Deserialize;

use crate::wire::json::{Document, JsonBuffer};

/// What a flattened parameter's key starts with. The macros write the same.
pub(super) const KEY_PREFIX: char = '\0';

/// What the macro declares of a flattened parameter.
#[derive(Deserialize)]
pub(super) struct Flattened {
    /// Its key in the regrouped object.
    key: String,
    members: Vec<String>,
    /// Whether it takes keys that the schema does not list, as a map does.
    is_open: bool,
    is_optional: bool,
}

/// Moves the members of each part under its key. `is_named` says if the schema lists a key.
pub(super) fn regroup(text: &str, parts: &[Flattened], is_named: impl Fn(&str) -> bool) -> String {
    let Ok(document) = Document::new(text) else {
        return text.into();
    };
    let names = |part: &Flattened, key: &str| part.members.iter().any(|member| member == key);
    let has_open_part = parts.iter().any(|part| part.is_open);
    let mut out = Vec::with_capacity(text.len() + 32);
    let mut groups = vec![Vec::new(); parts.len()];
    out.put("{");
    for (key, value) in document.root().members() {
        let is_claimed = parts.iter().any(|part| names(part, &key));
        let is_unknown = !is_claimed && !is_named(&key);
        let imitates_group = is_unknown && key.starts_with(KEY_PREFIX);
        // An unknown key may be an alias of any parameter's field, so each candidate gets a copy.
        if !is_claimed && !imitates_group {
            out.put_key(&key).put(value.text()).put(",");
        }
        for (part, group) in parts.iter().zip(&mut groups) {
            if names(part, &key) || (is_unknown && part.is_open == has_open_part) {
                group.put_key(&key).put(value.text()).put(",");
            }
        }
    }
    for (part, group) in parts.iter().zip(groups) {
        out.put_key(&part.key);
        match group.is_empty() && part.is_optional {
            true => out.put("null,"),
            false => out.put("{").put(group.as_json()).close(b'}').put(","),
        };
    }
    out.close(b'}').as_json().into()
}
