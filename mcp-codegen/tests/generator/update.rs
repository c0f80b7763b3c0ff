//! `update` in a user's project, downloading from a server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use mcp_codegen::pins::{Pins, sha256};

use crate::cli;

const FIRST: &str = r#"{"$defs": {"First": {"type": "string"}}}"#;
const SECOND: &str = r#"{"$defs": {"Second": {"type": "string"}}}"#;

/// Answers each request with the next body and length, then hangs up on all others.
fn serve(replies: Vec<(&'static str, usize)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut replies = replies.into_iter();
        for mut stream in listener.incoming().flatten() {
            let mut head = BufReader::new(&stream).lines();
            while head
                .next()
                .is_some_and(|line| line.is_ok_and(|it| !it.is_empty()))
            {}
            if let Some((body, length)) = replies.next() {
                write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n{body}"
                )
                .unwrap();
            }
        }
    });
    address
}

fn whole(body: &'static str) -> (&'static str, usize) {
    (body, body.len())
}

fn state(project: &Path) -> [String; 2] {
    ["mcp-pins.json", "src/acme.rs"].map(|file| fs::read_to_string(project.join(file)).unwrap())
}

#[test]
fn a_pin_is_added_checked_and_moved() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    let (old, new) = ("a".repeat(40), "b".repeat(40));
    let url = format!(
        "{}/{old}/schema.json",
        serve(vec![whole(FIRST), whole(SECOND)])
    );
    assert_eq!(
        cli(
            project,
            &["update", "acme", "--url", &url, "--commit", &old]
        )
        .0,
        0
    );
    assert!(state(project)[1].contains("pub type First = String;"));
    assert_eq!(
        cli(project, &["update", "--check"]),
        (0, "current src/acme.rs\n".into())
    );

    fs::write(project.join("src/acme.rs"), "edited").unwrap();
    let (status, report) = cli(project, &["update", "--check", "--json"]);
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(
        (status, &report["files"][0]["status"]),
        (1, &"stale".into())
    );
    assert_eq!(state(project)[1], "edited");

    assert_eq!(cli(project, &["update", "acme", "--commit", &new]).0, 0);
    let pin = &Pins::read(&project.join("mcp-pins.json")).unwrap().pins["acme"];
    assert_eq!(
        (&pin.url, &pin.sha256),
        (&url.replace(&old, &new), &sha256(SECOND.as_bytes()))
    );
    assert!(state(project)[1].contains("pub type Second = String;"));
}

#[test]
fn a_failed_download_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    let url = serve(vec![
        whole(FIRST),
        whole(SECOND),
        (&FIRST[..9], FIRST.len()),
    ]);
    assert_eq!(cli(project, &["update", "acme", "--url", &url]).0, 0);
    let before = state(project);
    for cause in [
        "but its pin says",
        "did not arrive whole",
        "cannot download",
    ] {
        let _ = fs::remove_dir_all(project.join("cache"));
        let (status, text) = cli(project, &["update"]);
        assert!(status == 2 && text.contains(cause), "{text}");
        assert_eq!(state(project), before);
    }
}

#[test]
fn a_spec_folder_replaces_the_network_but_not_the_hash() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    let (url, hash) = (serve(Vec::new()), sha256(FIRST.as_bytes()));
    let add = [
        "update",
        "acme",
        "--url",
        &url,
        "--sha256",
        &hash,
        "--spec-dir",
        "spec",
    ];
    fs::create_dir_all(project.join("spec/acme")).unwrap();
    fs::write(project.join("spec/acme/schema.json"), SECOND).unwrap();
    let (status, text) = cli(project, &add);
    assert!(status == 2 && text.contains("but its pin says"), "{text}");
    assert!(!project.join("mcp-pins.json").exists());

    let as_git_on_windows_saves_it = format!("\u{feff}{FIRST}");
    for text in [FIRST, &as_git_on_windows_saves_it] {
        fs::write(project.join("spec/acme/schema.json"), text).unwrap();
        assert_eq!(cli(project, &add).0, 0);
    }
}

#[test]
fn support_code_is_written_once_if_the_pin_file_names_a_place() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    let url = serve(vec![whole(FIRST)]);
    assert_eq!(cli(project, &["update", "acme", "--url", &url]).0, 0);
    let [pins, standalone] = state(project);
    assert!(standalone.contains("mod wire {"));

    let update_with = |support: &str| {
        let pins = pins.replacen('{', &format!(r#"{{"support": "{support}","#), 1);
        fs::write(project.join("mcp-pins.json"), pins).unwrap();
        cli(project, &["update"])
    };
    assert_eq!(update_with("src/common.rs").0, 0);
    let [_, module] = state(project);
    assert!(module.contains("super::common::wire") && !module.contains("mod wire {"));
    let support = fs::read_to_string(project.join("src/common.rs")).unwrap();
    assert!(support.contains("mod wire {"));

    for (place, reason) in [("common.rs", "beside"), ("src/acme.rs", "the same `out`")] {
        let (status, text) = update_with(place);
        assert!(status == 2 && text.contains(reason), "{text}");
    }
}

#[test]
fn a_newer_pin_format_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mcp-pins.json"), r#"{"format": 2}"#).unwrap();
    let (status, text) = cli(folder.path(), &["update"]);
    assert!(status == 2 && text.contains("it has format 2"), "{text}");
}
