//! Tools made of a schema and a closure.

use mcp_lathe::prelude::*;
use mcp_lathe::{Tool, types};
use serde_json::json;

use crate::wire::*;
use crate::{listed, offering};

#[tokio::test(start_paused = true)]
async fn the_closure_gets_arguments_that_fit_its_schema() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}, "required": ["n"], "x-own": true});
    let tool = Tool::new(
        "scale",
        "Scales.",
        schema.clone(),
        async |arguments, ctx| Ok(arguments["n"].as_i64().unwrap() * ctx.state::<i64>()?),
    );
    let mut pipe = Pipe::new(server().tools([tool]).state(10_i64));
    assert_eq!(
        listed(&mut pipe).await,
        json!({"name": "scale", "description": "Scales.", "inputSchema": schema})
    );
    assert_eq!(text(&pipe.call("scale", json!({"n": 4})).await), "40");
    for arguments in [json!({"n": 10}), json!({})] {
        assert_says(failure(&pipe.call("scale", arguments).await), "- n:");
    }
}

#[tokio::test(start_paused = true)]
async fn a_whole_listing_is_published_as_given() {
    let output = json!({"type": "object", "required": ["ok"]});
    let listing = json!({"name": "check", "title": "Check", "annotations": {"readOnlyHint": true}, "inputSchema": {"type": "object"}, "outputSchema": output});
    let typed: types::Tool = serde_json::from_value(listing.clone()).unwrap();
    let mut pipe = offering([Tool::from_listing(typed, async |arguments, _| {
        Ok(Json(arguments))
    })]);
    assert_eq!(listed(&mut pipe).await, listing);
    assert_eq!(
        pipe.call("check", json!({"ok": 1})).await["result"]["structuredContent"],
        json!({"ok": 1})
    );
    assert_says(
        failure(&pipe.call("check", json!({})).await),
        "Internal error",
    );
}

#[tokio::test(start_paused = true)]
async fn a_prefix_changes_its_name_and_nothing_else() {
    let schema = json!({"type": "object", "properties": {"name": {"const": "hi"}}});
    let tool = Tool::new("hi", "Greets.", schema.clone(), async |_, _| Ok("hello"));
    let mut pipe = Pipe::new(server().merge_prefixed("en", server().tools([tool])));
    assert_eq!(
        listed(&mut pipe).await,
        json!({"name": "en_hi", "description": "Greets.", "inputSchema": schema})
    );
    assert_eq!(text(&pipe.call("en_hi", json!({})).await), "hello");
    let refused = pipe.call("en_hi", json!({"name": "en_hi"})).await;
    assert_says(failure(&refused), "- name:");
}
