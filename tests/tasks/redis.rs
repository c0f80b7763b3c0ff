//! Replicas that die, stop and disagree, and a Redis that goes away.

use std::time::Duration;

use mcp_lathe::protocol::codes;
use mcp_lathe::{Caller, Limits, ServeOptions, Server};
use serde_json::json;

use crate::fleet::{Fleet, Replica, call, eventually, keys, next, word};
use crate::valkey::{PASSWORD, Shared};
use crate::wire::{KEY, assert_error, assert_says, older, older_call, setup_error, text};

/// Makes tests of functions that take the fleet.
macro_rules! with_valkey {
    ($($test:ident,)*) => {
        mod with_valkey {
            $(#[tokio::test]
            async fn $test() {
                let limits = super::Limits { shutdown: super::Duration::from_secs(2), ..Default::default() };
                if let Some(mut shared) = super::Shared::start(limits).await {
                    super::$test(&mut shared).await;
                }
            })*
        }
    };
}

with_valkey! {
    a_dead_replicas_idempotent_task_goes_on_and_any_other_fails,
    a_stopping_replica_hands_over_what_it_may,
    a_stopping_replica_still_gets_an_older_clients_answer,
    an_outage_stops_only_tasks_and_all_recovers,
    a_full_redis_refuses_new_tasks_and_serves_the_old,
    a_later_replica_knows_what_older_clients_watch,
    servers_and_databases_do_not_see_each_other,
    another_format_is_left_alone,
    a_fault_in_the_set_up_stops_the_start,
}

async fn a_dead_replicas_idempotent_task_goes_on_and_any_other_fails(shared: &mut Shared) {
    let Fleet { bench, a, b } = &shared.fleet;
    let [a, b] = [a, b].map(|replica| replica.by(Caller::new("login", "ann")));
    let risky = a.start("once_only", json!({})).await;
    let safe = a.start("repeatable", json!({"label": "it"})).await;
    b.until(&safe, "status", "input_required").await;
    b.answer(&safe, json!({"word": word("is")})).await;
    b.until(&safe, "statusMessage", "at the gate").await;

    shared.cables[0].plug(false);
    let failed = b.until(&risky, "status", "failed").await;
    assert_error(&failed, codes::INTERNAL_ERROR, "outcome is unknown");
    // The step is not taken again, nor the question asked.
    bench
        .await_notes(&["started", "started", "stepped", "started"])
        .await;

    shared.cables[0].plug(true);
    bench
        .await_notes(&["started", "started", "stepped", "started", "cancelled"])
        .await;
    bench.open_gate();
    assert_eq!(a.output(&safe).await, "it is ann true");
    assert_eq!(a.get(&risky).await["result"]["error"], failed["error"]);
    let held = async || {
        shared
            .valkey
            .run::<Vec<String>>(&["KEYS", "mcp:fleet:replicas:*"])
    };
    eventually(held, Vec::is_empty).await;
}

async fn a_stopping_replica_hands_over_what_it_may(shared: &mut Shared) {
    let Fleet { bench, a, b } = &shared.fleet;
    let risky = a.start("once_only", json!({})).await;
    let waiting = a.start("repeatable", json!({"label": "waiting"})).await;
    let working = a.start("repeatable", json!({"label": "working"})).await;
    for id in [&waiting, &working] {
        b.until(id, "status", "input_required").await;
    }
    b.answer(&working, json!({"word": word("on")})).await;
    b.until(&working, "statusMessage", "at the gate").await;

    a.handle.shutdown().await;
    assert_error(
        &b.get(&risky).await["result"],
        codes::INTERNAL_ERROR,
        "outcome is unknown",
    );
    assert_eq!(
        keys(&b.until(&waiting, "status", "input_required").await),
        ["word"]
    );
    b.answer(&waiting, json!({"word": word("over")})).await;
    let count = |note: &str| bench.notes().iter().filter(|other| *other == note).count();
    eventually(async || count("started"), |count| *count == 5).await;
    bench.open_gate();
    assert_eq!(b.output(&waiting).await, "waiting over nobody true");
    assert_eq!(b.output(&working).await, "working on nobody true");
    assert_eq!(count("stepped"), 2);
}

async fn a_stopping_replica_still_gets_an_older_clients_answer(shared: &mut Shared) {
    let (bench, b) = (&shared.fleet.bench, &shared.fleet.b);
    let a = Replica::new(
        bench
            .server("fleet", &Limits::default())
            .redis(&shared.cables[0].url),
    );
    b.output(&a.start("bulk", json!({"bytes": 1})).await).await;
    bench.open_gate();
    let client = a.web.older("2025-11-25", json!({"elicitation": {}})).await;
    let mut asking = client
        .post(&older_call("repeatable", json!({"label": "it"})))
        .stream()
        .await;
    let answer =
        json!({"jsonrpc": "2.0", "id": next(&mut asking).await["id"], "result": word("is")});
    let answering = async {
        eventually(async || a.handle.is_ready(), |is_ready| !is_ready).await;
        client.at(&b.web).post(&answer).send().await;
    };
    tokio::join!(a.handle.shutdown(), answering);
    assert_eq!(text(&next(&mut asking).await), "it is nobody true");
}

async fn an_outage_stops_only_tasks_and_all_recovers(shared: &mut Shared) {
    let Fleet { bench, a, b } = &shared.fleet;
    let id = a.start("once_only", json!({})).await;
    b.until(&id, "statusMessage", "1 of 2").await;
    let (mut stream, _) = b
        .listen(json!({"resourceSubscriptions": ["notes://1"]}))
        .await;

    // First the network alone, for longer than a lease, with `a` back last.
    shared.cables.iter().for_each(|cable| cable.plug(false));
    tokio::time::sleep(shared.limits.replica_lease * 5 / 4).await;
    shared.cables[1].plug(true);
    assert_eq!(next(&mut stream).await["params"]["uri"], "notes://1");
    tokio::time::sleep(shared.limits.replica_lease / 4).await;
    shared.cables[0].plug(true);
    a.until(&id, "status", "working").await;

    // Then Redis itself, with all that it held.
    shared.valkey.kill();
    assert_error(&b.get(&id).await, codes::BUSY, "Redis");
    assert_error(
        &a.ask(&call("count", json!({"below_max": 0}))).await,
        codes::BUSY,
        "Redis",
    );
    assert_eq!(text(&a.ask(&call("plain", json!({}))).await), "plain");
    assert!(a.handle.is_ready());
    bench.open_gate();
    shared.valkey.revive().await;
    assert_eq!(b.output(&id).await, "through");
    assert_eq!(bench.notes(), ["started"]);
    assert_eq!(next(&mut stream).await["params"]["uri"], "notes://1");
    a.output(&b.start("count", json!({"below_max": 0})).await)
        .await;
}

async fn a_full_redis_refuses_new_tasks_and_serves_the_old(shared: &mut Shared) {
    let Fleet { bench, a, b } = &shared.fleet;
    let (done, running) = (
        a.start("bulk", json!({"bytes": 1})).await,
        a.start("once_only", json!({})).await,
    );
    b.output(&done).await;
    shared
        .valkey
        .run::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    bench.open_gate();
    tokio::time::sleep(shared.limits.replica_lease / 2).await;
    assert_error(
        &a.ask(&call("bulk", json!({"bytes": 1}))).await,
        codes::BUSY,
        "refused",
    );
    assert_eq!(b.get(&done).await["result"]["status"], "completed");
    shared
        .valkey
        .run::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    assert_eq!(b.output(&running).await, "through");
}

async fn a_later_replica_knows_what_older_clients_watch(shared: &mut Shared) {
    let Fleet { bench, a, .. } = &shared.fleet;
    let client = a.web.older("2025-06-18", json!({})).await;
    for (method, uri) in [
        ("subscribe", "notes://1"),
        ("subscribe", "notes://2"),
        ("unsubscribe", "notes://1"),
    ] {
        client
            .ask(&older(&format!("resources/{method}"), json!({"uri": uri})))
            .await;
    }
    a.start("bulk", json!({"bytes": 1})).await;
    a.handle.shutdown().await;
    let later = Replica::new(
        bench
            .server("fleet", &shared.limits)
            .redis(&shared.cables[0].url),
    );
    later.start("bulk", json!({"bytes": 1})).await;
    let mut stream = client.at(&later.web).request("GET").stream().await;
    later.touch("notes://1").await;
    later.touch("notes://2").await;
    assert_eq!(next(&mut stream).await["params"]["uri"], "notes://2");
}

async fn servers_and_databases_do_not_see_each_other(shared: &mut Shared) {
    let (Fleet { bench, a, b }, url) = (&shared.fleet, &shared.cables[0].url);
    let id = a.start("bulk", json!({"bytes": 1})).await;
    b.output(&id).await;
    let (mut ours, _) = b
        .listen(json!({"resourceSubscriptions": ["notes://ours"]}))
        .await;
    for (name, url) in [("fleet:", url.clone()), ("fleet", format!("{url}/1"))] {
        let other = Replica::new(bench.server(name, &shared.limits).redis(url));
        assert_error(&other.get(&id).await, codes::INVALID_PARAMS, "no such task");
        let (mut theirs, _) = other
            .listen(json!({"resourceSubscriptions": ["notes://ours", "notes://theirs"]}))
            .await;
        a.touch("notes://ours").await;
        next(&mut ours).await;
        other
            .output(&other.start("bulk", json!({"bytes": 1})).await)
            .await;
        other.touch("notes://theirs").await;
        assert_eq!(next(&mut theirs).await["params"]["uri"], "notes://theirs");
    }
}

async fn another_format_is_left_alone(shared: &mut Shared) {
    let Fleet { a, b, .. } = &shared.fleet;
    let id = a.start("bulk", json!({"bytes": 1})).await;
    b.output(&id).await;
    let key = format!("mcp:fleet:task:{id}");
    assert!(
        shared
            .valkey
            .run::<String>(&["HGET", &key, "record"])
            .starts_with("1 {")
    );
    shared.valkey.run::<()>(&["HSET", &key, "record", "2 {}"]);
    assert_eq!(
        shared
            .valkey
            .run::<u8>(&["PUBLISH", "mcp:fleet:events:0", "2 {}"]),
        2
    );
    assert_error(&b.cancel(&id).await, codes::BUSY, "another version");
    assert_eq!(
        shared.valkey.run::<String>(&["HGET", &key, "record"]),
        "2 {}"
    );
    assert_eq!(
        b.output(&a.start("bulk", json!({"bytes": 1})).await).await,
        "x"
    );
}

async fn a_fault_in_the_set_up_stops_the_start(shared: &mut Shared) {
    const OTHER: &str = "another secret, of 32 characters or more";
    let (Fleet { bench, a, .. }, url) = (&shared.fleet, &shared.cables[0].url);
    a.start("bulk", json!({"bytes": 1})).await;
    let server = || bench.server("fleet", &shared.limits).redis(url);
    assert_says(
        &setup_error(server().state_keys([OTHER])).await,
        "MCP_STATE_KEYS",
    );
    let refused = setup_error(server().redis(url.replace(PASSWORD, "not-the-one"))).await;
    assert_says(&refused, "password");
    assert!(!refused.contains("not-the-one"));
    let rotating = server().state_keys([OTHER, KEY]);
    rotating
        .serve_io(tokio::io::empty(), tokio::io::sink())
        .await
        .unwrap();
}

#[tokio::test]
async fn a_replica_needs_shared_secrets_and_never_shows_its_url() {
    let url = format!("redis://:{PASSWORD}@127.0.0.1:no-port");
    let bench = crate::tools::Bench::default();
    if std::env::var_os("MCP_STATE_KEYS").is_none() {
        let keyless = Server::new("fleet", "1").mount(bench.clone()).redis(&url);
        assert_says(&setup_error(keyless).await, "MCP_STATE_KEYS");
    }
    let malformed = setup_error(bench.server("fleet", &Limits::default()).redis(&url)).await;
    assert_says(&malformed, "Redis URL");
    let options = ServeOptions::parse(["--redis", &url]).unwrap();
    assert!(!format!("{malformed} {options:?}").contains(PASSWORD));
}
