//! Gives each union a flat list of distinct variants, one enum for its constants, and no null.

use std::collections::HashSet;

use serde_json::Value;

use crate::Error;
use crate::generate::shape::{Definitions, Shape};

pub fn run(definitions: &mut Definitions) -> Result<(), Error> {
    // Inner unions first and everywhere, since the next step copies them out of other definitions.
    for definition in definitions.values_mut() {
        rewrite(&mut definition.shape, None);
    }
    let flat = definitions.clone();
    for definition in definitions.values_mut() {
        rewrite(&mut definition.shape, Some(&flat));
    }
    Ok(())
}

fn rewrite(shape: &mut Shape, definitions: Option<&Definitions>) {
    for child in shape.children_mut() {
        rewrite(child, definitions);
    }
    match shape {
        Shape::Union(_) | Shape::Values(_) | Shape::Nullable(_) => {}
        _ => return,
    }
    let mut variants = Variants::default();
    variants.add(shape, None);
    // A lone reference, with or without null, keeps its name.
    if variants.shapes.len() + usize::from(!variants.values.is_empty()) > 1 {
        variants = Variants::default();
        variants.add(shape, definitions);
    }
    *shape = variants.finish();
}

#[derive(Default)]
struct Variants<'a> {
    shapes: Vec<Shape>,
    values: Vec<Value>,
    nullable: bool,
    seen_shapes: HashSet<&'a Shape>,
    seen_values: HashSet<&'a Value>,
}

impl<'a> Variants<'a> {
    fn add(&mut self, shape: &'a Shape, definitions: Option<&'a Definitions>) {
        if !self.seen_shapes.insert(shape) {
            return;
        }
        match (shape, definitions) {
            (Shape::Null, _) => self.nullable = true,
            (Shape::Union(_) | Shape::Nullable(_), _) => {
                self.nullable |= matches!(shape, Shape::Nullable(_));
                for branch in shape.children() {
                    self.add(branch, definitions);
                }
            }
            (Shape::Values(values), _) => {
                self.nullable |= values.contains(&Value::Null);
                let new = |value: &&'a Value| !value.is_null() && self.seen_values.insert(value);
                self.values.extend(values.iter().filter(new).cloned());
            }
            (Shape::Ref(name), Some(all)) if is_inlined_in_unions(&all[name].shape) => {
                self.add(&all[name].shape, definitions);
            }
            _ => self.shapes.push(shape.clone()),
        }
    }

    fn finish(mut self) -> Shape {
        if self.shapes.contains(&Shape::Any) {
            return Shape::Any;
        }
        if self.shapes.contains(&Shape::Number) {
            self.shapes.retain(|it| !matches!(it, Shape::Integer(_)));
        }
        if !self.values.is_empty() {
            self.shapes.insert(0, Shape::Values(self.values));
        }
        let shape = match self.shapes.len() {
            0 if self.nullable => return Shape::Null,
            0 | 1 => self.shapes.pop().unwrap_or(Shape::NEVER),
            _ => Shape::Union(self.shapes),
        };
        if self.nullable {
            Shape::Nullable(Box::new(shape))
        } else {
            shape
        }
    }
}

/// Whether a union that refers to this definition takes over its content instead of the reference.
fn is_inlined_in_unions(shape: &Shape) -> bool {
    !matches!(shape, Shape::Object(_) | Shape::Array(_) | Shape::Values(_))
}

#[cfg(test)]
#[test]
fn constants_gather_and_repeats_go() {
    use serde_json::json;
    let text = json!({ "type": "string" });
    let nested = json!({ "anyOf": [text, { "const": 1 }, { "anyOf": [{ "const": 2 }, text] }] });
    let flat = json!({ "anyOf": [{ "enum": [1, 2] }, text] });
    super::assert_rewrites(run, json!({ "Id": nested }), json!({ "Id": flat }));
}
