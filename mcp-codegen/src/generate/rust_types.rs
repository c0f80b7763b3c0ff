//! Asks typify for the Rust type of every member and variant, with a `Box` where a cycle needs one.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use syn::visit_mut::{self, VisitMut};
use typify::{TypeDetails, TypeSpace, TypeSpaceSettings};

use super::shape::{Definitions, IntegerRange, Shape, schema_error};
use crate::Error;

/// Types that typify would choose too narrow to be lossless.
const EXACT: [(&str, &str); 5] = [
    ("Float", "f64"),
    ("Number", "serde_json::Number"),
    ("Unsigned", "u64"),
    ("Signed", "i64"),
    ("Either", "i128"),
];

/// For each definition: the types of a struct's members and then of its `extra`, of a union's
/// variants, or the one that an alias stands for.
pub type RustTypes = HashMap<String, Vec<syn::Type>>;

pub fn choose(definitions: &Definitions) -> Result<RustTypes, Error> {
    let failed =
        |error: &dyn std::fmt::Display| schema_error("", format!("typify failed: {error}"));
    // typify sees numbered names, since it would recase and so merge some real ones.
    let names: Vec<&str> = definitions.keys().map(String::as_str).collect();
    let records = definitions.values().enumerate();
    let records = records.map(|(index, it)| (format!("T{index}"), record(&it.shape, &names)));
    let placeholders = EXACT.map(|(name, _)| (name.to_owned(), json!({ "type": "number" })));
    let schemas = records.chain(placeholders);
    let schemas = schemas.map(|(name, schema)| Ok((name, serde_json::from_value(schema)?)));
    let schemas: Vec<_> = schemas
        .collect::<serde_json::Result<_>>()
        .map_err(|it| failed(&it))?;

    let mut settings = TypeSpaceSettings::default();
    settings.with_map_type(typify::MapType::new("::std::collections::BTreeMap"));
    for (name, exact) in EXACT {
        settings.with_replacement(name, exact, std::iter::empty());
    }
    let mut space = TypeSpace::new(&settings);
    space.add_ref_types(schemas).map_err(|it| failed(&it))?;

    let mut chosen = RustTypes::new();
    for record in space.iter_types() {
        let TypeDetails::Struct(fields) = record.details() else {
            continue;
        };
        let mut types = Vec::new();
        for (_, id) in fields.properties() {
            let tokens = space.get_type(&id).map_err(|it| failed(&it))?.ident();
            let mut parsed = syn::parse2(tokens).map_err(|it| failed(&it))?;
            PathSimplifier(&names).visit_type_mut(&mut parsed);
            types.push(parsed);
        }
        chosen.extend(real_name(&record.name(), &names).map(|name| (name.to_owned(), types)));
    }
    Ok(chosen)
}

fn real_name<'a>(numbered: &str, names: &[&'a str]) -> Option<&'a str> {
    names
        .get(numbered.strip_prefix('T')?.parse::<usize>().ok()?)
        .copied()
}

/// A definition as an object with one required property for each type that it holds.
fn record(shape: &Shape, names: &[&str]) -> Value {
    let slots = match shape {
        Shape::Object(object) if shape.is_nominal() => {
            let members = object.members.values().map(|it| lower(&it.shape, names));
            members.chain([map(&object.rest, names)]).collect()
        }
        Shape::Union(variants) => variants.iter().map(|it| lower(it, names)).collect(),
        _ => vec![lower(shape, names)],
    };
    let slots = slots.into_iter().enumerate();
    let properties: Map<_, _> = slots.map(|(i, slot)| (format!("p{i:09}"), slot)).collect();
    let required: Vec<_> = properties.keys().cloned().collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

fn map(values: &Shape, names: &[&str]) -> Value {
    json!({ "type": "object", "additionalProperties": lower(values, names) })
}

fn lower(shape: &Shape, names: &[&str]) -> Value {
    let reference = |name: &str| json!({ "$ref": format!("#/definitions/{name}") });
    match shape {
        Shape::Boolean => json!({ "type": "boolean" }),
        Shape::String => json!({ "type": "string" }),
        Shape::Null => json!({ "type": "null" }),
        Shape::Float => reference("Float"),
        Shape::Number => reference("Number"),
        Shape::Integer(IntegerRange::Unsigned) => reference("Unsigned"),
        Shape::Integer(IntegerRange::Signed) => reference("Signed"),
        Shape::Integer(IntegerRange::Either) => reference("Either"),
        Shape::Array(items) => json!({ "type": "array", "items": lower(items, names) }),
        Shape::Object(object) => map(&object.rest, names),
        Shape::Nullable(inner) => json!({ "oneOf": [lower(inner, names), { "type": "null" }] }),
        Shape::Ref(name) => reference(&format!(
            "T{}",
            names.partition_point(|it| *it < name.as_str())
        )),
        // Constants have no field, and the passes have lifted or merged the others.
        Shape::Any | Shape::Values(_) | Shape::Union(_) => json!(true),
    }
}

/// Restores the names of definitions, and shortens the paths of prelude types.
struct PathSimplifier<'a>(&'a [&'a str]);

impl VisitMut for PathSimplifier<'_> {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        visit_mut::visit_path_mut(self, path);
        path.leading_colon = None;
        let Some(mut last) = path.segments.last().cloned() else {
            return;
        };
        let name = last.ident.to_string();
        if let Some(real) = real_name(&name, self.0) {
            last.ident = quote::format_ident!("{real}");
        } else if !["Box", "Option", "String", "Vec"].contains(&name.as_str()) {
            return;
        }
        *path = last.into();
    }
}
