//! Whether two schemas have no value in common.

use serde_json::Value;

use crate::keywords::{self, Keywords, allowed_values, type_family};

/// Whether no value fits both schemas. False when unsure.
pub(crate) fn disjoint(a: &Keywords, b: &Keywords) -> bool {
    if let Some(branches) = keywords::branches(a) {
        let is_disjoint = |branch: &Value| branch.as_object().is_some_and(|it| disjoint(it, b));
        return branches.iter().all(is_disjoint);
    }
    if keywords::branches(b).is_some() {
        return disjoint(b, a);
    }
    if let (Some(left), Some(right)) = (allowed_values(a), allowed_values(b)) {
        return !left
            .iter()
            .any(|a| right.iter().any(|b| keywords::equal(a, b)));
    }
    match (type_family(a), type_family(b)) {
        (Some("object"), Some("object")) => excludes(a, b) || excludes(b, a),
        (Some(left), Some(right)) => left != right,
        _ => false,
    }
}

fn property<'a>(schema: &'a Keywords, key: &str) -> Option<&'a Value> {
    schema.get("properties")?.get(key)
}

/// Whether `a` requires a property that `b` refuses.
fn excludes(a: &Keywords, b: &Keywords) -> bool {
    let is_closed = keywords::is_closed(b) && !b.contains_key("patternProperties");
    keywords::strings(a.get("required")).any(|key| match (property(a, key), property(b, key)) {
        (Some(Value::Object(ours)), Some(Value::Object(theirs))) => disjoint(ours, theirs),
        (_, Some(theirs)) => *theirs == false,
        (_, None) => is_closed,
    })
}
