//! All that follows from an item's schemas, worked out once so that the schemas need not be kept.

use mcp_lathe_schema::{canonical, portable};
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::definition::{Definition, Kind};
use super::input::{self, InputSchema, Properties, object_schema};
use super::listing;
use crate::arguments::check_schema;
use crate::protocol::headers::{self, HeaderParameter, header_parameters};

pub(crate) struct Description {
    /// Its JSON in a list of the newest revision.
    pub listing: Box<str>,
    pub headers: Box<[HeaderParameter]>,
    /// Each argument of a prompt or resource, with the values that its type allows.
    pub choices: Box<[(String, Vec<String>)]>,
    pub output: OutputForm,
    pub is_read_only: bool,
    pub is_idempotent: bool,
}

/// How a tool's JSON output becomes `structuredContent`.
pub(crate) enum OutputForm {
    /// No schema says, so each value does.
    Undeclared,
    Object,
    Wrapped,
    /// The author's own schema, which no type proves.
    Supplied,
}

impl Description {
    /// That of an annotated function, which is served as `name`.
    pub fn of_function(
        definition: &Definition,
        name: &str,
        properties: &mut Properties,
    ) -> Result<Self, String> {
        let is_tool = definition.kind == Kind::Tool;
        let (mut headers, mut choices) = Default::default();
        let input = match is_tool
            .then(|| input::assembled(definition, properties))
            .flatten()
        {
            Some(text) => Some(text),
            None => {
                let schema = match InputSchema::of(definition)? {
                    InputSchema::Derived(raw) => portable::input(raw).map_err(|e| e.to_string())?,
                    InputSchema::Supplied(schema) => check_input(&schema).map(|()| schema)?,
                };
                let text = canonical::to_string(&schema);
                headers = headers_in(&schema, &text)?;
                if !is_tool {
                    choices = choices_in(&schema);
                }
                match definition.kind {
                    Kind::Tool => Some(text),
                    Kind::Prompt => listing::prompt_arguments(definition, &schema),
                    Kind::Resource => None,
                }
            }
        };
        let (output_schema, output) = output(definition)?;
        Ok(Self {
            listing: listing::of_function(definition, name, input, output_schema)?,
            headers,
            choices,
            output,
            is_read_only: !is_tool || definition.read_only == Some(true),
            is_idempotent: definition.idempotent == Some(true),
        })
    }

    /// That of a tool which is listed exactly as given.
    pub fn of_listing(listing: &Value) -> Result<Self, String> {
        let (input, hints) = (&listing["inputSchema"], &listing["annotations"]);
        check_input(input)?;
        let output = match listing.get("outputSchema") {
            Some(schema) => supplied_output(input::require_object("output_schema", schema)?)?,
            None => OutputForm::Undeclared,
        };
        let text = canonical::to_string(listing);
        Ok(Self {
            headers: headers_in(input, &text)?,
            listing: text.into(),
            choices: Box::default(),
            output,
            is_read_only: hints["readOnlyHint"] == true,
            is_idempotent: hints["idempotentHint"] == true,
        })
    }

    /// The listing as a value again. Nesting that the parser refuses is the only error.
    pub fn parsed(&self) -> Result<Value, String> {
        serde_json::from_str(&self.listing).map_err(|error| error.to_string())
    }

    pub fn renamed(self, name: &str) -> Result<Self, String> {
        let mut listing = self.parsed()?;
        listing["name"] = name.into();
        Ok(Self {
            listing: canonical::to_string(&listing).into(),
            ..self
        })
    }
}

/// `text` holds the schema's, and spares most schemas the walk.
fn headers_in(schema: &Value, text: &str) -> Result<Box<[HeaderParameter]>, String> {
    match text.contains(headers::ANNOTATION) {
        true => header_parameters(schema).map(Box::from),
        false => Ok(Box::default()),
    }
}

fn check_input(schema: &Value) -> Result<(), String> {
    check_schema(schema).map_err(|error| format!("its input schema is not valid: {error}"))
}

fn supplied_output(schema: &Value) -> Result<OutputForm, String> {
    check_schema(schema)
        .map(|()| OutputForm::Supplied)
        .map_err(|error| format!("its output schema is not valid: {error}"))
}

fn output(definition: &Definition) -> Result<(Option<Value>, OutputForm), String> {
    if let Some(text) = definition.output_schema {
        let schema = object_schema("output_schema", text)?;
        return supplied_output(&schema).map(|form| (Some(schema), form));
    }
    let Some(schema) = (definition.output)() else {
        return Ok((None, OutputForm::Undeclared));
    };
    let raw = schema(&mut SchemaSettings::default().for_serialize().into_generator());
    let output = portable::output(raw.to_value()).map_err(|error| error.to_string())?;
    let form = match output.wrapped {
        true => OutputForm::Wrapped,
        false => OutputForm::Object,
    };
    Ok((Some(output.schema), form))
}

/// An enum or a boolean has choices.
fn choices_in(schema: &Value) -> Box<[(String, Vec<String>)]> {
    let values = |property: &Value| match property["enum"].as_array() {
        Some(values) => values
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect(),
        None if property["type"] == "boolean" => vec!["false".into(), "true".into()],
        None => Vec::new(),
    };
    input::properties(schema)
        .map(|(name, property)| (name.clone(), values(property)))
        .collect()
}
