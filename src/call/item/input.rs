//! The schema of a function's argument object. It is derived once, and what is listed comes from it.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_lathe_schema::portable::{self, PortableError, Purpose};
use mcp_lathe_schema::{canonical, keywords};
use serde_json::{Map, Value};

use super::declared::derive;
use super::definition::{Definition, Input, Parameter, SchemaFn};
use crate::wire::json::owned_object;

/// The schema that a function's parameter types enforce, in a compact form until its first call.
pub(crate) enum OwnSchema {
    /// One for each parameter that a client sends.
    Parameters(Box<[Arc<Property>]>),
    /// As JSON text.
    Whole(Box<str>),
}

/// The schema of a parameter of some type.
pub(crate) struct Property {
    enforced: Value,
    published: Value,
    is_required: bool,
    size: usize,
}

/// Most parameters of a server have one of a few types, so each is derived and rewritten once.
/// This cache lasts for one batch of items, as a hand-written schema may change while the server runs.
#[derive(Default)]
pub(crate) struct Properties(BTreeMap<TypeId, Option<Arc<Property>>>);

impl Properties {
    /// `None` if the object's schema cannot be assembled from the separate schemas of its parameters.
    fn of(&mut self, parameters: &[(&str, &Parameter)]) -> Option<Box<[Arc<Property>]>> {
        /// Far below the size at which types that parameters share stay in `$defs`.
        const MAX_TYPE_BYTES: usize = 4096;

        let property = |(_, parameter): &(_, &Parameter)| {
            let derive = || Property::alone(parameter).map(Arc::new);
            self.0
                .entry(parameter.type_id)
                .or_insert_with(derive)
                .clone()
        };
        let all: Box<[_]> = parameters.iter().map(property).collect::<Option<_>>()?;
        (all.iter().map(|it| it.size).sum::<usize>() <= MAX_TYPE_BYTES).then_some(all)
    }
}

impl Property {
    /// `None` for a type that needs `$defs` at the root, as a recursive one does.
    fn alone(parameter: &Parameter) -> Option<Self> {
        let is_required = !(parameter.is_optional)();
        let root = enforced_object([("", "", parameter.schema, is_required)]).ok();
        let root = root.filter(|root| root.get("$defs").is_none())?;
        let enforced = root["properties"][""].clone();
        Some(Self {
            size: canonical::to_string(&enforced).len(),
            enforced,
            published: portable::publish(root, Purpose::Input)["properties"][""].take(),
            is_required,
        })
    }
}

/// The enforced schema of an object, from each member's name, description, type and whether it is required.
pub(crate) fn enforced_object<'a>(
    members: impl IntoIterator<Item = (&'a str, &'a str, SchemaFn, bool)>,
) -> Result<Value, PortableError> {
    portable::enforced(derive(Purpose::Input, |generator| {
        let members = members
            .into_iter()
            .map(|(name, description, schema, is_required)| {
                let mut schema = schema(generator);
                if !description.is_empty() {
                    schema.insert("description".into(), description.into());
                }
                (name, schema.to_value(), is_required)
            });
        let mut root = object_of(members);
        root["$defs"] = generator.take_definitions(true).into();
        root
    }))
}

fn object_of<'a>(members: impl Iterator<Item = (&'a str, Value, bool)>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, schema, is_required) in members {
        properties.insert(name.into(), schema);
        required.extend(is_required.then_some(name));
    }
    let mut root = owned_object([("properties", properties.into()), ("type", "object".into())]);
    if !required.is_empty() {
        root["required"] = required.into();
    }
    root
}

fn closed(mut schema: Value) -> Value {
    schema["additionalProperties"] = false.into();
    schema
}

impl OwnSchema {
    /// The schema to enforce, and the one to publish.
    pub fn derive(
        definition: &Definition,
        known: &mut Properties,
    ) -> Result<(Self, Value), String> {
        let enforced = match definition.input {
            Input::Whole(schema) => portable::enforced(derive(Purpose::Input, schema).to_value()),
            Input::Named(parameters) => {
                let named = definition.argument_names.iter().copied().zip(parameters);
                let sent = Vec::from_iter(named.filter(|(name, _)| !name.is_empty()));
                if let Some(properties) = known.of(&sent) {
                    let members = sent.iter().zip(&properties).map(|((name, it), property)| {
                        let schema = described(&property.published, it.description);
                        (*name, schema, property.is_required)
                    });
                    let published = closed(object_of(members));
                    return Ok((Self::Parameters(properties), published));
                }
                let members = sent.into_iter();
                enforced_object(
                    members
                        .map(|(name, it)| (name, it.description, it.schema, !(it.is_optional)())),
                )
            }
        };
        let enforced = enforced.map_err(|error| error.to_string())?;
        let text = canonical::to_string(&enforced).into();
        Ok((
            Self::Whole(text),
            portable::publish(enforced, Purpose::Input),
        ))
    }

    pub fn enforced(&self, definition: &Definition) -> Result<Value, String> {
        match self {
            Self::Whole(text) => serde_json::from_str(text).map_err(|error| error.to_string()),
            Self::Parameters(properties) => {
                let names = definition.argument_names.iter();
                let members = names.filter(|name| !name.is_empty()).zip(properties);
                Ok(closed(object_of(members.map(|(name, it)| {
                    (*name, it.enforced.clone(), it.is_required)
                }))))
            }
        }
    }
}

/// A parameter's description comes before that of its type.
fn described(property: &Value, description: &str) -> Value {
    let mut property = property.clone();
    if !description.is_empty() {
        let of_type = property["description"].as_str().unwrap_or_default();
        let both = keywords::join_descriptions(&portable::plain_text(description), of_type);
        property["description"] = both.into();
    }
    property
}

/// The values that an enum or a boolean allows, for completion.
pub(super) fn choices(property: &Value) -> Vec<String> {
    let branches = property.as_object().and_then(keywords::branches);
    match (branches, property.get("enum")) {
        (Some(branches), _) => branches.iter().flat_map(choices).collect(),
        (_, None) if property["type"] == "boolean" => vec!["false".into(), "true".into()],
        (_, names) => keywords::strings(names).map(str::to_owned).collect(),
    }
}

pub(super) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub(super) fn json_object(option: &str, text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_slice(crate::util::lines::trim(text.as_bytes()))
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
    fn a_schema_made_of_its_parameters_is_the_one_that_the_whole_rewrite_gives() {
        let samples = ["", "Says \"é\"\\\n\0.", "A colour.", "# of [`Tree`]s"].map(|text| {
            parameters!(text; String, Option<u32>, bool, Colour, Option<Colour>, Vec<Figure>, Figure,
                (u8, char), Value, Option<Value>, HashMap<u16, f64>, BTreeSet<IpAddr>, Handle<u8>, (), Tree)
        });
        let (samples, mut random) = (samples.as_flattened(), fastrand::Rng::with_seed(3));
        let (mut known, mut count) = (Properties::default(), 0);
        for round in 0..600 {
            let names = &["b", "a\"", "B", "é"][..round % 5];
            let pick = |_| samples[random.usize(..samples.len())];
            let parameters: &[_] = Vec::from_iter(names.iter().map(pick)).leak();
            let member = |(name, it): (&&'static str, &Parameter)| {
                (*name, it.description, it.schema, !(it.is_optional)())
            };
            let whole = enforced_object(names.iter().zip(parameters).map(member)).unwrap();
            let definition = Definition {
                argument_names: names,
                input: Input::Named(parameters),
                ..Definition::BLANK
            };
            let (own, published) = OwnSchema::derive(&definition, &mut known).unwrap();
            assert_eq!(published, portable::publish(whole, Purpose::Input));
            count += usize::from(matches!(own, OwnSchema::Parameters(_)));
        }
        assert!((400..600).contains(&count), "{count}");
    }
}
