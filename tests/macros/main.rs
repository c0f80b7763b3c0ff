//! What the attributes and the builder promise an author. `tests/ui` has the compile errors.
#![forbid(unsafe_code)]

#[path = "../downstream/src/typical.rs"]
mod typical;
#[path = "../wire/mod.rs"]
mod wire;

mod caching;
mod composition;
mod errors;
mod extractors;
mod methods;
mod options;
mod parameters;
mod prompts;
mod resources;
mod results;
mod run_time;
mod start;

use serde_json::Value;
use wire::Pipe;

/// A pipe to a server with only these items.
fn offering(items: impl IntoIterator<Item = impl Into<mcp_lathe::Item>>) -> Pipe {
    Pipe::new(wire::server().tools(items))
}

/// How the first tool is listed.
async fn listed(pipe: &mut Pipe) -> Value {
    pipe.list("tools/list").await["tools"][0].take()
}
