//! Each limit refuses what is past it, by name, and serves what is within.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use mcp_lathe::axum::body::Body;
use mcp_lathe::protocol::codes::BUSY;
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, duplex};

use crate::fixture::{self, limited, listen, pass, sum};
use crate::wire::web::Web;
use crate::wire::*;

#[tokio::test(start_paused = true)]
async fn message_size() {
    let server = || limited(|limits| limits.message_bytes = 1_000);
    let (mut pipe, web, request) = (Pipe::new(server()), Web::new(server()), sum());
    let padded = |size: usize| format!("{:size$}", request.to_string());
    pipe.write(padded(1_000) + "\n").await;
    assert_eq!(
        pipe.next().await,
        web.post(&request).body(padded(1_000)).json(200).await
    );

    // The refusal does not wait for the end of the line, or of the body.
    pipe.write(padded(1_001)).await;
    assert_error(&pipe.next().await, -32600, "Limits::message_bytes");
    pipe.write("the rest of that line\n").await;
    assert_eq!(text(&pipe.ask(&request).await), "3");
    let endless = Body::from_stream(stream::repeat(Ok::<_, Infallible>(" ")));
    for body in [Body::from(padded(1_001)), endless] {
        assert_error(
            &web.post(&request).body(body).json(413).await,
            -32600,
            "Limits::message_bytes",
        );
    }
}

#[tokio::test(start_paused = true)]
async fn bytes_in_flight() {
    let server =
        || limited(|limits| (limits.message_bytes, limits.bytes_in_flight) = (200_000, 250_000));
    let large = || {
        with_meta(
            call("slow_read", json!({"seconds": 5})),
            "padding",
            " ".repeat(100_000),
        )
    };
    let mut pipe = Pipe::new(server());
    pipe.send(&large()).await;
    pipe.send(&large()).await;
    assert_error(&pipe.ask(&large()).await, BUSY, "Limits::bytes_in_flight");
    assert_eq!(text(&pipe.ask(&sum()).await), "3");
    pass(6).await;
    assert_eq!(pipe.pending().await.len(), 2);
    assert!(pipe.ask(&large()).await["result"].is_object());

    // A body counts while it is still arriving.
    let web = Web::new(server());
    let stalled = || {
        let chunks = [(); 2].map(|()| Ok::<_, Infallible>(" ".repeat(100_000)));
        Body::from_stream(stream::iter(chunks).chain(stream::pending()))
    };
    let holder = tokio::spawn(web.post(&sum()).body(stalled()).send());
    pass(1).await;
    let refused = web.post(&sum()).body(stalled()).json(429).await;
    assert_error(&refused, BUSY, "Limits::bytes_in_flight");
    holder.abort();
    pass(1).await;
    web.post(&large()).json(200).await;
}

#[tokio::test(start_paused = true)]
async fn nesting() {
    let mut pipe = Pipe::new(fixture::server());
    // The message, its parameters and their `_meta` are three levels.
    let request = with_meta(sum(), "deep", "here").to_string();
    let nested = |depth: usize| {
        request.replace(
            r#""here""#,
            &("[".repeat(depth - 3) + &"]".repeat(depth - 3)),
        ) + "\n"
    };
    pipe.write(nested(100)).await;
    assert_eq!(text(&pipe.next().await), "3");
    for depth in [101, 200_000] {
        pipe.write(nested(depth)).await;
        let reply = pipe.next().await;
        assert_error(&reply, -32600, "Limits::nesting");
        assert!(reply["id"].is_number());
    }
}

#[tokio::test(start_paused = true)]
async fn batch_length() {
    let (web, ping) = (Web::new(fixture::server()), older("ping", json!({})));
    assert_eq!(
        web.ask(&json!(vec![&ping; 100]))
            .await
            .as_array()
            .unwrap()
            .len(),
        100
    );
    assert_error(
        &web.post(&json!(vec![&ping; 101])).json(400).await,
        -32600,
        "Limits::batch",
    );
}

#[tokio::test(start_paused = true)]
async fn calls_in_flight() {
    let web = Web::new(limited(|limits| limits.calls_in_flight = 2));
    let running = [5, 5].map(|seconds| {
        tokio::spawn(
            web.post(&call("slow_read", json!({"seconds": seconds})))
                .json(200),
        )
    });
    pass(1).await;
    let refused = web.post(&sum()).send().await;
    assert_eq!((refused.status, refused.header("retry-after")), (429, "1"));
    assert_says(&refused.text().await, "Limits::calls_in_flight");
    web.list("tools/list").await;
    for reply in running {
        assert_eq!(text(&reply.await.unwrap()), "read");
    }
    assert_eq!(text(&web.ask(&sum()).await), "3");
}

#[tokio::test(start_paused = true)]
async fn open_streams() {
    let web = Web::new(limited(|limits| limits.streams = 1));
    let open = web.post(&listen(json!({}))).stream().await;
    assert_error(
        &web.post(&listen(json!({}))).json(429).await,
        BUSY,
        "Limits::streams",
    );
    assert_error(
        &web.older("2025-11-25", json!({}))
            .await
            .request("GET")
            .json(429)
            .await,
        BUSY,
        "Limits::streams",
    );
    assert_eq!(text(&web.ask(&sum()).await), "3");
    drop(open);
    pass(1).await;
    web.post(&listen(json!({}))).stream().await;
}

#[tokio::test(start_paused = true)]
async fn watched_resources_and_their_length() {
    let web = Web::new(limited(|limits| limits.watched_resources = 1));
    let watch = |uris: Value| listen(json!({"resourceSubscriptions": uris}));
    web.post(&watch(json!(["a://"]))).stream().await;
    assert_error(
        &web.ask(&watch(json!(["a://", "b://"]))).await,
        -32602,
        "Limits::watched_resources",
    );
    assert_error(
        &web.ask(&watch(json!(["a".repeat(16_385)]))).await,
        -32602,
        "16384 bytes",
    );
    let client = web.older("2025-11-25", json!({})).await;
    let subscribe = |uri| older("resources/subscribe", json!({"uri": uri}));
    assert_eq!(client.ask(&subscribe("a://")).await["result"], json!({}));
    assert_error(
        &client.ask(&subscribe("b://")).await,
        -32602,
        "Limits::watched_resources",
    );
}

#[tokio::test(start_paused = true)]
async fn request_rate() {
    let mut pipe = Pipe::new(limited(|limits| limits.requests_per_second = 2));
    pipe.write(format!("{}\n", sum()).repeat(200)).await;
    let replies = pipe.pending().await;
    assert_eq!(
        (replies.len(), text(&replies[0]), text(&replies[1])),
        (200, "3", "3")
    );
    let refused = replies
        .iter()
        .find(|reply| reply.get("error").is_some())
        .unwrap();
    assert_error(refused, BUSY, "Limits::requests_per_second");
}

#[tokio::test(start_paused = true)]
async fn slow_senders() {
    let reply = Web::new(fixture::server())
        .post(&sum())
        .body(crate::web::stalled())
        .json(408)
        .await;
    assert_error(&reply, -32600, "30s (Limits::slow_sender)");
}

#[tokio::test(start_paused = true)]
async fn a_client_that_reads_no_replies_is_no_longer_read() {
    let ((mut input, reader), (writer, _unread)) = (duplex(1), duplex(1));
    tokio::spawn(fixture::server().serve_io(reader, writer));
    let megabyte = format!(
        "{}\n",
        call(
            "repeat",
            json!({"text": "0123456789abcdef", "times": u16::MAX})
        )
    );
    let mut accepted = 0;
    while accepted < 100
        && tokio::time::timeout(MOMENT, input.write_all(megabyte.as_bytes()))
            .await
            .is_ok()
    {
        accepted += 1;
    }
    assert!(
        (16..=20).contains(&accepted),
        "{accepted} MB of replies were kept"
    );
}

#[tokio::test(start_paused = true)]
async fn errors_stay_short_however_long_the_request() {
    let reply = Pipe::new(fixture::server())
        .call(&"x".repeat(1 << 20), json!({}))
        .await;
    assert_error(&reply, -32602, "Unknown tool");
    assert!(reply.to_string().len() < 5_000);
}

#[tokio::test(start_paused = true)]
async fn the_largest_values_mean_no_limit() {
    let mut pipe = Pipe::new(limited(|limits| {
        (limits.message_bytes, limits.nesting, limits.page_size) =
            (usize::MAX, usize::MAX, usize::MAX);
        (limits.shutdown, limits.input, limits.requests_per_second) =
            (Duration::MAX, Duration::MAX, u32::MAX);
    }));
    assert_eq!(
        each(&pipe.list("prompts/list").await["prompts"], "name"),
        ["review"]
    );
    assert_eq!(
        fixture::asked(
            &pipe
                .ask(&fixture::askable("purge", json!({"folder": "a"})))
                .await
        ),
        ["confirm"]
    );
    pipe.end_input().await;
    pipe.served.await.unwrap().unwrap();
}
