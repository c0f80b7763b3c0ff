//! Joins the parts that schemars derives for one value.

use serde_json::Value;

use crate::keywords::Keywords;
use crate::resolve::intersect;

/// Adds the keywords of `other` to `schema`.
///
/// serde gives each part its own keys, as with `#[serde(flatten)]` or a tag beside a struct. So
/// what a part says of other keys holds only for those that neither part names.
pub(super) fn merge(schema: &mut Keywords, mut other: Keywords) {
    let about_other_keys = ["additionalProperties", "unevaluatedProperties"].map(|keyword| {
        let theirs = other.remove_entry(keyword);
        schema.remove_entry(keyword).or(theirs)
    });
    intersect(schema, other);
    schema.extend(about_other_keys.into_iter().flatten());
}

/// Adds a paragraph to the schema's description.
pub(super) fn describe(schema: &mut Keywords, paragraph: String) {
    match schema.get_mut("description") {
        Some(Value::String(text)) => text.extend(["\n\n", &paragraph]),
        _ => drop(schema.insert("description".into(), paragraph.into())),
    }
}

pub(super) fn push_new(list: &mut Vec<Value>, item: Value) {
    if !list.contains(&item) {
        list.push(item);
    }
}
