//! The server's resident memory under load, and under a cap.

use std::io::{BufRead, Read, Write};
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use crate::child::{LOCAL, Process, Socket, command, in_role, post};
use crate::wire::*;

/// Resident memory without the program's own pages, which the kernel drops and reads again as it likes.
const HEAP: &str = "RssAnon";
const CALLS: usize = 1_000_000;
/// Calls that are sent before any reply is read.
const WINDOW: usize = 100;
/// What may be added after the first tenth, in KiB. A leak of five bytes a call would be more.
const GROWTH: u64 = 4_096;

/// Calls that are answered in place, on a blocking thread, and with a sealed value.
fn window() -> Vec<Value> {
    let nth = |n| match n % 10 {
        0 => call("block", json!({"milliseconds": 0})),
        1 => call("seal", json!({"number": 7})),
        _ => call("add", json!({"a": n, "b": 2})),
    };
    (0..WINDOW).map(nth).collect()
}

#[track_caller]
fn assert_success(reply: &str) {
    assert!(
        reply.contains(r#""content":"#) && !reply.contains("isError"),
        "{reply}"
    );
}

fn assert_flat(label: &str, server: &mut Process, mut send_window: impl FnMut(&mut Process)) {
    let sizes = [(); 10].map(|()| {
        (0..CALLS / WINDOW / 10).for_each(|_| send_window(server));
        (server.memory("VmRSS"), server.memory(HEAP))
    });
    println!("{label}: KiB (resident, heap) after each 100,000 calls: {sizes:?}");
    assert!(sizes.iter().all(|(_, heap)| *heap < sizes[0].1 + GROWTH));
}

pub fn a_million_calls_on_stdio() {
    let requests = window()
        .iter()
        .map(|request| format!("{request}\n"))
        .collect::<Vec<_>>()
        .concat();
    assert_flat("stdio", &mut Process::stdio(), |server| {
        server
            .input
            .as_ref()
            .unwrap()
            .write_all(requests.as_bytes())
            .unwrap();
        (0..WINDOW).for_each(|_| assert_success(&server.output.next().unwrap()));
    });
}

fn json_body(socket: &mut Socket) -> String {
    let length = socket
        .until("content-length")
        .rsplit(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    (&mut socket.0)
        .lines()
        .find(|line| line.as_ref().unwrap().is_empty());
    std::io::read_to_string((&mut socket.0).take(length)).unwrap()
}

pub fn a_million_calls_beside_a_thousand_streams() {
    let (mut server, address) = Process::http(&mut command("server"));
    println!("HTTP: KiB resident when idle: {}", server.memory("VmRSS"));
    let listen = post(
        &modern(
            "subscriptions/listen",
            json!({"notifications": {"toolsListChanged": true}}),
        ),
        LOCAL,
    );
    let open_streams = || {
        let mut streams: Vec<_> = (0..1_000).map(|_| Socket::send(address, &listen)).collect();
        streams
            .iter_mut()
            .for_each(|stream| drop(stream.until("acknowledged")));
        streams
    };
    let sizes = [(); 10].map(|()| (open_streams(), server.memory("VmRSS")).1);
    println!("HTTP: KiB resident with 1,000 streams, opened ten times over: {sizes:?}");
    // The server may not yet have let go of one thousand when the next arrives.
    assert!(sizes[9] < 2 * sizes[0]);

    let mut streams = open_streams();
    let requests = window()
        .iter()
        .map(|request| post(request, LOCAL))
        .collect::<Vec<_>>()
        .concat();
    let mut socket = Socket::send(address, "");
    assert_flat("HTTP beside 1,000 streams", &mut server, |_| {
        socket.0.get_mut().write_all(requests.as_bytes()).unwrap();
        (0..WINDOW).for_each(|_| assert_success(&json_body(&mut socket)));
    });
    let _trigger = Socket::send(
        address,
        &post(&call("test_trigger_tool_change", json!({})), LOCAL),
    );
    streams
        .iter_mut()
        .for_each(|stream| drop(stream.until("list_changed")));
}

/// Sends four times the cap, or until the server stops reading.
fn flood(mut sink: impl Write, before: &str, after: &str) {
    let piece = format!("{before}{}{after}", "[".repeat(1 << 20));
    let _ = (0..1_024).try_for_each(|_| sink.write_all(piece.as_bytes()));
}

pub fn input_over_the_limit_is_refused_under_a_memory_cap() {
    let capped = || {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", r#"ulimit -d 262144 && exec "$0" "$@""#])
            .arg(std::env::current_exe().unwrap());
        shell = in_role(shell, "server");
        // Each thread's stack counts towards the cap.
        shell.env("TOKIO_WORKER_THREADS", "2");
        shell
    };
    let report = |what: &str, start: Instant, server: &Process| {
        println!(
            "{what}: refused after {:?}, peak {} KiB resident",
            start.elapsed(),
            server.memory("VmHWM")
        );
    };
    let sum = call("add", json!({"a": 1, "b": 2}));

    let (mut server, start) = (Process::start(&mut capped()), Instant::now());
    let mut input = server.input.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| flood(&mut input, "", ""));
        assert_error(&server.receive(), -32600, "Limits::message_bytes");
        report("a line of 1 GiB", start, &server);
    });
    let (deep, start) = (
        "[".repeat(1_000_000) + &"]".repeat(1_000_000),
        Instant::now(),
    );
    writeln!(
        input,
        "\n{}",
        with_meta(sum.clone(), "deep", "here")
            .to_string()
            .replace(r#""here""#, &deep)
    )
    .unwrap();
    assert_error(&server.receive(), -32600, "Limits::nesting");
    report("a million levels", start, &server);
    server.input = Some(input);
    assert_eq!(text(&server.ask(&sum)), "3");

    let (server, address) = Process::http(&mut capped());
    for (header, before, after) in [
        ("content-length: 1073741824", "", ""),
        ("transfer-encoding: chunked", "100000\r\n", "\r\n"),
    ] {
        let (mut socket, start) = (
            Socket::send(
                address,
                &format!("POST /mcp HTTP/1.1\r\n{LOCAL}\r\n{header}\r\n\r\n"),
            ),
            Instant::now(),
        );
        flood(socket.0.get_mut(), before, after);
        assert_says(&socket.until("HTTP/1.1"), "413");
        report(&format!("a body of 1 GiB with {header}"), start, &server);
    }
    assert_says(
        &Socket::send(address, &post(&sum, LOCAL)).until("HTTP/1.1"),
        "200",
    );
}

/// As a `serde_json::Value`, this text would take over a hundred times its size.
pub fn no_tree_is_built_wherever_the_bytes_are_put() {
    const SIZE: usize = 2 << 20;
    let nest = r#"{"":"#.repeat(20) + "0" + &"}".repeat(20);
    let junk = format!("[{}]", vec![&*nest; SIZE / nest.len()].join(","));
    let add = |more: Value| {
        let mut request = call("add", json!({"a": 1, "b": 2}));
        let params = request["params"].as_object_mut().unwrap();
        params.extend(more.as_object().unwrap().clone());
        request
    };
    let prompt = json!({"type": "ref/prompt", "name": "test_prompt_with_arguments"});
    let complete = |key: &str, value: Value| {
        let mut params = json!({"ref": prompt, "argument": {"name": "arg1", "value": ""}});
        params[key] = value;
        modern("completion/complete", params)
    };
    let here = json!({"x": "here"});
    for message in [
        add(json!({"arguments": {"a": "here", "b": 2}})),
        add(json!({"arguments": here, "requestState": "x"})),
        add(json!({"inputResponses": {"key": here}})),
        add(here.clone()),
        with_meta(add(json!({})), "progressToken", "here"),
        with_meta(
            add(json!({})),
            CAPABILITIES,
            json!({"experimental": here, "extensions": here}),
        ),
        call("moody", json!({"mood": "here"})),
        call("json_schema_2020_12_tool", json!({"address": here})),
        modern("subscriptions/listen", json!({"notifications": here})),
        modern(
            "prompts/get",
            json!({"name": prompt["name"], "arguments": {"arg1": "here"}}),
        ),
        modern(
            "tasks/update",
            json!({"taskId": "t", "inputResponses": {"key": here}}),
        ),
        complete("context", json!({"arguments": here})),
        complete(
            "ref",
            json!({"type": "ref/prompt", "name": prompt["name"], "x": "here"}),
        ),
        notification(
            "notifications/cancelled",
            json!({"requestId": 1, "x": "here"}),
        ),
        notification("notifications/cancelled", json!({"requestId": "here"})),
        initialize("2025-11-25", json!({"experimental": here})),
        json!({"jsonrpc": "2.0", "id": 1, "result": here}),
        json!({"jsonrpc": "2.0", "id": "here", "method": "ping"}),
    ] {
        let (mut server, last) = (Process::stdio(), add(json!({})));
        server.ask(&last);
        let before = server.memory("VmHWM");
        let line = message.to_string().replace(r#""here""#, &junk);
        writeln!(server.input.as_ref().unwrap(), "{line}\n{last}").unwrap();
        while server.receive()["id"] != last["id"] {}
        let growth = server.memory("VmHWM").saturating_sub(before);
        println!("{growth} KiB for {message}");
        assert!(
            growth << 10 < 12 * SIZE as u64,
            "{growth} KiB for {message}"
        );
    }
}
