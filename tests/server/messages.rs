//! JSON-RPC itself, its framing in lines, and functions that fail badly.

use std::sync::{Arc, Barrier};

use mcp_lathe::prelude::*;
use serde_json::{Value, json};

use crate::fixture::{self, sum};
use crate::wire::web::Web;
use crate::wire::*;

#[tokio::test(start_paused = true)]
async fn ids_come_back_as_they_were_sent() {
    let mut pipe = Pipe::new(fixture::server());
    for id in [
        json!(0),
        json!(-7),
        json!(u64::MAX),
        json!(""),
        json!("7"),
        json!("é\n\""),
    ] {
        let mut request = sum();
        request["id"] = id;
        assert_eq!(text(&pipe.ask(&request).await), "3");
    }
}

#[tokio::test(start_paused = true)]
async fn malformed_messages_get_the_codes_of_json_rpc() {
    let (mut pipe, web) = (Pipe::new(fixture::server()), Web::new(fixture::server()));
    let cases: [(&[u8], i64, Value); 10] = [
        (b"oops", -32700, Value::Null),
        (
            br#"{"jsonrpc":"2.0","id":1,"method":"x"#,
            -32700,
            Value::Null,
        ),
        (
            b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"\xff\"}",
            -32700,
            Value::Null,
        ),
        (b"7", -32600, Value::Null),
        (
            br#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#,
            -32600,
            json!(1),
        ),
        (br#"{"jsonrpc":"2.0","id":1}"#, -32600, json!(1)),
        (br#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600, json!(1)),
        (
            br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#,
            -32600,
            Value::Null,
        ),
        (
            br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#,
            -32600,
            Value::Null,
        ),
        (
            br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":7}}"#,
            -32602,
            json!(1),
        ),
    ];
    for (message, code, id) in cases {
        pipe.write([message, b"\n"].concat()).await;
        let reply = pipe.next().await;
        assert_eq!(
            (&reply["error"]["code"], &reply["id"]),
            (&json!(code), &id),
            "{reply}"
        );
        assert_eq!(web.request("POST").body(message).json(400).await, reply);
    }
    assert_eq!(text(&pipe.ask(&sum()).await), "3");
}

#[tokio::test(start_paused = true)]
async fn byte_order_marks_blank_lines_and_crlf_are_read_and_lf_is_written() {
    let request = call("repeat", json!({"text": "a\r\n", "times": 2}));
    let input = format!("\u{feff}{request}\r\n\r\n  {request}");
    let mut output = Vec::new();
    fixture::server()
        .serve_io(input.as_bytes(), &mut output)
        .await
        .unwrap();
    let output = String::from_utf8(output).unwrap();
    assert!(!output.contains('\r') && output.ends_with('\n'));
    let replies: Vec<Value> = output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        replies.iter().map(text).collect::<Vec<_>>(),
        ["a\r\na\r\n"; 2]
    );

    let saved = format!("\u{feff}{request:#}\r\n");
    let reply = Web::new(fixture::server())
        .post(&request)
        .body(saved)
        .json(200)
        .await;
    assert_eq!(reply, replies[0]);
}

#[tokio::test(start_paused = true)]
async fn notifications_are_never_answered() {
    let (mut pipe, web) = (Pipe::new(fixture::server()), Web::new(fixture::server()));
    let unreadable = notification("notifications/other", json!({"_meta": 7}));
    for message in [
        notification("notifications/other", json!({})),
        notification("tools/call", sum()["params"].take()),
        notification("notifications/cancelled", json!({"requestId": 404})),
        notification(
            "notifications/cancelled",
            json!({"requestId": [], "reason": 1}),
        ),
    ] {
        pipe.send(&message).await;
        let response = web.post(&message).send().await;
        assert_eq!((response.status, response.text().await.as_str()), (202, ""));
    }
    pipe.send(&unreadable).await;
    pipe.assert_silent().await;
    assert!(web.post(&unreadable).json(400).await.get("id").is_none());
}

#[tokio::test(start_paused = true)]
async fn unknown_names_and_missing_parameters_are_protocol_errors() {
    let mut pipe = Pipe::new(fixture::server());
    for (method, params, words) in [
        ("tools/call", json!({"name": "Add"}), "Unknown tool: Add"),
        ("tools/call", json!({}), "params.name"),
        (
            "tools/call",
            json!({"name": 7}),
            "params.name: invalid type",
        ),
        (
            "tools/call",
            json!({"name": "add", "arguments": [1, 2]}),
            "must be an object",
        ),
        (
            "prompts/get",
            json!({"name": "other"}),
            "Unknown prompt: other",
        ),
        ("prompts/get", json!({"name": "review"}), "patch"),
        ("resources/read", json!({}), "params.uri"),
        (
            "resources/read",
            json!({"uri": "notes://other"}),
            "not found",
        ),
    ] {
        assert_error(&pipe.ask(&modern(method, params)).await, -32602, words);
    }
}

#[mcp_tool]
fn panic_off_the_executor() -> u8 {
    Vec::<u8>::new()[0]
}

#[mcp_tool]
async fn panic_in_place(later: bool) {
    if later {
        tokio::task::yield_now().await;
    }
    panic!("the password is hunter2");
}

#[tokio::test(start_paused = true)]
async fn a_panic_answers_its_request_and_reveals_nothing() {
    let server = || fixture::server().tools(tools![panic_off_the_executor, panic_in_place]);
    let (mut pipe, web) = (Pipe::new(server()), Web::new(server()));
    for request in [
        call("panic_off_the_executor", json!({})),
        call("panic_in_place", json!({"later": false})),
        call("panic_in_place", json!({"later": true})),
    ] {
        for reply in [pipe.ask(&request).await, web.ask(&request).await] {
            assert_error(&reply, -32603, "reference");
            assert!(
                !["hunter2", "bounds", ".rs"]
                    .iter()
                    .any(|word| reply.to_string().contains(word))
            );
        }
    }
    assert_eq!(text(&pipe.ask(&sum()).await), "3");
}

#[mcp_tool]
fn meet(State(barrier): State<Arc<Barrier>>) -> &'static str {
    barrier.wait();
    "met"
}

#[tokio::test]
async fn blocking_tools_stall_no_other_call() {
    const CALLS: usize = 20;
    let mut pipe = Pipe::new(
        fixture::server()
            .tools(tools![meet])
            .state(Arc::new(Barrier::new(CALLS))),
    );
    for _ in 1..CALLS {
        pipe.send(&call("meet", json!({}))).await;
    }
    assert_eq!(text(&pipe.ask(&sum()).await), "3");
    pipe.send(&call("meet", json!({}))).await;
    for _ in 0..CALLS {
        assert_eq!(text(&pipe.next().await), "met");
    }
}
