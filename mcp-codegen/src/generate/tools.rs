//! A typed client for a list of tools.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::emit::Module;
use super::emit::client::{CLIENT, ToolMethod};
use super::names::{self, Namespace};
use super::shape::{Definition, Definitions, Description, Origin, Shape, schema_error};
use super::{MAX_NESTING, check_nesting, passes, rust_types, share};
use crate::Error;

/// A Rust module with one method for each of a server's tools.
#[derive(Debug)]
#[non_exhaustive]
pub struct Bindings {
    /// The module. It needs only `mcp-lathe`.
    pub source: String,
    /// Each part of a schema that has no Rust type and became a `serde_json::Value`, and why.
    pub untyped: Vec<String>,
}

impl Bindings {
    /// Generates a client from tool definitions, as `tools/list` gives them.
    pub fn generate(tools: &[Value]) -> Result<Self, Error> {
        let mut named = std::collections::BTreeMap::new();
        for (index, tool) in tools.iter().enumerate() {
            check_nesting(tool, MAX_NESTING)?;
            let name = tool["name"].as_str();
            let name =
                name.ok_or_else(|| schema_error(&format!("/tools/{index}"), "a tool has no name"))?;
            named.entry(name).or_insert(tool);
        }
        let mut types = ToolTypes::default();
        types.namespace.claim(CLIENT.to_owned());
        let mut methods = Vec::new();
        for (name, tool) in named {
            let mut add = |member, role| {
                let schema = tool.get(member).filter(|schema| !schema.is_null());
                schema.map(|schema| types.add(name, member, role, schema))
            };
            let description = tool["description"].as_str().or(tool["title"].as_str());
            methods.push(ToolMethod {
                name,
                prose: Description(description.unwrap_or_default().to_owned()),
                arguments: takes_arguments(&tool["inputSchema"])
                    .then(|| add("inputSchema", "arguments"))
                    .flatten(),
                output: add("outputSchema", "output"),
            });
        }
        // A placeholder reserves the client struct's name while inline types are named.
        let mut definitions = types.definitions;
        definitions.insert(CLIENT.to_owned(), any(CLIENT));
        passes::name_inline_types::run(&mut definitions)?;
        definitions.remove(CLIENT);
        let module = Module {
            types: &rust_types::choose(&definitions)?,
            definitions: &definitions,
            has_messages: false,
            link: None,
            base: None,
        };
        Ok(Self {
            source: module.print_client(&methods)?,
            untyped: types.untyped,
        })
    }
}

/// The types of all tools. A definition that several of them repeat is there once.
#[derive(Default)]
struct ToolTypes {
    definitions: Definitions,
    namespace: Namespace,
    untyped: Vec<String>,
}

impl ToolTypes {
    /// Adds the types of one schema, and gives the name of its root.
    fn add(&mut self, tool: &str, member: &str, role: &str, schema: &Value) -> String {
        let wanted = format!("{tool} {role}");
        let root = names::type_name(&wanted);
        let mut faults = Vec::new();
        let own = passes::read::lenient(schema, &wanted, &mut faults)
            .and_then(|mut own| passes::simplify(&mut own).map(|()| own));
        let mut own = own.unwrap_or_else(|fault| {
            faults.push(fault);
            Definitions::from([(root.clone(), any(&wanted))])
        });
        let faults = faults
            .iter()
            .map(|fault| format!("{member} of {tool:?}, {fault}"));
        self.untyped.extend(faults);
        own.values_mut().for_each(|it| use_floats(&mut it.shape));
        own.entry(root.clone()).and_modify(|root| {
            root.prose = Description(format!("The {role} of {}.", super::prose::code(tool)));
        });

        let shared = share::common(&own, &self.definitions);
        let new = own.keys().filter(|name| !shared.contains(name.as_str()));
        let renamed: HashMap<_, _> = new
            .map(|it| (it.clone(), self.namespace.claim(it.clone())))
            .collect();
        for (name, mut definition) in own {
            if let Some(name) = renamed.get(&name) {
                rename(&mut definition.shape, &renamed);
                self.definitions.insert(name.clone(), definition);
            }
        }
        renamed.get(&root).cloned().unwrap_or(root)
    }
}

/// Whether an input schema declares any property, or explicitly allows undeclared ones.
fn takes_arguments(schema: &Value) -> bool {
    let is_empty = |value: &Value| [Value::Bool(false), json!({}), json!([])].contains(value);
    let constrains = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "$schema" | "type" | "title" | "description" => false,
        "additionalProperties" => *value != false,
        _ => !is_empty(value),
    };
    schema.as_object().into_iter().flatten().any(constrains)
}

fn any(name: &str) -> Definition {
    Definition {
        shape: Shape::Any,
        prose: Description::default(),
        origin: Origin::Named {
            name: name.to_owned(),
            pointer: String::new(),
        },
    }
}

/// Makes numbers `f64`. Callers compute with a tool's numbers, while protocol types only relay
/// them.
fn use_floats(shape: &mut Shape) {
    if *shape == Shape::Number {
        *shape = Shape::Float;
    }
    shape.children_mut().into_iter().for_each(use_floats);
}

fn rename(shape: &mut Shape, renamed: &HashMap<String, String>) {
    if let Shape::Ref(name) = shape
        && let Some(new) = renamed.get(name)
    {
        name.clone_from(new);
    }
    for child in shape.children_mut() {
        rename(child, renamed);
    }
}
