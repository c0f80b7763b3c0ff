//! Prompts, resources, completions, and requests of any method.

use serde::Serialize;
use serde_json::{Value, json};

use super::error::{ClientError, Result};
use super::handle::Client;
use super::reply;
use super::request::{Param, Request, arguments_json};
use crate::types::{
    CompleteRequestParamsArgument, CompleteResult, GetPromptResult, PromptReference,
    ReadResourceResult, ResourceTemplateReference,
};
use crate::wire::method;
use crate::wire::object::complete_request_params::{ARGUMENT, CONTEXT, REF};
use crate::wire::object::get_prompt_request_params::{ARGUMENTS, META, NAME};
use crate::wire::object::{complete_request_params_context, read_resource_request_params::URI};

/// What [`Client::complete`] completes an argument of.
#[derive(Clone, Copy, Debug)]
pub enum Completing<'a> {
    /// The prompt with this name.
    Prompt(&'a str),
    /// The resource template with this URI template.
    Resource(&'a str),
}

impl Client {
    /// Gets a prompt. `arguments` serialises to an object of strings, or is `()`.
    pub async fn get_prompt(
        &self,
        name: &str,
        arguments: impl Serialize,
    ) -> Result<GetPromptResult> {
        let arguments = arguments_json(arguments)?;
        let request = Request::repeatable(method::PROMPTS_GET)
            .with_text(NAME, name)
            .with(ARGUMENTS, Param::Json(&arguments));
        let reply = self.exchange(&request, reply::read).await?;
        self.answer_input_rounds(&request, reply).await?.complete()
    }

    /// Reads a resource, from the cache while the last read is fresh.
    pub async fn read_resource(&self, uri: &str) -> Result<ReadResourceResult> {
        let request = Request::repeatable(method::RESOURCES_READ).with_text(URI, uri);
        let reply = self.cached(&request, Some(uri), reply::read).await?;
        self.answer_input_rounds(&request, reply).await?.complete()
    }

    /// Completes the start of an argument's value, given the arguments already chosen.
    pub async fn complete(
        &self,
        of: Completing<'_>,
        (argument, start): (&str, &str),
        chosen: &[(&str, &str)],
    ) -> Result<CompleteResult> {
        let reference = match of {
            Completing::Prompt(name) => json!(PromptReference::new(name)),
            Completing::Resource(uri) => json!(ResourceTemplateReference::new(uri)),
        };
        let argument = json!(CompleteRequestParamsArgument::new(argument, start));
        let mut request = Request::repeatable(method::COMPLETION_COMPLETE)
            .with(REF, Param::Value(&reference))
            .with(ARGUMENT, Param::Value(&argument));
        let mut others = Value::Null;
        for (name, value) in chosen {
            others[complete_request_params_context::ARGUMENTS.name][name] = json!(value);
        }
        if !chosen.is_empty() {
            request = request.with(CONTEXT, Param::Value(&others));
        }
        self.exchange(&request, reply::read).await?.complete()
    }

    /// Sends any request and returns its result as it came, of whatever `resultType`.
    ///
    /// The client adds `_meta`, where members that `params` already has win, and the standard
    /// headers. It caches nothing, and never repeats the request after a broken connection.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value> {
        if !params.is_object() && !params.is_null() {
            return Err(ClientError::Usage("params must be a JSON object".into()));
        }
        let members = params.as_object().into_iter().flatten();
        let members = members.map(|(key, value)| (key.as_str(), Param::Value(value)));
        let request = Request {
            method,
            params: members.filter(|(key, _)| *key != META.name).collect(),
            meta: params[META.name].as_object(),
            ..Request::default()
        };
        self.exchange(&request, |text| reply::result(text)).await
    }
}
