//! 100 tools that share no type: each has its own arguments, constraints and structured result.

use std::sync::LazyLock;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{Json, ServerHandler, tool, tool_handler, tool_router};

include!("../../../lookup_names.rs");

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Sum {
    a: i64,
    b: i64,
}

#[derive(Clone, Copy)]
struct Tools;

#[tool_router(router = basics)]
impl Tools {
    /// Adds two integers.
    #[tool]
    async fn add(&self, Parameters(Sum { a, b }): Parameters<Sum>) -> String {
        (a + b).to_string()
    }
}

macro_rules! lookups {
    ($($name:ident)*) => {
        $(mod $name {
            #[derive(serde::Deserialize, schemars::JsonSchema)]
            pub enum Order { Newest, Oldest }

            #[derive(serde::Serialize, schemars::JsonSchema)]
            pub struct Found { pub name: String, pub count: Option<u32> }

            #[derive(serde::Deserialize, schemars::JsonSchema)]
            pub struct Arguments {
                /// What to look for.
                pub query: String,
                /// How many to return.
                #[schemars(range(min = 1, max = 100))]
                pub limit: Option<u32>,
                pub order: Order,
            }
        })*

        #[tool_router(router = lookups)]
        impl Tools {$(
            /// Looks up records.
            #[tool]
            async fn $name(&self, Parameters(arguments): Parameters<$name::Arguments>) -> Json<$name::Found> {
                let $name::Arguments { query, limit, order } = arguments;
                let count = limit.filter(|_| matches!(order, $name::Order::Newest));
                Json($name::Found { name: query, count })
            }
        )*}
    };
}
with_lookup_names!(lookups);

static ROUTER: LazyLock<ToolRouter<Tools>> = LazyLock::new(|| Tools::basics() + Tools::lookups());

#[tool_handler(router = ROUTER)]
impl ServerHandler for Tools {}

#[tokio::main]
async fn main() {
    on_rmcp::serve(Tools, |router| router).await;
}
