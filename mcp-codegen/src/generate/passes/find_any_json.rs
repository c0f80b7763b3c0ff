//! Turns a recursive union that spells out all of JSON into `serde_json::Value`.

use crate::Error;
use crate::generate::shape::{Definitions, Shape};

pub fn run(definitions: &mut Definitions) -> Result<(), Error> {
    let names = definitions.keys().filter(|it| is_any(it, definitions));
    let found: Vec<String> = names.cloned().collect();
    for name in found {
        definitions
            .entry(name)
            .and_modify(|it| it.shape = Shape::Any);
    }
    // Without the alias, a map of such values is a `serde_json::Map`.
    let original = definitions.clone();
    for definition in definitions.values_mut() {
        inline(&mut definition.shape, &original);
    }
    Ok(())
}

fn is_any(name: &str, definitions: &Definitions) -> bool {
    let whole = &definitions[name].shape;
    let Shape::Nullable(union) = whole else {
        return false;
    };
    let Shape::Union(variants) = &**union else {
        return false;
    };
    let variants = Vec::from_iter(variants.iter().map(|it| it.resolve(definitions)));
    let recurses = |inner: &Shape| [whole, &Shape::Any].contains(&inner.resolve(definitions));
    let is_array = |it: &&Shape| matches!(it, Shape::Array(items) if recurses(items));
    let is_map =
        |it: &&Shape| matches!(it, Shape::Object(map) if !it.is_nominal() && recurses(&map.rest));
    let scalars = [Shape::Boolean, Shape::Number, Shape::String];
    scalars.iter().all(|scalar| variants.contains(&scalar))
        && variants.iter().any(is_array)
        && variants.iter().any(is_map)
}

fn inline(shape: &mut Shape, definitions: &Definitions) {
    for child in shape.children_mut() {
        inline(child, definitions);
    }
    let is_any = match &*shape {
        Shape::Nullable(inner) => **inner == Shape::Any,
        other => *other.resolve(definitions) == Shape::Any,
    };
    if is_any {
        *shape = Shape::Any;
    }
}

#[cfg(test)]
#[test]
fn only_the_whole_of_json_is_any() {
    use serde_json::json;
    let union = |scalars| json!({ "Json": { "anyOf": [{ "type": scalars }, { "items": { "$ref": "#/$defs/Json" } }, { "type": "object" }] } });
    let pass = |all: &mut Definitions| super::flatten_unions::run(all).and_then(|()| run(all));
    assert_eq!(
        super::after(pass, union(json!(["string", "number", "boolean", "null"]))),
        [Shape::Any]
    );
    assert_ne!(
        super::after(pass, union(json!(["string", "integer", "boolean", "null"]))),
        [Shape::Any]
    );
}
