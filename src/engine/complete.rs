//! `completion/complete`, for the arguments of prompts and resource templates.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::call::Call;
use super::dispatch::{Received, Request};
use super::params::{Member, Object, missing};
use super::reply::Fault;
use super::results;
use crate::item::definition::{Kind, Started};
use crate::item::invocation::Invocation;
use crate::sync::read;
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

#[derive(Deserialize)]
struct Reference {
    r#type: ReferenceType,
    name: Option<String>,
    uri: Option<String>,
}

#[derive(Deserialize)]
enum ReferenceType {
    #[serde(rename = "ref/prompt")]
    Prompt,
    #[serde(rename = "ref/resource")]
    Resource,
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Settled<'a> {
    #[serde(borrow, default)]
    arguments: Member<'a>,
}

impl Request<'_> {
    pub(super) fn complete(&self, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let catalog = read(&self.engine.catalog);
        if !catalog.offers(Kind::Prompt) && !catalog.offers(Kind::Resource) {
            return Err(self.unknown_method());
        }
        let Object::<Reference>(reference) = self.params.reference.required("ref")?;
        let Object::<Argument>(argument) = self.params.argument.required("argument")?;
        let context: Option<Object<Settled>> = self.params.context.optional("context")?;
        let settled = context
            .map(|it| it.arguments)
            .unwrap_or_default()
            .small("context.arguments")?;
        let entry = match (&reference.r#type, &reference.name, &reference.uri) {
            (ReferenceType::Prompt, Some(name), _) => {
                catalog.prompts.get(name).ok_or(("prompt", name))
            }
            (ReferenceType::Resource, _, Some(uri)) => {
                let found = catalog.templates.get(uri).or(catalog.resources.get(uri));
                found.ok_or(("resource template", uri))
            }
            (ReferenceType::Prompt, ..) => return Err(missing("ref.name")),
            (ReferenceType::Resource, ..) => return Err(missing("ref.uri")),
        };
        let entry = entry
            .map_err(|(noun, name)| Fault::invalid_params(format!("unknown {noun}: {name}")))?
            .clone();
        drop(catalog);
        self.check_scopes(&entry)?;
        let partial = Partial {
            value: argument.value,
            arguments: settled
                .optional::<Object<_>>("context.arguments")?
                .unwrap_or_default()
                .0,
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
            Context::new(Arc::new(Call::new(self, true)?), Some(entry.clone())),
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
