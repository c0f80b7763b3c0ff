//! What authors add to a server: methods, hooks, items built at run time, and a backend.

use std::sync::{Arc, Mutex};

use mcp_lathe::backend::{
    Backend, BackendEvent, BoxFuture, EventSink, MemoryBackend, Message, Part, StoreError, Write,
};
use mcp_lathe::prelude::*;
use mcp_lathe::protocol::codes::BUSY;
use mcp_lathe::{Output, Prompt, Resource, Tool, types};
use serde_json::{Value, json};

use crate::fixture::{self, Journal, limited, listen};
use crate::wire::web::Web;
use crate::wire::*;

/// Its members have the names of the core's, with other types.
#[mcp_type]
#[serde(deny_unknown_fields)]
struct Query {
    name: Vec<u8>,
    cursor: u64,
}

fn with_methods(server: Server) -> Server {
    let unit = String::from("m");
    server
        .method("acme/query", async move |query: Query, _| {
            match query.cursor {
                0 => Err(ToolError::new("No such page.")),
                _ => Ok(json!({"sum": query.name.iter().sum::<u8>(), "unit": unit})),
            }
        })
        .method("acme/wait", async |(): (), ctx: Context| {
            ctx.cancelled().await;
            ctx.state::<Journal>()?.note("cancelled");
            Ok(())
        })
}

#[tokio::test(start_paused = true)]
async fn a_method_serves_both_eras_in_their_forms() {
    let web = Web::new(with_methods(fixture::server()));
    let query = |cursor| json!({"name": [1, 2], "cursor": cursor});
    let signed =
        json!({"io.modelcontextprotocol/serverInfo": {"name": "test", "version": "1.2.3"}});
    assert_eq!(
        web.ask(&modern("acme/query", query(1))).await["result"],
        json!({"sum": 3, "unit": "m", "resultType": "complete", "_meta": signed})
    );
    let web_of_old = web.older("2025-06-18", json!({})).await;
    assert_eq!(
        web_of_old.ask(&older("acme/query", query(1))).await["result"],
        json!({"sum": 3, "unit": "m"})
    );
    assert_error(
        &web.ask(&modern("acme/query", query(0))).await,
        -32603,
        "No such page.",
    );
    assert_error(
        &web.ask(&modern("acme/query", query(-1))).await,
        -32602,
        "cursor: invalid value",
    );
    web.post(&modern("acme/other", json!({}))).json(404).await;
}

#[tokio::test(start_paused = true)]
async fn a_method_has_the_limits_and_cancellation_of_a_call() {
    let journal = Journal::default();
    let server = limited(|limits| limits.calls_in_flight = 1).state(journal.clone());
    let (mut pipe, request) = (
        Pipe::new(with_methods(server)),
        modern("acme/wait", json!({})),
    );
    pipe.send(&request).await;
    assert_error(
        &pipe.ask(&modern("acme/wait", json!({}))).await,
        BUSY,
        "calls_in_flight",
    );
    pipe.send(&cancel(&request)).await;
    pipe.assert_silent().await;
    assert_eq!(journal.events().await, ["cancelled"]);
}

#[tokio::test]
async fn a_method_cannot_take_a_name_that_is_served() {
    for name in ["tools/call", "ping", "tasks/get", "acme/wait"] {
        let server = with_methods(fixture::server()).method(name, async |(): (), _| Ok(()));
        assert_says(&setup_error(server).await, name);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_reads_the_item_and_replaces_arguments_and_result() {
    #[mcp_tool(read_only, group = "sums")]
    fn multiples(of: u8) -> Vec<u8> {
        vec![of, 2 * of]
    }
    let label = String::from("checked");
    let server = server()
        .tools(tools![multiples])
        .around_capturing(async move |_, next| {
            let item = next.item();
            let seen = format!(
                "{label} {} {:?} {}",
                item.name(),
                item.group(),
                item.is_destructive()
            );
            let of = next.arguments().parse::<Value>()?["of"].take();
            let output = next
                .with_arguments(json!({"of": of.as_u64().unwrap() * 100}))?
                .run()
                .await?;
            let mut result = output.into_result();
            result.content.push(Content::text(seen).0);
            Ok(Output::from(result))
        });
    let mut pipe = Pipe::new(server);
    let result = pipe.call("multiples", json!({"of": 1})).await["result"].take();
    assert_eq!(result["structuredContent"], json!({"result": [100, 200]}));
    assert_eq!(
        each(&result["content"], "text"),
        [
            r#"{"result":[100,200]}"#,
            r#"checked multiples Some("sums") false"#
        ]
    );
    assert_says(
        failure(&pipe.call("multiples", json!({"of": 3})).await),
        "got the number 300",
    );
}

#[tokio::test(start_paused = true)]
async fn prompts_and_resources_are_built_at_run_time_from_closures_that_capture() {
    let [a, b, c, d] = ["a", "b", "c", "d"].map(String::from);
    let city = types::PromptArgument {
        required: Some(true),
        ..types::PromptArgument::new("city")
    };
    let trip = types::Prompt {
        arguments: Some(vec![city]),
        title: Some("Trip".into()),
        ..types::Prompt::new("trip")
    };
    let note = types::ResourceTemplate {
        mime_type: Some("text/markdown".into()),
        ..types::ResourceTemplate::new("note", "n://x/{id}{?tag*}")
    };
    let server = server()
        .tools([Tool::capturing(
            "t",
            "",
            json!({"type": "object"}),
            async move |_, _| Ok(a),
        )])
        .prompts([Prompt::new(trip, async move |arguments, _| {
            Ok(format!("{b} {arguments}"))
        })])
        .resources([
            Resource::new(
                types::Resource::new("index", "n://index"),
                async move |_| Ok(c),
            ),
            Resource::template(note, async move |variables, _| {
                Ok(format!("{d} {variables}"))
            }),
        ]);
    let mut pipe = Pipe::older(server, "2024-11-05", json!({})).await;
    assert_eq!(text(&pipe.ask(&older_call("t", json!({}))).await), "a");
    let listed = pipe.ask(&older("prompts/list", json!({}))).await;
    assert_eq!(
        listed["result"]["prompts"],
        json!([{"name": "trip", "arguments": [{"name": "city", "required": true}]}])
    );
    let get = |arguments| {
        modern(
            "prompts/get",
            json!({"name": "trip", "arguments": arguments}),
        )
    };
    let got = pipe.ask(&get(json!({"city": "Oslo"}))).await;
    assert_eq!(
        got["result"]["messages"][0]["content"]["text"],
        r#"b {"city":"Oslo"}"#
    );
    assert_error(&pipe.ask(&get(json!({}))).await, -32602, "city: missing");
    assert_eq!(
        pipe.read("n://index").await["result"]["contents"][0]["text"],
        "c"
    );
    let uri = "n://x/7?tag=a&tag=b";
    assert_eq!(
        pipe.read(uri).await["result"]["contents"],
        json!([{"uri": uri, "mimeType": "text/markdown", "text": r#"d {"id":"7","tag":["a","b"]}"#}])
    );
    assert_eq!(pipe.read("n://x/..").await["error"]["code"], -32602);
}

#[tokio::test]
async fn a_bad_template_stops_the_start() {
    for uri in ["n://{id", "n://{a}/{a}", "{id}", "n://{?a}/b", "n://fixed"] {
        let resource =
            Resource::template(types::ResourceTemplate::new("n", uri), async |_, _| Ok(""));
        assert!(!setup_error(server().resources([resource])).await.is_empty());
    }
}

/// Replicas in one process, which share one store.
#[derive(Clone)]
struct Shared {
    store: Arc<MemoryBackend>,
    replicas: Arc<Mutex<Vec<EventSink>>>,
    index: usize,
}

impl Backend for Shared {
    fn start(&self, events: EventSink) {
        self.replicas.lock().unwrap().push(events);
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn read<'a>(
        &'a self,
        id: &'a str,
        part: Part,
    ) -> BoxFuture<'a, Result<Option<String>, StoreError>> {
        self.store.read(id, part)
    }

    fn write<'a>(&'a self, write: Write<'a>) -> BoxFuture<'a, Result<bool, StoreError>> {
        self.store.write(write)
    }

    fn publish(&self, message: Message) -> bool {
        let other = self.replicas.lock().unwrap()[1 - self.index].clone();
        other(BackendEvent::Message(
            Message::decode(&message.encode()).unwrap(),
        ));
        true
    }
}

#[tokio::test(start_paused = true)]
async fn an_authors_backend_carries_tasks_and_changes_between_replicas() {
    #[mcp_tool(task)]
    async fn export(ctx: Context) -> &'static str {
        ctx.server().notify(Change::Tools);
        "exported"
    }
    let (store, replicas) = (Arc::new(MemoryBackend::new(1 << 20)), Arc::default());
    let first = Shared {
        store,
        replicas,
        index: 0,
    };
    let replica = |backend| Web::new(server().tools(tools![export]).backend(backend));
    let (one, two) = (
        replica(first.clone()),
        replica(Shared { index: 1, ..first }),
    );
    let mut stream = two
        .post(&listen(json!({"toolsListChanged": true})))
        .stream()
        .await;
    stream.next().await;

    let takes_tasks = |request| {
        with_meta(
            request,
            CAPABILITIES,
            json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}),
        )
    };
    let task = one.ask(&takes_tasks(call("export", json!({})))).await["result"].take();
    assert_eq!(
        stream.next().await["method"],
        "notifications/tools/list_changed"
    );
    let polled = two
        .ask(&takes_tasks(modern(
            "tasks/get",
            json!({"taskId": task["taskId"]}),
        )))
        .await;
    assert_eq!(polled["result"]["result"]["content"][0]["text"], "exported");
}
