//! The author's code around every call.

use std::sync::Arc;

use serde::Serialize;

use super::item::definition::CallFuture;
use super::item::invocation::Invocation;
use crate::{Context, Item, Output, ToolError};

pub(crate) type Hook = Arc<dyn Fn(Context, Next) -> CallFuture<Output> + Send + Sync>;

/// The rest of a call, as a [hook](crate::Server::around) sees it.
#[derive(Debug)]
pub struct Next {
    context: Context,
    arguments: String,
    /// How many hooks have been entered.
    depth: usize,
}

impl Next {
    pub(crate) fn outermost(context: Context, arguments: String) -> Self {
        Self {
            context,
            arguments,
            depth: 0,
        }
    }

    /// The argument object as JSON text, before any check or repair.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// Replaces the arguments, for the inner hooks and the function. They are checked like the client's.
    pub fn with_arguments(self, arguments: impl Serialize) -> Result<Self, ToolError> {
        let arguments = serde_json::to_string(&arguments).map_err(ToolError::internal)?;
        Ok(Self { arguments, ..self })
    }

    /// The tool, prompt or resource that is being called.
    pub fn item(&self) -> &Item {
        &self.context.called_entry().item
    }

    /// Runs the inner hooks and the function.
    pub async fn run(mut self) -> Result<Output, ToolError> {
        let context = self.context.clone();
        let entry = context.called_entry();
        let output = match entry.hooks.get(self.depth) {
            Some(hook) => {
                self.depth += 1;
                hook(context.clone(), self)
            }
            None => {
                let invocation = Invocation::new(&context, entry, &self.arguments, None);
                (entry.definition().start)(&invocation)?.into_future(&context)
            }
        };
        Ok(Output(entry.with_structured_content(output.await?.0)))
    }
}
