//! Flattened parameters and fields lose nothing.

use std::collections::BTreeMap;

use mcp_lathe::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{findings, server, single};

#[derive(Debug, Deserialize, JsonSchema)]
#[allow(dead_code, reason = "`Debug` reads the fields")]
struct Range {
    #[serde(alias = "start")]
    from: u8,
    to: u8,
    id: Option<uuid::Uuid>,
}

#[tokio::test]
async fn half_of_an_optional_parameter_is_refused() {
    #[mcp_tool]
    fn read(name: String, #[arg(flatten)] range: Option<Range>) -> String {
        format!("{name} {range:?}")
    }
    let tool = single!(read);
    let needs = json!({"from": ["to"], "to": ["from"], "id": ["from", "to"]});
    assert_eq!(tool.input()["dependentRequired"], needs);
    assert_eq!(tool.ok(r#"{"name":"a"}"#).await, "a None");
    for whole in [
        r#"{"to":2,"name":"a","from":1}"#,
        r#"{"to":"2","name":"a","start":1}"#,
    ] {
        assert_eq!(
            tool.ok(whole).await,
            "a Some(Range { from: 1, to: 2, id: None })"
        );
    }
    assert_eq!(
        tool.problems(r#"{"name":"a","from":1}"#).await,
        [r#"to: missing; "from" needs it, as an integer from 0 to 255"#]
    );
    assert!(
        tool.problems(r#"{"name":"a","from":1,"to":2,"id":"x"}"#)
            .await[0]
            .starts_with("id: ")
    );
    assert_eq!(findings(server(tools![read])), "");
}

#[tokio::test]
async fn half_of_an_optional_field_of_a_plain_derive_is_refused() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[allow(dead_code, reason = "`Debug` reads the fields")]
    struct Query {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tags: Vec<u8>,
        #[serde(flatten)]
        range: Option<Range>,
    }
    #[mcp_tool]
    fn read(queries: Vec<Query>) -> usize {
        queries.iter().filter(|query| query.range.is_some()).count()
    }
    let tool = single!(read);
    // What one call learns about the type must not let a later one through.
    for _ in 0..2 {
        assert_eq!(
            tool.ok(r#"{"queries":[{"tags":[1]},{"from":1,"to":2},{"from":"1","to":2}]}"#)
                .await,
            "2"
        );
        for (query, words) in [
            (r#"{"from":1}"#, ".to: missing"),
            (r#"{"to":1}"#, ".from: missing"),
            (
                r#"{"from":1,"to":2,"id":"x"}"#,
                ".id: expected the format \"uuid\"",
            ),
        ] {
            let call = format!(r#"{{"queries":[{{}},{{"from":1,"to":2}},{query}]}}"#);
            let problems = tool.problems(&call).await;
            assert!(problems[0].contains(words), "{query}: {problems:?}");
        }
    }
    assert!(findings(server(tools![read])).contains("Put `#[mcp_type]` on the type"));
}

#[tokio::test]
async fn a_parameter_holds_whatever_it_could_alone() {
    #[mcp_type]
    #[derive(Debug)]
    struct Wide {
        by_id: BTreeMap<u32, bool>,
        big: u128,
        share: f64,
    }
    #[mcp_tool]
    fn store(
        #[serde(alias = "title")] name: String,
        #[arg(flatten)] wide: Wide,
        #[arg(flatten)] rest: BTreeMap<String, u8>,
    ) -> String {
        format!("{name} {wide:?} {rest:?}")
    }
    let call = format!(
        r#"{{"title":"a","by_id":{{"7":true}},"big":{},"share":0.5,"x":1}}"#,
        u128::MAX
    );
    let expected = format!(
        r#"a Wide {{ by_id: {{7: true}}, big: {}, share: 0.5 }} {{"x": 1}}"#,
        u128::MAX
    );
    assert_eq!(single!(store).ok(&call).await, expected);
}

#[tokio::test]
async fn the_author_hears_of_an_integer_that_serde_cannot_buffer() {
    #[mcp_type]
    #[serde(tag = "kind")]
    enum Amount {
        Wei { value: u128 },
    }
    #[mcp_tool]
    fn send(_amount: Amount) {}
    single!(send)
        .problems(r#"{"amount":{"kind":"Wei","value":1}}"#)
        .await;
    assert!(findings(server(tools![send])).contains("no 128-bit integer"));
}
