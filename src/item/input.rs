//! The schema of a function's argument object.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::rc::Rc;

use mcp_lathe_schema::{canonical, portable};
use schemars::SchemaGenerator;
use serde_json::{Map, Value};

use super::definition::{Definition, Input, Parameter};
use crate::engine::reply::JsonBuffer;
use crate::protocol::headers::header_parameters;

/// The argument object's schema, and who wrote it.
pub(super) enum InputSchema {
    Derived(Value),
    Supplied(Value),
}

impl InputSchema {
    pub fn of(definition: &Definition) -> Result<Self, String> {
        if let Some(text) = definition.input_schema {
            return object_schema("input_schema", text).map(Self::Supplied);
        }
        Ok(Self::Derived(match definition.input {
            Input::Whole(schema) => schema(&mut SchemaGenerator::default()).to_value(),
            Input::Named(parameters) => derived(definition.argument_names, parameters),
        }))
    }
}

fn derived(names: &[&str], parameters: &[Parameter]) -> Value {
    let mut generator = SchemaGenerator::default();
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (&name, parameter) in names.iter().zip(parameters) {
        let mut schema = (parameter.schema)(&mut generator);
        if !parameter.description.is_empty() {
            schema.insert("description".into(), parameter.description.into());
        }
        properties.insert(name.into(), schema.to_value());
        if !(parameter.is_optional)() {
            required.push(name);
        }
    }
    let mut root = Map::new();
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    if !required.is_empty() {
        root.insert("required".into(), required.into());
    }
    root.insert("$defs".into(), generator.take_definitions(true).into());
    root.into()
}

/// The published schema of a parameter of some type, as text.
struct Property {
    before_description: String,
    after_description: String,
    is_required: bool,
}

/// Most parameters of a server have one of a few types, so each is derived and rewritten once.
/// This lasts for one batch of items, as a hand-written schema may change while the server runs.
#[derive(Default)]
pub(crate) struct Properties(BTreeMap<(TypeId, bool), Option<Rc<Property>>>);

impl Properties {
    fn of(&mut self, parameter: &Parameter) -> Option<Rc<Property>> {
        let key = (parameter.type_id, parameter.description.is_empty());
        let derive = || Property::alone(parameter).map(Rc::new);
        self.0.entry(key).or_insert_with(derive).clone()
    }
}

impl Property {
    /// `None` for a type that concerns the whole schema, as a recursive one does.
    fn alone(parameter: &Parameter) -> Option<Self> {
        const MARK: (&str, &str) = ("\0", r"\u0000");
        let is_described = !parameter.description.is_empty();
        let marked = Parameter {
            description: if is_described { MARK.0 } else { "" },
            ..*parameter
        };
        let root = portable::input(derived(&[""], &[marked])).ok()?;
        if root.get("$defs").is_some() || !header_parameters(&root).ok()?.is_empty() {
            return None;
        }
        let text = canonical::to_string(&root["properties"][""]);
        let (before, after) = text.split_once(MARK.1).unwrap_or((&text, ""));
        (text.matches(MARK.1).count() == usize::from(is_described)).then(|| Self {
            before_description: before.into(),
            after_description: after.into(),
            is_required: root.get("required").is_some(),
        })
    }
}

/// The text of the published schema, if it is no more than its parameters' side by side.
pub(super) fn assembled(definition: &Definition, known: &mut Properties) -> Option<String> {
    /// Far below the size at which types that parameters share stay in `$defs`.
    const MAX_TYPE_BYTES: usize = 4096;

    let (Input::Named(parameters), None) = (&definition.input, definition.input_schema) else {
        return None;
    };
    let mut properties = Vec::with_capacity(parameters.len());
    let (mut required, mut type_bytes) = (Vec::new(), 0);
    for (&name, parameter) in definition.argument_names.iter().zip(*parameters) {
        let property = known.of(parameter)?;
        type_bytes += property.before_description.len() + property.after_description.len();
        if property.is_required {
            required.put_string(name).put(",");
        }
        properties.push((name, parameter.description, property));
    }
    if type_bytes > MAX_TYPE_BYTES {
        return None;
    }
    properties.sort_unstable_by_key(|(name, ..)| *name);

    let (mut out, mut quoted) = (Vec::with_capacity(1024), Vec::new());
    out.put(r#"{"additionalProperties":false,"properties":{"#);
    for (name, description, property) in properties {
        quoted.clear();
        let description = quoted.put_string(description).as_json();
        let description = &description[1..description.len() - 1];
        // A parameter that repeats the description of its type has it once.
        if property.after_description.starts_with(r"\n\n")
            && property.after_description.contains(description)
        {
            return None;
        }
        out.put_key(name).put(&property.before_description);
        out.put(description)
            .put(&property.after_description)
            .put(",");
    }
    out.close(b'}');
    if !required.is_empty() {
        out.put(r#","required":["#)
            .put(required.as_json())
            .close(b']');
    }
    Some(out.put(r#","type":"object"}"#).as_json().into())
}

pub(super) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub(super) fn json_object(option: &str, text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_slice(crate::protocol::lines::trim(text.as_bytes()))
        .map_err(|error| format!("its `{option}` is not a JSON object: {error}"))
}

pub(super) fn object_schema(option: &str, text: &str) -> Result<Value, String> {
    let schema = Value::from(json_object(option, text)?);
    require_object(option, &schema)?;
    Ok(schema)
}

pub(super) fn require_object<'a>(option: &str, schema: &'a Value) -> Result<&'a Value, String> {
    if schema["type"] != "object" {
        return Err(format!(
            "its `{option}` needs \"type\": \"object\" at the root"
        ));
    }
    Ok(schema)
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashMap};
    use std::net::IpAddr;

    use super::*;
    use crate::{Handle, mcp_type};

    /// A colour.
    #[mcp_type]
    enum Colour {
        /// Like "blood".
        Red,
        Green,
    }

    #[mcp_type]
    enum Figure {
        Dot,
        Line { length: f32, colour: Option<Colour> },
    }

    #[mcp_type]
    struct Tree {
        branches: Vec<Tree>,
    }

    macro_rules! parameters {
        ($text:expr; $($type:ty),*) => { [$(Parameter::of::<$type>($text)),*] };
    }

    #[test]
    fn an_assembled_schema_is_the_one_that_the_whole_rewrite_gives() {
        let samples = ["", "Says \"é\"\\\n\0.", "A colour."].map(|text| {
            parameters!(text; String, Option<u32>, bool, Colour, Option<Colour>, Vec<Figure>, Figure,
                (u8, char), Value, Option<Value>, HashMap<u16, f64>, BTreeSet<IpAddr>, Handle<u8>, (), Tree)
        });
        let (samples, mut random) = (samples.as_flattened(), fastrand::Rng::with_seed(3));
        let (mut known, mut count) = (Properties::default(), 0);
        for round in 0..600 {
            let names = &["b", "a\"", "B", "é"][..round % 5];
            let pick = |_| samples[random.usize(..samples.len())];
            let parameters = Vec::from_iter(names.iter().map(pick)).leak();
            let whole = portable::input(derived(names, parameters)).unwrap();
            let definition = Definition {
                argument_names: names,
                input: Input::Named(parameters),
                ..Definition::BLANK
            };
            if let Some(text) = assembled(&definition, &mut known) {
                assert_eq!(text, canonical::to_string(&whole));
                count += 1;
            }
        }
        assert!((400..600).contains(&count), "{count}");
    }
}
