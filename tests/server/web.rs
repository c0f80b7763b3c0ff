//! Who may reach the HTTP endpoint, and in which form it answers.

use std::convert::Infallible;

use mcp_lathe::ServeOptions;
use mcp_lathe::axum::body::{Body, Bytes};
use serde_json::json;

use crate::fixture::{self, sum};
use crate::wire::web::Web;
use crate::wire::*;

/// A body that never comes.
pub fn stalled() -> Body {
    Body::from_stream(futures_util::stream::pending::<Result<Bytes, Infallible>>())
}

#[tokio::test(start_paused = true)]
async fn a_streamed_body_is_read_to_its_end_and_no_further() {
    // It panics if it is polled after its end.
    let in_pieces = |pieces: Vec<String>| {
        let next =
            async |mut rest: std::vec::IntoIter<_>| Some((Ok::<_, Infallible>(rest.next()?), rest));
        Body::from_stream(futures_util::stream::unfold(pieces.into_iter(), next))
    };
    let (web, message) = (Web::new(fixture::server()), sum().to_string());

    for pieces in [
        vec![message.clone()],
        message.chars().map(String::from).collect(),
    ] {
        let reply = web.post(&sum()).body(in_pieces(pieces)).json(200).await;
        assert_eq!(text(&reply), "3");
    }
    let empty = web.post(&sum()).body(in_pieces(Vec::new()));
    assert_error(&empty.json(400).await, -32700, "Parse error");
}

#[tokio::test(start_paused = true)]
async fn a_foreign_origin_is_refused_before_the_body_is_read() {
    let web = Web::new(fixture::server().allow_host("tools.test"));
    for origin in [
        "https://other.test",
        "null",
        "http://localhost.other.test",
        "http://localhost@other.test",
        "http://tools.test",
    ] {
        let request = web
            .post(&sum())
            .header("host", "tools.test")
            .header("origin", origin);
        assert_error(
            &request.body(stalled()).json(403).await,
            -31403,
            "--allow-origin",
        );
    }
    for method in ["GET", "OPTIONS", "DELETE"] {
        web.request(method)
            .header("origin", "https://other.test")
            .json(403)
            .await;
    }
    for origin in [
        "http://localhost:6274",
        "https://127.0.0.1",
        "http://[::1]:3000",
    ] {
        let response = web.post(&sum()).header("origin", origin).send().await;
        assert_eq!(
            (
                response.status,
                response.header("access-control-allow-origin")
            ),
            (200, "")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_foreign_host_is_refused_with_the_setting_that_allows_it() {
    let web = Web::new(
        fixture::server()
            .allow_host("any.test")
            .allow_host("one.test:8443"),
    );
    for host in [
        "tools.test",
        "localhost.tools.test",
        "127.0.0.1.tools.test",
        "one.test",
        "one.test:80",
        "a.any.test",
    ] {
        assert_error(
            &web.post(&sum()).header("host", host).json(403).await,
            -31403,
            "--allow-host",
        );
    }
    for host in [
        "localhost",
        "127.0.0.1:9",
        "[::1]:9",
        "any.test",
        "ANY.test:9",
        "one.test:8443",
    ] {
        web.post(&sum()).header("host", host).json(200).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_allowed_origin_gets_cors_on_preflights_results_and_errors() {
    const ORIGIN: &str = "https://app.test";
    const ASKED: &str = "content-type,mcp-method,mcp-param-region";
    let web = Web::new(fixture::server().allow_origin("HTTPS://App.test:443/"));
    let preflight = web
        .request("OPTIONS")
        .header("access-control-request-headers", ASKED);
    let preflight = preflight.header("origin", ORIGIN).send().await;
    assert_eq!(
        (
            preflight.status,
            preflight.header("access-control-allow-headers")
        ),
        (204, ASKED)
    );
    assert_says(preflight.header("access-control-allow-methods"), "POST");
    let result = web.post(&sum()).header("origin", ORIGIN).send().await;
    assert_says(
        result.header("access-control-expose-headers"),
        "mcp-session-id",
    );
    let error = web.request("POST").header("origin", ORIGIN).send().await;
    for response in [preflight, result, error] {
        assert_eq!(
            (
                response.header("access-control-allow-origin"),
                response.header("vary")
            ),
            (ORIGIN, "origin")
        );
    }
    web.post(&sum())
        .header("origin", "https://app.test:444")
        .json(403)
        .await;
}

#[test]
fn wildcards_and_paths_cannot_be_allowed() {
    for server in [
        fixture::server().allow_origin("*"),
        fixture::server().allow_origin("app.test"),
        fixture::server().allow_origin("https://app.test/page"),
        fixture::server().allow_host("*.tools.test"),
        fixture::server().allow_host("https://tools.test"),
    ] {
        assert_says(
            &server.try_into_router().unwrap_err().to_string(),
            "write it like",
        );
    }
}

#[tokio::test]
async fn an_address_beyond_loopback_needs_authorisation_or_no_auth() {
    // The port is taken, so reaching `bind` would give another error and open nothing.
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let options = ServeOptions::http(format!("0.0.0.0:{}", taken.local_addr().unwrap().port()));
    let refusal = fixture::server().serve(options).await.unwrap_err();
    assert_says(&refusal.to_string(), "--no-auth");
}

#[tokio::test(start_paused = true)]
async fn any_accept_header_gets_an_answer_that_it_can_read() {
    let web = Web::new(fixture::server());
    web.post(&sum())
        .without("accept")
        .without("content-type")
        .json(200)
        .await;
    for accept in [
        "",
        "*/*",
        "application/json",
        "application/*",
        "text/html",
        "text/event-stream;q=0.9, application/json",
    ] {
        assert_eq!(
            text(&web.post(&sum()).header("accept", accept).json(200).await),
            "3"
        );
    }
    for request in [sum(), call("slow_read", json!({"seconds": 1}))] {
        let messages = web
            .post(&request)
            .header("accept", "text/event-stream")
            .stream()
            .await
            .rest()
            .await;
        assert_eq!(messages, [web.ask(&request).await]);
    }
    let reporting = with_meta(call("count", json!({"to": 2})), "progressToken", 1);
    assert_eq!(
        text(
            &web.post(&reporting)
                .header("accept", "application/json")
                .json(200)
                .await
        ),
        "counted"
    );
}
