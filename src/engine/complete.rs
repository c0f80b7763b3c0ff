//! `completion/complete`, for the arguments of prompts and resource templates.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::call::Call;
use super::dispatch::{Received, Request};
use super::envelope::typed_params;
use super::reply::Fault;
use super::results;
use crate::item::definition::{Kind, Started};
use crate::item::invocation::Invocation;
use crate::sync::read;
use crate::types::{
    CompleteRequestParamsArgument, CompleteRequestParamsContext,
    PromptOrResourceTemplateReference as Reference,
};
use crate::{Context, ToolError};

/// The most that the spec allows in one reply.
const MAX_VALUES: usize = 100;

/// What the user has typed so far, for the function named in `#[arg(complete = …)]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partial {
    /// The start of this argument.
    pub value: String,
    /// The other arguments that are settled.
    pub arguments: BTreeMap<String, String>,
}

/// The parameters without `_meta`, which older clients do not send.
#[derive(Deserialize)]
struct Question {
    #[serde(rename = "ref")]
    reference: Reference,
    argument: CompleteRequestParamsArgument,
    context: Option<CompleteRequestParamsContext>,
}

impl Request<'_> {
    pub(super) fn complete(&self, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let catalog = read(&self.engine.catalog);
        if !catalog.offers(Kind::Prompt) && !catalog.offers(Kind::Resource) {
            return Err(self.unknown_method());
        }
        let Question {
            reference,
            argument,
            context,
        } = typed_params(self.text)?;
        let entry = match &reference {
            Reference::PromptReference(prompt) => catalog
                .prompts
                .get(&prompt.name)
                .ok_or(("prompt", &prompt.name)),
            Reference::ResourceTemplateReference(template) => catalog
                .templates
                .get(&template.uri)
                .or(catalog.resources.get(&template.uri))
                .ok_or(("resource template", &template.uri)),
        };
        let entry = entry
            .map_err(|(noun, name)| Fault::invalid_params(format!("unknown {noun}: {name}")))?
            .clone();
        drop(catalog);
        self.check_scopes(&entry)?;
        let partial = Partial {
            value: argument.value,
            arguments: context
                .and_then(|context| context.arguments)
                .unwrap_or_default(),
        };
        let start = |context: &Context| -> Started<Vec<String>> {
            if let Some((_, complete)) = entry
                .definition()
                .completers
                .iter()
                .find(|(name, _)| *name == argument.name)
            {
                return complete(&Invocation::new(context, &entry, "{}"), partial);
            }
            let typed = partial.value.to_lowercase();
            let choices = entry
                .description
                .choices
                .iter()
                .filter(|(name, _)| *name == argument.name)
                .flat_map(|(_, choices)| choices);
            let values = choices
                .filter(|choice| choice.to_lowercase().starts_with(&typed))
                .cloned()
                .collect();
            Ok(Box::pin(std::future::ready(Ok(values))))
        };
        self.run(
            Context::new(Arc::new(Call::new(self, true)), Some(entry.clone())),
            start,
            render,
            out,
        )
    }
}

fn render(
    context: &Context,
    outcome: Result<Vec<String>, ToolError>,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    let values = outcome.map_err(|error| results::fault(context, error))?;
    let total = values.len();
    let completion = json!({"values": values[..total.min(MAX_VALUES)], "total": total, "hasMore": total > MAX_VALUES});
    context
        .call
        .engine
        .write_result(json!({"completion": completion}), context.revision(), out);
    Ok(())
}
