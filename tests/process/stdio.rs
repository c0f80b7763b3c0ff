//! The standard streams, the command line and the end of the process.

use serde_json::{Value, json};

use crate::child::{Process, command};
use crate::wire::*;

pub fn block(milliseconds: u64) -> Value {
    with_meta(
        call("block", json!({"milliseconds": milliseconds})),
        "progressToken",
        1,
    )
}

pub fn tools_and_their_children_cannot_touch_the_protocol() {
    let mut server = Process::stdio();
    assert_eq!(text(&server.call("noisy", json!({}))), "true");
    assert_eq!(text(&server.call("add", json!({"a": 1, "b": 2}))), "3");
    assert_says(&server.finish(), &"noise, and 0 bytes of input; ".repeat(2));
}

pub fn moody(mood: &str) -> Value {
    with_meta(call("moody", json!({"mood": mood})), "progressToken", 1)
}

/// A function with a record of being quick runs on the thread that reads.
pub fn a_quick_function_that_blocks_or_panics_stops_nothing() {
    let mut server = Process::stdio();
    let earn_trust = |server: &mut Process| {
        (0..100).for_each(|_| assert_eq!(text(&server.ask(&moody("Quick"))), "done"))
    };
    for id in 100..105 {
        earn_trust(&mut server);
        let mut stuck = moody("Stuck");
        stuck["id"] = id.into();
        assert_eq!(server.ask(&stuck)["method"], "notifications/progress");
        earn_trust(&mut server);
        assert_error(&server.ask(&moody("Panicking")), -32603, "Internal error");
        server.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
        server.log.until("the call was cancelled");
    }
    earn_trust(&mut server);
    server.send(&moody("Quick"));
    server.input = None;
    assert_eq!(text(&server.receive()), "done");
    server.finish();
}

pub fn the_end_of_input_lets_a_call_finish() {
    let mut server = Process::stdio();
    server.send(&call("block", json!({"milliseconds": 200})));
    server.input = None;
    assert_eq!(text(&server.receive()), "finished");
    server.finish();
}

pub fn the_process_exits_whatever_still_runs() {
    let mut server = Process::start(&mut command("quick to stop"));
    server.ask(&block(u64::MAX));
    server.input = None;
    assert_error(
        &server.receive(),
        -32603,
        "stopped before the call finished",
    );
    assert_says(&server.finish(), "gave up");
}

pub fn sigterm_lets_a_call_finish() {
    let mut server = Process::stdio();
    server.ask(&block(500));
    server.terminate();
    assert_eq!(text(&server.receive()), "finished");
    assert!(server.ended().0.success());
}

pub fn lists_are_the_same_bytes_in_every_run() {
    let request = modern("tools/list", json!({}));
    let [first, second] = [(); 2].map(|()| {
        let mut server = Process::stdio();
        server.send(&request);
        server.output.next().unwrap()
    });
    assert_eq!(first, second);
    let reply: Value = serde_json::from_str(&first).unwrap();
    let names = each(&reply["result"]["tools"], "name");
    assert!(names.len() > 10 && names.is_sorted());
}

pub fn logs_hold_causes_and_no_arguments_or_secrets() {
    let mut server = Process::start(command("server").env("RUST_LOG", "trace"));
    let failed = server.call("log_in", json!({"password": "hunter2"}));
    failure(&server.call("add", json!({"a": "hunter2"})));
    server.ask(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": "hunter2"}));
    let handle = crate::keys::seal(&mut server);
    text(&server.call("open", json!({"handle": handle})));
    server.send(&notification(
        "notifications/cancelled",
        json!({"requestId": 1, "reason": "too\nslow\u{1b}"}),
    ));
    let log = server.finish();

    let reference = failure(&failed)
        .trim_end_matches('.')
        .rsplit(' ')
        .next()
        .unwrap();
    assert_says(
        log.lines().find(|line| line.contains(reference)).unwrap(),
        "users.db is locked",
    );
    assert_says(&log, r"too\nslow\u{1b}");
    for secret in ["hunter2", KEY, &handle] {
        assert!(!log.contains(secret), "{log}");
    }
}

pub fn the_command_line_explains_itself() {
    let run = |flag: &str| {
        let output = command("server").arg(flag).output().unwrap();
        (
            output.status.code(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    for (flag, code, words) in [
        ("--help", 0, "--http ADDR"),
        ("--version", 0, env!("CARGO_PKG_VERSION")),
        ("--htp", 2, "--htp"),
        ("--http", 2, "--http"),
        ("--http=eighty", 2, "could not listen on \"eighty\""),
    ] {
        let (status, said) = run(flag);
        assert_eq!(status, Some(code), "{said}");
        assert_says(&said, words);
    }
}
