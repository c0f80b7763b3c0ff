//! The contract test, and the portability problems that it reports.

use std::fs;

use mcp_lathe::prelude::*;
use mcp_lathe::testing::ContractTest;

use crate::{server, single};

/// Searches.
#[mcp_tool(name = "search", read_only)]
fn first(query: String) -> String {
    query
}

/// Finds.
#[mcp_tool(name = "search")]
fn second(query: String, limit: u8, page: Option<u8>) -> String {
    format!("{query} {limit} {page:?}")
}

/// The report on a server whose contract is up to date.
fn problems(server: Server) -> String {
    let folder = tempfile::tempdir().unwrap();
    ContractTest::new(server)
        .file(folder.path().join("contract.json"))
        .update(true)
        .check()
        .unwrap_err()
}

#[tokio::test]
async fn a_change_fails_until_it_is_accepted() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("contract.json");
    let run = |tools, update| {
        ContractTest::new(server(tools))
            .file(&file)
            .update(update)
            .check()
    };

    let missing = run(tools![first], false).unwrap_err();
    assert!(
        missing.contains("no contract")
            && missing.contains("MCP_UPDATE_CONTRACT=1")
            && !file.exists()
    );
    run(tools![first], true).unwrap();
    let saved = format!(
        "\u{feff}{}",
        fs::read_to_string(&file).unwrap().replace('\n', "\r\n")
    );
    fs::write(&file, &saved).unwrap();
    run(tools![first], false).unwrap();

    let report = run(tools![second], false).unwrap_err();
    let expected = r#"
  breaking    tool "search": no longer read-only
  breaking    tool "search" input.limit: added, required
  compatible  tool "search" input.page: added, optional
  wording     tool "search": `description` changed from "Searches." to "Finds."

2 breaking, 1 compatible, 1 wording only. New wording still costs every client its prompt cache.
"#;
    assert!(report.contains(expected), "{report}");
    assert_eq!(fs::read_to_string(&file).unwrap(), saved);
    run(tools![second], true).unwrap();
    run(tools![second], false).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn names_that_hosts_hide_are_reported() {
    #[mcp_tool(name = "cart.add")]
    fn dotted() {}
    #[mcp_tool]
    fn a_tool_with_a_name_of_forty_characters_x() {}

    assert!(problems(server(tools![dotted])).contains(r#"error[name-characters] tool "cart.add""#));
    let long =
        Server::new("s".repeat(25), "1").tools(tools![a_tool_with_a_name_of_forty_characters_x]);
    assert!(
        problems(long)
            .contains("the name has 40 characters and hosts put the server's 25 before it")
    );
}

#[test]
fn a_key_that_models_refuse_is_reported_with_its_tool() {
    #[mcp_tool]
    fn list(#[serde(rename = "page[size]")] size: u8) -> u8 {
        size
    }
    assert!(
        problems(server(tools![list]))
            .contains(r#"tool "list" at inputSchema: rename "page[size]""#)
    );
}

#[tokio::test]
async fn a_long_description_is_reported_and_never_cut() {
    const LONG: &str = match str::from_utf8(&[b'x'; 2100]) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    };
    #[mcp_tool(description = LONG)]
    fn wordy() {}

    assert!(problems(server(tools![wordy])).contains("the description has 2100 characters"));
    assert_eq!(single!(wordy).listing["description"], LONG);
}

#[test]
fn size_is_measured_after_inlining() {
    #[mcp_type]
    struct Three<T> {
        first: T,
        second: T,
        third: T,
    }
    #[mcp_tool]
    fn nested(tree: Three<Three<Three<Three<bool>>>>) -> bool {
        tree.first.second.third.first
    }
    assert!(problems(server(tools![nested])).contains("warning[schema-size]"));
}

#[test]
fn a_pattern_that_cannot_be_enforced_is_reported() {
    #[mcp_tool]
    fn login(#[schemars(regex(pattern = "(a"))] word: String) -> String {
        word
    }
    assert!(problems(server(tools![login])).contains("its schema cannot be enforced"));
}

#[test]
fn a_rule_can_be_allowed_by_its_real_name() {
    let folder = tempfile::tempdir().unwrap();
    let test = || {
        ContractTest::new(server(crate::zoo::tools()))
            .file(folder.path().join("c.json"))
            .update(true)
    };
    assert!(
        test()
            .check()
            .unwrap_err()
            .contains(r#".allow("reference")"#)
    );
    test().allow("reference").assert();
    assert!(
        test()
            .allow("recursion")
            .check()
            .unwrap_err()
            .contains("is no lint rule")
    );
}
