//! Asking the user, and keeping work across the rounds that this takes.

use mcp_lathe_schema::canonical;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::ask::Question;
use super::form::Form;
use super::{Context, InputError};
use crate::ToolError;
use crate::types::{ElicitRequestParams, ElicitRequestUrlParams, ElicitResult, ElicitResultAction};
use crate::validate::finite;
use crate::wire::capabilities::Capability;

fn elicitation(need: Capability, params: String) -> Question {
    Question {
        method: crate::types::ElicitRequest::METHOD,
        params,
        needs: vec![need],
    }
}

fn accepted(result: ElicitResult) -> Result<ElicitResult, InputError> {
    match result.action {
        ElicitResultAction::Accept => Ok(result),
        ElicitResultAction::Decline => Err(InputError::Declined),
        ElicitResultAction::Cancel => Err(InputError::Cancelled),
    }
}

impl Context {
    /// Asks the user to fill in a form with the fields of `T`. Never ask for secrets this way.
    ///
    /// On 2026-07-28 the first run gets [`InputError::Pending`], and the client's retry runs the
    /// function again from the top. An older client is asked in the middle of the call.
    /// To put several questions in one round, create them all before awaiting any.
    /// A plain `fn` waits with [`block_on`](Self::block_on).
    ///
    /// ```
    /// use mcp_lathe::prelude::*;
    ///
    /// #[mcp_type]
    /// struct Confirm { sure: bool }
    ///
    /// /// Deletes a folder.
    /// #[mcp_tool(destructive)]
    /// async fn purge(folder: String, ctx: Context) -> Result<&'static str, ToolError> {
    ///     let answer: Confirm = ctx.elicit("confirm", format!("Delete {folder}?")).await?;
    ///     Ok(if answer.sure { "Deleted." } else { "Kept." })
    /// }
    /// ```
    pub fn elicit<T>(&self, key: &str, message: impl Into<String>) -> Answer<T>
    where
        T: DeserializeOwned + JsonSchema + 'static,
    {
        let form = Form::of::<T>();
        let params = form.clone().map(|form| form.params(message.into()));
        let question = params.map(|params| elicitation(Capability::Form, params));
        let (answer, context) = (self.ask(key, question), self.clone());
        Box::pin(async move {
            let answer = accepted(answer.await?)?;
            context.in_scope(|| form?.read(answer))
        })
    }

    /// Asks the user to open a URL, for secrets and payments that must not pass through the client.
    ///
    /// `Ok` means that they agreed to open it, not that they are done. Check on that page that its
    /// visitor is this call's [`caller`](Self::caller), and put no credentials in the URL.
    pub fn elicit_url(
        &self,
        key: &str,
        message: impl Into<String>,
        url: impl Into<String>,
    ) -> Answer<()> {
        let answer = self.elicit_with(key, ElicitRequestUrlParams::new(message, url));
        Box::pin(async move { accepted(answer.await?).map(drop) })
    }

    /// Asks with a form or URL that is built at run time, and returns the client's answer as it came.
    pub fn elicit_with(
        &self,
        key: &str,
        params: impl Into<ElicitRequestParams>,
    ) -> Answer<ElicitResult> {
        let params = params.into();
        let need = match params {
            ElicitRequestParams::ElicitRequestUrlParams(_) => Capability::Url,
            ElicitRequestParams::ElicitRequestFormParams(_) => Capability::Form,
        };
        let params = json!(params);
        Box::pin(self.ask(key, Ok(elicitation(need, canonical::to_string(&params)))))
    }

    /// Runs a step in one round only: later rounds get its value from the request state.
    ///
    /// A step that fails is not kept. A client can resend a round, so pass [`call_id`](Self::call_id)
    /// to whatever must not happen twice.
    pub async fn once<T>(
        &self,
        key: &str,
        step: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError>
    where
        T: Serialize + DeserializeOwned,
    {
        if let Some(kept) = self.with_rounds(|rounds| rounds.state.steps.get(key).cloned()) {
            return serde_json::from_str(&kept).map_err(ToolError::internal);
        }
        let value = step.await?;
        // Cancellation may have cut the step short, and a replica that takes over must not trust that.
        if self.is_cancelled() {
            return Ok(value);
        }
        let kept = serde_json::to_string(&value).map_err(ToolError::internal)?;
        check_round_trip::<T>(key, &value, &kept)?;
        self.with_rounds(|rounds| rounds.state.steps.insert(key.to_owned(), kept));
        self.running_task().inspect(|task| task.checkpoint());
        Ok(value)
    }

    /// A random id that is the same in all rounds of one call.
    pub fn call_id(&self) -> String {
        self.with_rounds(|rounds| rounds.call_id().to_owned())
    }
}

/// A later round must get the value that this one had. Lengths are compared, as sets have no order.
fn check_round_trip<T: Serialize + DeserializeOwned>(
    key: &str,
    value: &T,
    json: &str,
) -> Result<(), ToolError> {
    let again = finite::check(value)
        .and_then(|()| serde_json::from_str::<T>(json))
        .and_then(|value| serde_json::to_string(&value));
    let cause = match again {
        Ok(again) if again.len() >= json.len() => return Ok(()),
        Ok(_) => "serde reads back less than it wrote".into(),
        Err(error) => error.to_string(),
    };
    Err(ToolError::internal(format!(
        "the value of the step {key:?} cannot be kept: {cause}"
    )))
}

/// The future of the client's answer to a question.
pub type Answer<T> = std::pin::Pin<Box<dyn Future<Output = Result<T, InputError>> + Send>>;
