//! The forms that a parameter can take.

use std::borrow::Cow;
use std::path::Path;

use mcp_lathe::prelude::*;
use serde_json::json;

use crate::wire::*;
use crate::{listed, offering};

#[mcp_tool]
async fn borrow<'a>(
    word: &'a str,
    other: Option<&'a str>,
    path: &Path,
    numbers: &[u8],
    cow: Cow<'_, str>,
) -> &'a str {
    assert_eq!(
        (path.to_str(), numbers, &*cow),
        (Some("a/b"), &[1, 2][..], "c")
    );
    other.unwrap_or(word)
}

#[tokio::test(start_paused = true)]
async fn parameters_and_results_may_borrow() {
    let mut pipe = offering(tools![borrow]);
    let mut arguments =
        json!({"word": "with \"escapes\"\n", "path": "a/b", "numbers": [1, 2], "cow": "c"});
    assert_eq!(
        text(&pipe.call("borrow", arguments.clone()).await),
        "with \"escapes\"\n"
    );
    arguments["other"] = "other".into();
    assert_eq!(text(&pipe.call("borrow", arguments).await), "other");
}

const UNIT: &str = "kg";

#[mcp_tool]
fn attributes(
    /// What kind.
    r#type: String,
    #[serde(rename = "maxCount", alias = "max")]
    #[schemars(range(max = 5))]
    mut max_count: u8,
    #[arg(default)] _unused: bool,
    #[arg(default = UNIT)] unit: &str,
    #[arg(default = vec![1])] sizes: Vec<u8>,
    #[arg(header = "Region", default = "eu")] region: String,
) -> String {
    max_count += 1;
    format!("{type} {max_count} {unit} {sizes:?} {region}")
}

#[tokio::test(start_paused = true)]
async fn attributes_work_as_on_struct_fields() {
    let mut pipe = offering(tools![attributes]);
    let schema = listed(&mut pipe).await["inputSchema"].take();
    let properties = schema["properties"].as_object().unwrap();
    assert_eq!(
        Vec::from_iter(properties.keys()),
        ["maxCount", "region", "sizes", "type", "unit", "unused"]
    );
    assert_eq!(schema["required"].as_array().unwrap().len(), 2);
    assert_eq!(
        properties["type"],
        json!({"type": "string", "description": "What kind."})
    );
    assert_eq!(
        properties["region"],
        json!({"type": "string", "default": "eu", "description": "Default: \"eu\".", "x-mcp-header": "Region"})
    );
    assert_eq!(
        text(
            &pipe
                .call("attributes", json!({"type": "a", "max": 5}))
                .await
        ),
        "a 6 kg [1] eu"
    );
    assert_says(
        failure(
            &pipe
                .call("attributes", json!({"type": "a", "maxCount": 6}))
                .await,
        ),
        "maxCount",
    );
}

/// Plain derives do as well as `#[mcp_type]`.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Point {
    x: i32,
    y: i32,
}

#[mcp_tool]
fn whole(#[arg(flatten)] Point { x, y }: Point) -> i32 {
    x + y
}

#[mcp_tool]
fn mixed(scale: i32, #[serde(flatten)] point: Point) -> i32 {
    scale * whole(point)
}

#[tokio::test(start_paused = true)]
async fn a_struct_can_be_the_argument_object_or_part_of_it() {
    let mut pipe = offering(tools![whole, mixed]);
    assert_eq!(
        text(&pipe.call("whole", json!({"x": 1, "y": 2})).await),
        "3"
    );
    assert_eq!(
        text(
            &pipe
                .call("mixed", json!({"x": 1, "y": 2, "scale": 2}))
                .await
        ),
        "6"
    );
    assert_says(
        failure(
            &pipe
                .call("mixed", json!({"x": 1, "y": 2, "scale": 2, "z": 0}))
                .await,
        ),
        "z",
    );
}

mod own {
    #[mcp_lathe::mcp_type]
    pub struct Context(pub String);

    #[mcp_lathe::mcp_type]
    pub enum State {
        Open,
    }
}

#[mcp_tool]
fn supplied(
    #[arg] context: own::Context,
    State(base): State<u8>,
    state: own::State,
    ctx: &Context,
    name: &State<String>,
) -> String {
    format!(
        "{} {base} {} {} {}",
        context.0,
        state as u8,
        ctx.revision(),
        name.0
    )
}

#[tokio::test(start_paused = true)]
async fn state_and_context_stay_out_of_the_schema_and_namesakes_do_not() {
    let mut pipe = Pipe::new(
        server()
            .tools(tools![supplied])
            .state(7_u8)
            .state(String::from("shop")),
    );
    assert_eq!(
        listed(&mut pipe).await["inputSchema"]["required"],
        json!(["context", "state"])
    );
    assert_eq!(
        text(
            &pipe
                .call("supplied", json!({"context": "a", "state": "Open"}))
                .await
        ),
        "a 7 0 2026-07-28 shop"
    );
}

#[mcp_tool]
async fn thread_of_async() -> String {
    thread_of_plain()
}

#[mcp_tool]
fn thread_of_plain() -> String {
    format!("{:?}", std::thread::current().id())
}

#[tokio::test(start_paused = true)]
async fn an_async_function_runs_on_the_executor_and_a_plain_one_off_it() {
    let mut pipe = offering(tools![thread_of_async, thread_of_plain]);
    assert_eq!(
        text(&pipe.call("thread_of_async", json!({})).await),
        thread_of_plain()
    );
    assert_ne!(
        text(&pipe.call("thread_of_plain", json!({})).await),
        thread_of_plain()
    );
}

/// Names of the author's that an expansion might mistake for its own.
mod shadows {
    #![allow(dead_code, non_camel_case_types)]
    struct Box;
    struct Option;
    struct Definition;
    type Result<T> = std::result::Result<T, &'static str>;

    #[mcp_lathe::mcp_tool]
    pub async fn call(call: u8, #[arg(default = 1)] this: u8) -> Result<u8> {
        call.checked_sub(this).ok_or("too small")
    }
}

#[tokio::test(start_paused = true)]
async fn the_authors_names_do_not_disturb_the_expansion() {
    assert_eq!(
        text(
            &offering(tools![shadows::call])
                .call("call", json!({"call": 3}))
                .await
        ),
        "2"
    );
}
