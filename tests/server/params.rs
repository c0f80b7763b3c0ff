//! Every method gives the same verdict on the same `params` and `_meta`.

use serde_json::{Value, json};

use crate::fixture::{self, listen, sum};
use crate::wire::*;

fn requests() -> [Value; 6] {
    let typed = json!({"ref": {"type": "ref/prompt", "name": "review"}, "argument": {"name": "patch", "value": ""}});
    [
        sum(),
        listen(json!({})),
        modern("tools/list", json!({})),
        modern(
            "prompts/get",
            json!({"name": "review", "arguments": {"patch": "p"}}),
        ),
        modern("resources/read", json!({"uri": "notes://id/1"})),
        modern("completion/complete", typed),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_null_progress_token_is_none() {
    for request in requests() {
        let mut pipe = Pipe::new(fixture::server());
        pipe.send(&with_meta(request, "progressToken", Value::Null))
            .await;
        let reply = pipe.next().await;
        assert!(reply.get("error").is_none(), "{reply}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_array_is_never_read_by_position() {
    let mut pipe = Pipe::new(fixture::server());
    for request in requests() {
        let (mut all, mut meta) = (request.clone(), request.clone());
        all["params"] =
            json!([request["params"]["_meta"], "add", null, null, null, {"a": 1, "b": 2}]);
        meta["params"]["_meta"] = json!(["2026-07-28", {}]);
        assert_error(&pipe.ask(&all).await, -32602, "params");
        assert_error(&pipe.ask(&meta).await, -32602, "_meta");
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_array_is_an_empty_object() {
    let mut pipe = Pipe::older(fixture::server(), "2025-11-25", json!([])).await;
    let listed = pipe.ask(&older("tools/list", json!([]))).await;
    assert!(listed["result"]["tools"].is_array(), "{listed}");
    let request = older(
        "tools/call",
        json!({"name": "touch", "arguments": [], "_meta": []}),
    );
    assert_eq!(pipe.ask(&request).await["result"], json!({"content": []}));
}
