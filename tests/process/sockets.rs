//! The HTTP listener.

use std::net::TcpListener;

use serde_json::json;

use crate::child::{LOCAL, Process, Socket, command, post};
use crate::wire::*;

fn sum(headers: &str) -> String {
    post(&call("add", json!({"a": 1, "b": 2})), headers)
}

pub fn a_bare_port_binds_loopback_and_flags_extend_the_guards() {
    let (_server, address) = Process::http(command("server").args([
        "--allow-host",
        "tools.test",
        "--allow-origin=https://app.test",
    ]));
    assert!(address.ip().is_loopback());
    for (request, status) in [
        (sum(LOCAL), "200"),
        (sum("host: tools.test\r\norigin: https://app.test"), "200"),
        (sum("host: other.test"), "403"),
        (sum("host: tools.test\r\norigin: https://other.test"), "403"),
        (sum(LOCAL).replace("/mcp ", "/sse "), "404"),
    ] {
        assert_says(&Socket::send(address, &request).until("HTTP/1.1"), status);
    }
}

pub fn a_quick_function_that_blocks_stops_nothing_and_hears_of_a_disconnect() {
    let (mut server, address) = Process::http(&mut command("server"));
    let send = |mood| Socket::send(address, &post(&crate::stdio::moody(mood), LOCAL));
    let quick = post(
        &crate::stdio::moody("Quick"),
        "host: localhost\r\nconnection: close",
    );
    let earn_trust =
        || (0..50).for_each(|_| assert_says(&Socket::send(address, &quick).rest(), "done"));
    for _ in 0..3 {
        earn_trust();
        let mut stuck = send("Stuck");
        stuck.until("notifications/progress");
        earn_trust();
        drop(stuck);
        server.log.until("the call was cancelled");
    }
}

pub fn closing_the_socket_cancels_the_call() {
    let (mut server, address) = Process::http(&mut command("server"));
    let socket = Socket::send(address, &post(&call("until_cancelled", json!({})), LOCAL));
    server.log.until("the call has begun");
    drop(socket);
    server.log.until("the call was cancelled");
}

pub fn a_slow_sender_is_dropped_and_waiting_connections_get_their_turn() {
    let (_server, address) = Process::http(&mut command("one connection"));
    let slow = Socket::send(address, "POST /mcp HTTP/1.1\r\n");
    assert_says(&Socket::send(address, &sum(LOCAL)).until("HTTP/1.1"), "200");
    // That answer had to wait for the only connection, so this one is closed by now.
    slow.0.get_ref().set_nonblocking(true).unwrap();
    assert_eq!(slow.rest(), "");
}

pub fn a_taken_port_is_reported() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let (status, log) = Process::start(command("server").args(["--http", &address])).ended();
    assert_eq!(status.code(), Some(2));
    assert_says(&log, &format!("could not listen on {address:?}"));
}

pub fn sigterm_ends_streams_and_lets_a_call_finish() {
    let (server, address) = Process::http(&mut command("server"));
    let listen = modern("subscriptions/listen", json!({"notifications": {}}));
    let _idle = Socket::send(address, "");
    let mut stream = Socket::send(address, &post(&listen, LOCAL));
    stream.until("acknowledged");
    let mut running = Socket::send(address, &post(&crate::stdio::block(500), LOCAL));
    running.until("notifications/progress");
    server.terminate();
    assert_says(&stream.rest(), r#""resultType":"complete""#);
    assert_says(&running.rest(), "finished");
    assert!(server.ended().0.success());
}
