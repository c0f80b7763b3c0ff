//! The form that asks a user for a Rust type.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use mcp_lathe_schema::canonical;
use mcp_lathe_schema::portable::{self, Purpose};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::InputError;
use crate::Revision;
use crate::call::item::declared::derive;
use crate::call::item::definition::{SchemaFn, schema_of};
use crate::types::ElicitResult;
use crate::util::sync::lock;
use crate::validate::{ArgumentRules, Reader, take};
use crate::wire::json::{JsonBuffer, Raw, ToJson, json_object};

/// The keywords that the spec gives the fields of a form. Others are still enforced on the answer.
const FIELD_KEYWORDS: [&str; 13] = [
    "type",
    "title",
    "description",
    "default",
    "format",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "enum",
    "items",
    "minItems",
    "maxItems",
];
const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

pub(super) struct Form {
    /// As canonical JSON.
    schema: String,
    fields: Vec<String>,
    rules: ArgumentRules,
}

impl Form {
    pub fn of<T: JsonSchema + 'static>() -> Result<Arc<Self>, InputError> {
        Self::cached(TypeId::of::<T>(), schema_of::<T>).map_err(|cause| {
            InputError::Failed(format!("`{}` is no form: {cause}", type_name::<T>()))
        })
    }

    fn cached(id: TypeId, schema: SchemaFn) -> Result<Arc<Self>, String> {
        static FORMS: Mutex<BTreeMap<TypeId, Result<Arc<Form>, String>>> =
            Mutex::new(BTreeMap::new());
        lock(&FORMS)
            .entry(id)
            .or_insert_with(|| Self::new(derive(Purpose::Form, schema).to_value()))
            .clone()
    }

    fn new(raw: Value) -> Result<Arc<Self>, String> {
        let enforced = portable::enforced(raw).map_err(|_| "use a struct with named fields")?;
        let rules = ArgumentRules::derived(&enforced, &[]);
        let mut schema = portable::publish(enforced, Purpose::Form);
        if let Some(root) = schema.as_object_mut() {
            root.retain(|keyword, _| {
                ["type", "properties", "required"].contains(&keyword.as_str())
            });
        }
        for (name, field) in schema["properties"].as_object_mut().into_iter().flatten() {
            let is_choice = field["type"] == "array"
                && field["items"]["type"] == "string"
                && field["items"]["enum"].is_array();
            let is_primitive = matches!(
                field["type"].as_str(),
                Some("string" | "number" | "integer" | "boolean")
            );
            let Some(keywords) = field.as_object_mut().filter(|_| is_choice || is_primitive) else {
                return Err(format!(
                    "the field `{name}` is not a string, number, boolean, unit enum or list of a unit enum"
                ));
            };
            keywords.retain(|keyword, value| {
                FIELD_KEYWORDS.contains(&keyword.as_str())
                    && !value.is_null()
                    && (keyword != "format" || FORMATS.iter().any(|format| value == format))
            });
        }
        let fields = schema["properties"].as_object().into_iter().flatten();
        Ok(Arc::new(Self {
            fields: fields.map(|(name, _)| name.clone()).collect(),
            schema: canonical::to_string(&schema),
            rules,
        }))
    }

    /// The parameters of the request that shows it, as canonical JSON.
    pub fn params(&self, message: String) -> String {
        let params = json_object!(elicit_request_form_params {
            MESSAGE: &*message,
            MODE: "form",
            REQUESTED_SCHEMA: Raw(&self.schema)
        });
        params.to_bytes(Revision::LATEST).as_json().into()
    }

    pub fn read<T: DeserializeOwned + 'static>(
        &self,
        answer: ElicitResult,
    ) -> Result<T, InputError> {
        let reader = Reader {
            read: &|source| source.read(PhantomData::<T>),
            write_back: Some(|_| Vec::new()),
        };
        self.rules
            .read(&self.known_fields(answer), &reader)
            .map(take)
            .map_err(|error| {
                InputError::Failed(format!("the answer does not fit the form: {error}"))
            })
    }

    /// The spec has servers ignore what they did not ask for.
    fn known_fields(&self, answer: ElicitResult) -> String {
        let mut content = answer.content.unwrap_or_default();
        content.retain(|name, _| self.fields.contains(name));
        serde_json::json!(content).to_string()
    }
}
