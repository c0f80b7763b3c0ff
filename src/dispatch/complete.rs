//! `completion/complete`, for the arguments of prompts and resource templates.

use std::sync::Arc;

use serde_json::json;

use super::route::Request;
use crate::call::item::definition::{CallFuture, ItemKind, Work};
use crate::call::item::invocation::Invocation;
use crate::call::item::output::Body;
use crate::call::supervise;
use crate::types::{
    CompleteResult, CompleteResultCompletion, PromptReference, ResourceTemplateReference,
};
use crate::util::sync::read;
use crate::wire::RpcError;
use crate::wire::object::{
    complete_request_params as params, complete_request_params_argument as argument,
    complete_request_params_context as settled, complete_result, prompt_reference,
    resource_template_reference,
};
use crate::wire::reply::Received;
use crate::{Context, Output, Partial, ToolError};

/// The most that the spec allows in one reply.
const MAX_VALUES: usize = 100;

impl Request<'_> {
    pub(super) fn complete(&self, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        let catalog = read(&self.server.catalog);
        if !catalog.offers(ItemKind::Prompt) && !catalog.offers(ItemKind::Resource) {
            return Err(self.unknown_method());
        }
        let reference = self.params.get(params::REF).required_object()?;
        let typed = self.params.get(params::ARGUMENT).required_object()?;
        let name = typed.get(argument::NAME).required_text()?;
        let context = self.params.get(params::CONTEXT).object()?;
        let settled = context.get(settled::ARGUMENTS);
        let partial = Partial {
            value: typed.get(argument::VALUE).required_text()?.into(),
            arguments: match settled.object()?.iter().next() {
                Some(_) => settled.required()?,
                None => Default::default(),
            },
        };
        let kind = reference.get(prompt_reference::TYPE);
        let (noun, id, sections) = match &*kind.required_text()? {
            PromptReference::TYPE => ("prompt", prompt_reference::NAME, [&catalog.prompts; 2]),
            ResourceTemplateReference::TYPE => (
                "resource template",
                resource_template_reference::URI,
                [&catalog.templates, &catalog.resources],
            ),
            other => return Err(kind.error(format!(": unknown variant `{other}`"))),
        };
        let id = reference.get(id).required_text()?;
        let unknown = || RpcError::invalid_params(format!("unknown {noun}: {id}"));
        let entry = sections.iter().find_map(|section| section.get(&id));
        let entry = entry.ok_or_else(unknown)?.clone();
        drop(catalog);
        self.peer.check_scopes(&entry.item.scopes)?;

        let start = |context: &Context| {
            let values = completions(context, &name, partial)?;
            let context = context.clone();
            Ok(Work::Async(Box::pin(async move {
                Ok(result(&context, values.await?))
            })))
        };
        let context = Context::new(Arc::new(self.call(true)?), Some(entry));
        supervise::run(context, start, out)
    }
}

/// What the argument's own function suggests, or else the values of its type that start as typed.
fn completions(
    context: &Context,
    argument: &str,
    partial: Partial,
) -> Result<CallFuture<Vec<String>>, ToolError> {
    let entry = context.called_entry();
    let mut completers = entry.definition().completers.iter();
    if let Some((_, complete)) = completers.find(|(name, _)| *name == argument) {
        let invocation = Invocation::new(context, entry, "{}", None);
        return Ok(complete(&invocation, partial)?.into_future(context));
    }
    let typed = partial.value.to_lowercase();
    let choices = entry
        .description
        .choices
        .iter()
        .filter(|(name, _)| name == argument);
    let choices = choices.flat_map(|(_, choices)| choices);
    let values = choices.filter(|choice| choice.to_lowercase().starts_with(&typed));
    Ok(Box::pin(std::future::ready(Ok(values.cloned().collect()))))
}

fn result(context: &Context, mut values: Vec<String>) -> Output {
    let (total, mut out) = (values.len(), Vec::new());
    values.truncate(MAX_VALUES);
    let result = json!(CompleteResult::new(CompleteResultCompletion {
        total: total.try_into().ok(),
        has_more: Some(total > MAX_VALUES),
        ..CompleteResultCompletion::new(values)
    }));
    let (results, revision) = (&context.call.server.results, context.revision());
    results.write(result, &complete_result::DEFINITION, revision, &mut out);
    Output(Body::Written(out))
}
