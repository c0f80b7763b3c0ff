//! The options of `#[mcp_tool]`.

use mcp_lathe::prelude::*;
use serde_json::json;

use crate::wire::*;
use crate::{listed, offering};

/// Adds two integers.
///
///   Indented, and with "quotes".
#[mcp_tool]
fn r#add(a: i64, b: i64) -> i64 {
    a + b
}

#[tokio::test(start_paused = true)]
async fn name_and_description_come_from_the_function_which_stays_callable() {
    let tool = listed(&mut offering(tools![add])).await;
    assert_eq!(
        Vec::from_iter(tool.as_object().unwrap().keys()),
        ["description", "inputSchema", "name"]
    );
    assert_eq!(tool["name"], "add");
    assert_eq!(
        tool["description"],
        "Adds two integers.\n\n  Indented, and with \"quotes\"."
    );
    assert_eq!(add(1, 2), 3);
}

const NAME: &str = "cart-clear";
const BLURB: &str = "Empties the cart.";

/// For Rust readers only.
#[mcp_tool(
    name = NAME,
    title = concat!("Clear ", "cart"),
    description = BLURB,
    icons = ["https://example.com/bin.png"],
    meta = r#"{"com.example/cost": 3}"#,
    read_only = false,
    destructive,
    idempotent = true,
    open_world = false,
    aliases = ["empty", "reset"],
)]
fn clear(ctx: Context) -> String {
    ctx.name().to_owned()
}

#[tokio::test(start_paused = true)]
async fn options_take_constant_expressions_and_reach_the_listing() {
    let expected = json!({
        "name": "cart-clear",
        "title": "Clear cart",
        "description": "Empties the cart.",
        "icons": [{"src": "https://example.com/bin.png"}],
        "_meta": {"com.example/cost": 3},
        "annotations": {"readOnlyHint": false, "destructiveHint": true, "idempotentHint": true, "openWorldHint": false},
        "inputSchema": {"type": "object", "properties": {}, "additionalProperties": false},
    });
    assert_eq!(listed(&mut offering(tools![clear])).await, expected);
}

#[tokio::test(start_paused = true)]
async fn an_alias_can_be_called_and_is_not_listed() {
    let mut pipe = offering(tools![clear]);
    assert_eq!(
        each(&pipe.list("tools/list").await["tools"], "name"),
        [NAME]
    );
    for name in [NAME, "empty", "reset"] {
        assert_eq!(text(&pipe.call(name, json!({})).await), NAME);
    }
    assert_error(&pipe.call("clear", json!({})).await, -32602, "Unknown tool");
}

macro_rules! scaler {
    ($name:ident, $blurb:expr, $argument:ident: $ty:ty, $timeout:literal) => {
        #[doc = concat!("Scales. ", $blurb)]
        #[mcp_tool(timeout = $timeout)]
        async fn $name($argument: $ty, #[arg(default = 2)] factor: $ty) -> $ty {
            $argument * factor
        }
    };
}
scaler!(scale, "Twice by default.", amount: u32, "1m");

#[tokio::test(start_paused = true)]
async fn another_macro_can_write_the_function() {
    let mut pipe = offering(tools![scale]);
    assert_eq!(
        listed(&mut pipe).await["description"],
        "Scales. Twice by default."
    );
    assert_eq!(text(&pipe.call("scale", json!({"amount": 4})).await), "8");
}

#[mcp_tool]
async fn page(#[arg(default = Some(5))] size: Option<u8>, #[arg(default)] from: u8) -> String {
    format!("{size:?} {from}")
}

#[tokio::test(start_paused = true)]
async fn a_default_stands_in_for_what_is_left_out_and_not_for_a_null_that_fits() {
    let mut pipe = offering(tools![page]);
    for (arguments, expected) in [
        (json!({}), "Some(5) 0"),
        (json!({"size": null, "from": null}), "None 0"),
        (json!({"size": "7", "from": 1}), "Some(7) 1"),
    ] {
        assert_eq!(text(&pipe.call("page", arguments).await), expected);
    }
}

const INPUT: &str = r#"{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": {"n": {"type": ["integer", "null"], "multipleOf": 2}}}"#;
const OUTPUT: &str =
    r#"{"type": "object", "properties": {"half": {"const": 1}}, "required": ["half"]}"#;

#[mcp_tool(input_schema = INPUT, output_schema = OUTPUT)]
fn halve(n: u8) -> serde_json::Value {
    json!({"half": n / 2})
}

#[tokio::test(start_paused = true)]
async fn supplied_schemas_are_published_unaltered_and_enforced() {
    let mut pipe = offering(tools![halve]);
    let (tool, parse) = (listed(&mut pipe).await, |text| {
        serde_json::from_str::<serde_json::Value>(text).unwrap()
    });
    assert_eq!(
        (&tool["inputSchema"], &tool["outputSchema"]),
        (&parse(INPUT), &parse(OUTPUT))
    );
    assert_eq!(
        pipe.call("halve", json!({"n": 2})).await["result"]["structuredContent"],
        json!({"half": 1})
    );
    assert_says(
        failure(&pipe.call("halve", json!({"n": 3})).await),
        "multiple of 2",
    );
    assert_says(
        failure(&pipe.call("halve", json!({"n": 4})).await),
        "Internal error",
    );
}
