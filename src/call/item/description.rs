//! All that follows from an item's schemas, worked out once so that the schemas need not be kept.

use mcp_lathe_schema::canonical;
use mcp_lathe_schema::portable::{self, Purpose};
use serde_json::Value;

use super::declared::derive;
use super::definition::{Definition, ItemKind};
use super::input::{self, OwnSchema, Properties, object_schema};
use super::listing;
use crate::validate::check_schema;
use crate::wire::headers::{self, HeaderParameter, header_parameters};
use crate::wire::object::tool;

#[derive(Default)]
pub(crate) struct Description {
    /// Its JSON in a list of the newest revision.
    pub listing: Box<str>,
    /// `None` for a tool that was built at run time, or whose own types have no usable schema.
    pub own_schema: Option<OwnSchema>,
    pub headers: Box<[HeaderParameter]>,
    /// Each argument of a prompt or resource, with the values that its type allows.
    pub choices: Box<[(String, Vec<String>)]>,
    pub output: OutputForm,
    pub prompt_description: Option<Box<str>>,
    pub mime_type: Option<Box<str>>,
}

/// How a tool's JSON output becomes `structuredContent`.
#[derive(Default)]
pub(crate) enum OutputForm {
    /// There is no output schema.
    #[default]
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
        let is_tool = definition.kind == ItemKind::Tool;
        let own = OwnSchema::derive(definition, properties);
        let (own_schema, schema) = match definition.input_schema {
            Some(text) => {
                let schema = object_schema("input_schema", text)?;
                check_input(&schema)?;
                (own.ok().map(|(own, _)| own), schema)
            }
            None => own.map(|(own, published)| (Some(own), published))?,
        };
        let text = canonical::to_string(&schema);
        let headers = headers_in(&schema, &text)?;
        let arguments = input::properties(&schema).filter(|_| !is_tool);
        let choices = arguments
            .map(|(name, it)| (name.clone(), input::choices(it)))
            .collect();
        let input = match definition.kind {
            ItemKind::Tool => Some(text),
            ItemKind::Prompt => listing::prompt_arguments(definition, &schema),
            _ => None,
        };
        let (output_schema, output) = output(definition)?;
        Ok(Self {
            listing: listing::of_function(definition, name, input, output_schema)?,
            own_schema,
            headers,
            choices,
            output,
            prompt_description: definition
                .description()
                .filter(|_| definition.kind == ItemKind::Prompt)
                .map(Into::into),
            mime_type: definition.mime_type.map(Into::into),
        })
    }

    /// That of a tool which is listed exactly as given.
    pub fn of_listing(listing: &Value) -> Result<Self, String> {
        let input = &listing[tool::INPUT_SCHEMA.name];
        check_input(input)?;
        let output = match listing.get(tool::OUTPUT_SCHEMA.name) {
            Some(schema) => supplied_output(input::require_object("output_schema", schema)?)?,
            None => OutputForm::Undeclared,
        };
        let text = canonical::to_string(listing);
        Ok(Self {
            headers: headers_in(input, &text)?,
            listing: text.into(),
            output,
            ..Self::default()
        })
    }

    /// The listing as a value again. Nesting that the parser refuses is the only error.
    pub fn parsed(&self) -> Result<Value, String> {
        serde_json::from_str(&self.listing).map_err(|error| error.to_string())
    }

    pub fn renamed(self, name: &str) -> Result<Self, String> {
        let mut listing = self.parsed()?;
        listing[tool::NAME.name] = name.into();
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
    let raw = derive(Purpose::Output, schema);
    let output = portable::output(raw.to_value()).map_err(|error| error.to_string())?;
    let form = match output.wrapped {
        true => OutputForm::Wrapped,
        false => OutputForm::Object,
    };
    Ok((Some(output.schema), form))
}
