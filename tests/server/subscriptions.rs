//! `subscriptions/listen`.

use mcp_lathe::prelude::*;
use mcp_lathe::{Change, ServerHandle, Tool};
use serde_json::{Value, json};

use crate::fixture::{self, listen, sum};
use crate::wire::web::Web;
use crate::wire::*;

pub fn tagged(request: &Value, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({"io.modelcontextprotocol/subscriptionId": request["id"]});
    notification(&format!("notifications/{method}"), params)
}

pub fn handled() -> (Server, ServerHandle) {
    let mut server = fixture::server();
    let handle = server.handle();
    (server, handle)
}

#[tokio::test(start_paused = true)]
async fn each_subscription_is_acknowledged_first_and_gets_only_what_it_asked_for() {
    let (server, handle) = handled();
    let mut pipe = Pipe::new(server);
    let updated = |uri: &str| Change::Resource(uri.into());
    for (filter, method, params) in [
        (
            json!({"toolsListChanged": true}),
            "tools/list_changed",
            json!({}),
        ),
        (
            json!({"promptsListChanged": true}),
            "prompts/list_changed",
            json!({}),
        ),
        (
            json!({"resourcesListChanged": true}),
            "resources/list_changed",
            json!({}),
        ),
        (
            json!({"resourceSubscriptions": ["notes://id/1"]}),
            "resources/updated",
            json!({"uri": "notes://id/1"}),
        ),
    ] {
        let request = listen(filter.clone());
        pipe.send(&request).await;
        assert_eq!(
            pipe.next().await,
            tagged(
                &request,
                "subscriptions/acknowledged",
                json!({"notifications": filter})
            )
        );
        for change in [
            Change::Tools,
            Change::Prompts,
            Change::Resources,
            updated("notes://id/1"),
            updated("notes://id/2"),
        ] {
            handle.notify(change);
        }
        assert_eq!(pipe.pending().await, [tagged(&request, method, params)]);
        pipe.send(&cancel(&request)).await;
        pipe.assert_silent().await;
    }
}

#[tokio::test(start_paused = true)]
async fn subscriptions_share_a_pipe_and_end_one_by_one() {
    let (server, handle) = handled();
    let (mut pipe, filter) = (Pipe::new(server), json!({"toolsListChanged": true}));
    let (first, second) = (listen(filter.clone()), listen(filter));
    pipe.write(format!("{first}\n{second}\n{}\n", cancel(&first)))
        .await;
    assert_eq!(pipe.pending().await.len(), 2);
    handle.notify(Change::Tools);
    assert_eq!(
        pipe.pending().await,
        [tagged(&second, "tools/list_changed", json!({}))]
    );
}

fn tool(name: &str) -> Tool {
    Tool::new(
        name,
        "Does nothing.",
        json!({"type": "object"}),
        async |_, _| Ok("done"),
    )
}

#[tokio::test(start_paused = true)]
async fn the_acknowledgement_leaves_out_what_the_server_lacks() {
    let filter = json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": false, "resourceSubscriptions": ["a://"]});
    let mut stream = Web::new(server().tools([tool("only")]))
        .post(&listen(filter))
        .stream()
        .await;
    assert_eq!(
        stream.next().await["params"]["notifications"],
        json!({"toolsListChanged": true})
    );
}

#[mcp_resource(uri = "payroll://{month}", scopes = ["payroll"])]
fn payslips(month: String) -> String {
    month
}

#[tokio::test(start_paused = true)]
async fn watching_a_resource_needs_its_scopes() {
    let web = Web::new(server().resources(resources![payslips]));
    web.post(&listen(json!({"resourceSubscriptions": ["payroll://may"]})))
        .json(403)
        .await;
    web.post(&older(
        "resources/subscribe",
        json!({"uri": "payroll://may"}),
    ))
    .json(403)
    .await;
    web.post(&modern("resources/read", json!({"uri": "payroll://may"})))
        .json(403)
        .await;
    let typed = json!({"ref": {"type": "ref/resource", "uri": "payroll://{month}"}, "argument": {"name": "month", "value": ""}});
    web.post(&modern("completion/complete", typed))
        .json(403)
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_quiet_stream_gets_keep_alives() {
    let mut stream = Web::new(fixture::server())
        .post(&listen(json!({})))
        .stream()
        .await;
    stream.next().await;
    for _ in 0..3 {
        let event = tokio::time::timeout(std::time::Duration::from_secs(16), stream.event()).await;
        assert_eq!(event.unwrap().as_deref(), Some(":\n\n"));
    }
}

#[tokio::test(start_paused = true)]
async fn tools_come_and_go_at_run_time_with_notice() {
    let mut server = server();
    let handle = server.handle();
    handle.add([tool("early")]).unwrap();
    let web = Web::new(server);
    let mut stream = web
        .post(&listen(json!({"toolsListChanged": true})))
        .stream()
        .await;
    stream.next().await;

    handle.add([tool("b"), tool("a")]).unwrap();
    assert_eq!(
        each(&json!(stream.pending().await), "method"),
        ["notifications/tools/list_changed"]
    );
    assert_eq!(
        each(&web.list("tools/list").await["tools"], "name"),
        ["a", "b", "early"]
    );
    assert_eq!(text(&web.ask(&call("a", json!({}))).await), "done");

    assert_says(
        &handle.add([tool("a")]).unwrap_err().to_string(),
        "names both",
    );
    handle.remove_tool("never there");
    assert!(stream.pending().await.is_empty());

    handle.remove_tool("a");
    assert_eq!(stream.pending().await.len(), 1);
    assert_error(
        &web.ask(&call("a", json!({}))).await,
        -32602,
        "Unknown tool",
    );
}

#[tokio::test(start_paused = true)]
async fn a_slow_subscriber_costs_bounded_memory_delays_nobody_and_misses_no_resource() {
    let (server, handle) = handled();
    let web = Web::new(server);
    let (busy, rare) = (format!("notes://{}", "x".repeat(1_000)), "notes://rare");
    let filter = json!({"resourceSubscriptions": [busy, rare]});
    let mut slow = web.post(&listen(filter.clone())).stream().await;
    let mut quick = web.post(&listen(filter)).stream().await;
    quick.next().await;
    for round in 0..5_000 {
        let uri = if round == 3_000 { rare } else { &busy };
        handle.notify(Change::Resource(uri.into()));
        assert_eq!(quick.next().await["params"]["uri"], uri);
    }
    assert_eq!(text(&web.ask(&sum()).await), "3");
    let kept = slow.pending().await;
    assert!(kept.len() < 1_500, "{} messages were kept", kept.len());
    assert!(kept.iter().any(|message| message["params"]["uri"] == rare));
}

#[tokio::test(start_paused = true)]
async fn a_change_reaches_those_who_watch_an_equivalent_uri() {
    let (server, handle) = handled();
    let (mut pipe, watched) = (Pipe::new(server), "Notes://ID/%31");
    let request = listen(json!({"resourceSubscriptions": [watched]}));
    pipe.send(&request).await;
    pipe.next().await;
    handle.notify(Change::Resource("notes://id/1".into()));
    let updated = tagged(&request, "resources/updated", json!({"uri": watched}));
    assert_eq!(pipe.pending().await, [updated]);
}
