//! One item for each further feature. `EXTRA_TOOLS` adds that many tools at run time.

use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::handler::server::router::prompt::PromptRouter;
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::tool::{InputResponses, RequestState};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{
    Json, Peer, RoleServer, ServerHandler, prompt, prompt_handler, prompt_router, tool,
    tool_handler, tool_router,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

include!("../../../extra_schema.rs");

#[derive(Serialize, JsonSchema)]
struct Row {
    id: u32,
    name: String,
    score: f64,
}

#[derive(Serialize, JsonSchema)]
struct Table {
    rows: Vec<Row>,
}

macro_rules! arguments {
    ($($name:ident { $($field:ident: $ty:ty),* })*) => {
        $(#[derive(Deserialize, JsonSchema)] struct $name { $($field: $ty),* })*
    };
}

arguments! {
    Sum { a: i64, b: i64 }
    Booking { flight: String, seats: u8, name: String }
    Count { count: u32 }
    Size { bytes: usize }
    Steps { steps: u32 }
    Folder { folder: String }
    Patch { patch: String }
}

static CODEC: LazyLock<RequestStateCodec> =
    LazyLock::new(|| RequestStateCodec::try_new([7; 32]).expect("a long key"));

#[derive(Clone, Copy)]
struct Wide;

#[tool_router]
impl Wide {
    /// Adds two integers.
    #[tool]
    async fn add(&self, Parameters(Sum { a, b }): Parameters<Sum>) -> String {
        (a + b).to_string()
    }

    /// Adds two integers in a plain function. rmcp runs it on the executor.
    #[tool]
    fn add_plain(&self, Parameters(Sum { a, b }): Parameters<Sum>) -> String {
        (a + b).to_string()
    }

    /// Books seats. rmcp checks no constraint.
    #[tool]
    async fn book(
        &self,
        Parameters(Booking {
            flight,
            seats,
            name,
        }): Parameters<Booking>,
    ) -> String {
        format!("{seats} on {flight} for {name}")
    }

    /// Returns rows.
    #[tool]
    async fn table(&self, Parameters(Count { count }): Parameters<Count>) -> Json<Table> {
        let row = |id| Row {
            id,
            name: format!("row {id}"),
            score: f64::from(id) / 8.0,
        };
        Json(Table {
            rows: (0..count).map(row).collect(),
        })
    }

    /// Returns an image.
    #[tool]
    async fn image(&self, Parameters(Size { bytes }): Parameters<Size>) -> CallToolResult {
        CallToolResult::success(vec![ContentBlock::image(
            BASE64_STANDARD.encode(vec![0xA5; bytes]),
            "image/png",
        )])
    }

    /// Reports progress.
    #[tool]
    async fn count(
        &self,
        Parameters(Steps { steps }): Parameters<Steps>,
        meta: RequestMetaObject,
        peer: Peer<RoleServer>,
    ) -> String {
        let token = meta.get_progress_token().expect("a progress token");
        for step in 1..=steps {
            let progress =
                ProgressNotificationParam::new(token.clone(), step.into()).with_total(steps.into());
            peer.notify_progress(progress).await.expect("a client");
        }
        "counted".into()
    }

    /// Asks before it deletes.
    #[tool]
    async fn purge(
        &self,
        Parameters(Folder { folder }): Parameters<Folder>,
        RequestState(state): RequestState,
        InputResponses(responses): InputResponses,
    ) -> Result<CallToolResponse, ErrorData> {
        let options = SealOptions::new()
            .associated_data(folder.as_bytes())
            .ttl(Duration::from_secs(600));
        let Some(state) = state else {
            let schema = json!({"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]});
            let question = ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
                meta: None,
                message: format!("Delete {folder}?"),
                requested_schema: serde_json::from_value(schema).expect("a form"),
            });
            let requests =
                InputRequests::from([("confirm".to_owned(), InputRequest::Elicitation(question))]);
            return Ok(InputRequiredResult::new(
                Some(requests),
                Some(CODEC.seal_with(b"confirm", &options)),
            )
            .into());
        };
        CODEC
            .open_with(&state, folder.as_bytes())
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let sure =
            responses.and_then(|responses| responses.get("confirm")?["content"]["sure"].as_bool());
        Ok(CallToolResult::success(vec![ContentBlock::text(format!(
            "{folder} {}",
            sure.unwrap_or_default()
        ))])
        .into())
    }
}

#[prompt_router]
impl Wide {
    /// Reviews a patch.
    #[prompt]
    async fn review(&self, Parameters(Patch { patch }): Parameters<Patch>) -> Vec<PromptMessage> {
        vec![PromptMessage::new_text(
            Role::User,
            format!("Review {patch}"),
        )]
    }
}

static PROMPTS: LazyLock<PromptRouter<Wide>> = LazyLock::new(Wide::prompt_router);
static TOOLS: LazyLock<ToolRouter<Wide>> = LazyLock::new(|| {
    let mut router = Wide::tool_router();
    let count: usize =
        std::env::var("EXTRA_TOOLS").map_or(0, |count| count.parse().expect("a count"));
    for index in 0..count {
        let schema = object(extra_schema(index));
        router.add_route(ToolRoute::new_dyn(
            Tool::new(format!("extra_{index}"), "Says its number.", schema),
            move |_| {
                Box::pin(async move {
                    Ok(CallToolResult::success(vec![ContentBlock::text(index.to_string())]).into())
                })
            },
        ));
    }
    router
});

#[tool_handler(router = TOOLS)]
#[prompt_handler(router = PROMPTS)]
impl ServerHandler for Wide {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_prompts()
                .enable_resources()
                .build(),
        )
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let id: Option<u64> = request
            .uri
            .strip_prefix("notes://")
            .and_then(|id| id.parse().ok());
        let id = id.ok_or_else(|| ErrorData::resource_not_found("no such note", None))?;
        Ok(ReadResourceResult::new(vec![ResourceContents::text(
            format!("Note {id}"),
            request.uri,
        )])
        .into())
    }
}

#[tokio::main]
async fn main() {
    on_rmcp::serve(Wide, |router| router).await;
}
