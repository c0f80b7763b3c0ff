//! `#[mcp_prompt]`, and completion.

use mcp_lathe::Partial;
use mcp_lathe::prelude::*;
use mcp_lathe::types::PromptMessage;
use serde_json::{Value, json};

use crate::offering;
use crate::wire::*;

#[mcp_type]
#[derive(Debug)]
enum Tone {
    Gentle,
    Gruff,
    /// Says it as it is.
    Plain,
}

/// Reviews a patch.
#[mcp_prompt(title = "Review", aliases = ["check"])]
fn review(
    /// The diff.
    patch: String,
    #[arg(default = 3, complete = numbers)] lines: u8,
    tone: Option<Tone>,
    brief: Option<bool>,
) -> String {
    format!("{patch} {lines} {tone:?} {brief:?}")
}

async fn numbers(typed: Partial, _: Context) -> Result<Vec<String>, ToolError> {
    let count: usize = typed
        .arguments
        .get("patch")
        .ok_or("Name the patch first.")?
        .parse()?;
    Ok((0..count)
        .map(|number| format!("{}{number}", typed.value))
        .collect())
}

#[mcp_resource(uri = "tones://{tone}")]
fn sample(tone: Tone) -> String {
    format!("{tone:?}")
}

#[mcp_prompt]
async fn dialogue() -> Vec<PromptMessage> {
    vec![
        Content::image([0], "image/png").by_user(),
        Content::text("A dot.").by_assistant(),
    ]
}

fn get(name: &str, arguments: Value) -> Value {
    modern("prompts/get", json!({"name": name, "arguments": arguments}))
}

#[tokio::test(start_paused = true)]
async fn arguments_are_listed_in_the_order_of_the_parameters() {
    let optional = |name| json!({"name": name, "required": false});
    let arguments = json!([{"name": "patch", "description": "The diff.", "required": true}, {"name": "lines", "description": "Default: 3.", "required": false}, optional("tone"), optional("brief")]);
    let mut prompts = offering(prompts![review]).list("prompts/list").await["prompts"].take();
    let tone_description = prompts[0]["arguments"][2]
        .as_object_mut()
        .unwrap()
        .remove("description");
    assert_says(
        tone_description.unwrap().as_str().unwrap(),
        "Says it as it is.",
    );
    assert_eq!(
        prompts,
        json!([{"name": "review", "title": "Review", "description": "Reviews a patch.", "arguments": arguments}])
    );
}

#[tokio::test(start_paused = true)]
async fn typed_arguments_are_read_from_strings() {
    let mut pipe = offering(prompts![review]);
    let result = pipe
        .ask(&get(
            "check",
            json!({"patch": "7", "lines": "7", "tone": "Gruff", "brief": "true"}),
        ))
        .await["result"]
        .take();
    assert_eq!(result["description"], "Reviews a patch.");
    assert_eq!(
        result["messages"],
        json!([{"role": "user", "content": {"type": "text", "text": "7 7 Some(Gruff) Some(true)"}}])
    );
    assert_error(
        &pipe
            .ask(&get("review", json!({"patch": "", "lines": "many"})))
            .await,
        -32602,
        "lines",
    );
}

#[tokio::test(start_paused = true)]
async fn a_prompt_can_be_a_dialogue() {
    let messages = offering(prompts![dialogue])
        .ask(&get("dialogue", json!({})))
        .await["result"]["messages"]
        .take();
    assert_eq!(each(&messages, "role"), ["user", "assistant"]);
    assert_eq!(
        messages[0]["content"],
        json!({"type": "image", "data": "AA==", "mimeType": "image/png"})
    );
}

async fn complete(reference: Value, argument: &str, value: &str, settled: Value) -> Value {
    let params = json!({"ref": reference, "argument": {"name": argument, "value": value}, "context": {"arguments": settled}});
    Pipe::new(
        server()
            .prompts(prompts![review])
            .resources(resources![sample]),
    )
    .ask(&modern("completion/complete", params))
    .await
}

fn prompt(name: &str) -> Value {
    json!({"type": "ref/prompt", "name": name})
}

#[tokio::test(start_paused = true)]
async fn enums_and_booleans_complete_themselves() {
    for (reference, argument, value, values) in [
        (prompt("review"), "tone", "g", json!(["Gentle", "Gruff"])),
        (prompt("review"), "brief", "", json!(["false", "true"])),
        (prompt("review"), "patch", "", json!([])),
        (
            json!({"type": "ref/resource", "uri": "tones://{tone}"}),
            "tone",
            "P",
            json!(["Plain"]),
        ),
    ] {
        assert_eq!(
            complete(reference, argument, value, json!({})).await["result"]["completion"]["values"],
            values
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_completer_sees_the_other_arguments_and_sends_at_most_100_values() {
    let completion = async |count: &str| {
        complete(prompt("review"), "lines", "1", json!({"patch": count})).await["result"]["completion"].take()
    };
    assert_eq!(
        completion("2").await,
        json!({"values": ["10", "11"], "total": 2, "hasMore": false})
    );
    let long = completion("101").await;
    assert_eq!(
        json!([
            long["values"].as_array().unwrap().len(),
            long["total"],
            long["hasMore"]
        ]),
        json!([100, 101, true])
    );
}

#[tokio::test(start_paused = true)]
async fn completion_errors_have_the_standard_codes() {
    assert_error(
        &complete(prompt("other"), "tone", "", json!({})).await,
        -32602,
        "unknown prompt",
    );
    assert_error(
        &complete(json!({"type": "ref/tool"}), "tone", "", json!({})).await,
        -32602,
        "ref",
    );
    assert_error(
        &complete(prompt("review"), "lines", "", json!({})).await,
        -32603,
        "Name the patch first.",
    );
}
