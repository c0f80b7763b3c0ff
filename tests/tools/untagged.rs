//! The function gets the variant that the schema matched, or the call is refused.

use mcp_lathe::prelude::*;
use mcp_lathe::testing::TestClient;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::{findings, server, single};

/// Defines a tool that shows what it was given.
macro_rules! shows {
    ($name:ident: $type:ty) => {
        #[mcp_tool]
        fn $name(v: $type) -> String {
            format!("{v:?}")
        }
    };
}

#[mcp_type]
#[derive(Debug)]
#[serde(untagged)]
enum Target {
    File { path: String },
    Line { path: String, line: u32 },
}
shows!(target: Vec<Target>);

#[tokio::test]
async fn a_variant_that_would_drop_a_key_does_not_get_the_value() {
    let tool = single!(target);
    assert_eq!(
        tool.ok(r#"{"v":[{"path":"a"}]}"#).await,
        r#"[File { path: "a" }]"#
    );
    for call in [
        r#"{"v":[{"path":"b"},{"path":"a","line":3}]}"#,
        r#"{"v":[{"path":"b"},{"line":"3","path":"a"}]}"#,
    ] {
        let problems = tool.problems(call).await;
        assert!(
            problems[0].starts_with("v[1].line: the tool would drop"),
            "{problems:?}"
        );
    }
    let findings = findings(server(tools![target]));
    assert!(
        findings.contains("`v[].line`") && findings.contains("most fields"),
        "{findings}"
    );
}

#[tokio::test]
#[allow(dead_code, reason = "`Debug` reads the fields")]
async fn that_holds_for_plain_derives_nested_keys_and_fallbacks() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Short {
        a: u8,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Long {
        a: u8,
        b: Value,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Nested {
        Short { inner: Short },
        Long { inner: Long },
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Open {
        Short(Short),
        Other(Value),
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Listed {
        Short(Short),
        List(Vec<u8>),
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Outer {
        id: u8,
        #[serde(flatten)]
        target: Target,
    }
    shows!(nested: Nested);
    shows!(open: Open);
    shows!(listed: Listed);
    shows!(outer: Outer);
    single!(nested)
        .problems(r#"{"v":{"inner":{"a":1,"b":2}}}"#)
        .await;
    single!(outer)
        .problems(r#"{"v":{"id":1,"path":"a","line":3}}"#)
        .await;
    let tool = single!(open);
    tool.problems(r#"{"v":{"a":1,"b":2}}"#).await;
    assert!(
        tool.ok(r#"{"v":{"a":"x","b":2}}"#)
            .await
            .starts_with("Other")
    );
    assert!(tool.ok(r#"{"v":{"a":1}}"#).await.starts_with("Short"));
    let tool = single!(listed);
    tool.problems(r#"{"v":[1]}"#).await;
    assert_eq!(tool.ok(r#"{"v":[1,2]}"#).await, "List([1, 2])");
}

#[tokio::test]
async fn a_later_variant_does_not_swallow_a_wrong_value() {
    #[mcp_type]
    #[derive(Debug)]
    #[serde(untagged)]
    enum Place {
        Line { path: String, line: u32 },
        File { path: String },
    }
    shows!(places: Vec<Place>);
    let tool = single!(places);
    for other in ["0", r#""0""#] {
        let call = format!(r#"{{"v":[{{"path":"a","line":{other}}},{{"path":"b","line":true}}]}}"#);
        assert!(tool.problems(&call).await[0].starts_with("v[1].line: expected"));
    }
}

#[tokio::test]
async fn a_variant_does_not_get_a_value_outside_its_bounds() {
    #[mcp_type]
    #[derive(Debug)]
    #[serde(untagged)]
    enum Amount {
        Small(#[schemars(range(max = 10))] u8),
        Byte(u8),
        Large(u64),
    }
    shows!(amount: Vec<Amount>);
    let tool = single!(amount);
    assert_eq!(
        tool.ok(r#"{"v":[10,300]}"#).await,
        "[Small(10), Large(300)]"
    );
    for call in [r#"{"v":[50]}"#, r#"{"v":[300,50]}"#] {
        assert!(tool.problems(call).await[0].contains("another of its forms"));
    }
}

#[tokio::test]
async fn types_that_read_the_right_variant_are_not_refused() {
    #[mcp_type]
    #[derive(Debug)]
    #[serde(try_from = "String")]
    #[schemars(extend("pattern" = "^[0-9a-f]{4}$"))]
    struct Sha(String);
    impl TryFrom<String> for Sha {
        type Error = &'static str;
        fn try_from(text: String) -> Result<Self, Self::Error> {
            let is_sha = text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
            is_sha.then_some(Self(text)).ok_or("no hash")
        }
    }
    #[mcp_type]
    #[derive(Debug)]
    #[serde(untagged)]
    enum Revision {
        Sha(Sha),
        Branch(String),
    }
    #[derive(Debug, JsonSchema)]
    #[schemars(with = "Target")]
    struct HasLine(#[allow(dead_code)] Option<u64>);
    impl<'de> Deserialize<'de> for HasLine {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let line = Value::deserialize(deserializer)?["line"].take();
            Option::deserialize(line)
                .map(Self)
                .map_err(serde::de::Error::custom)
        }
    }
    shows!(revision: Vec<Revision>);
    shows!(by_hand: HasLine);
    assert_eq!(
        single!(revision).ok(r#"{"v":["main","c0de"]}"#).await,
        r#"[Branch("main"), Sha(Sha("c0de"))]"#
    );
    assert_eq!(
        single!(by_hand).ok(r#"{"v":{"path":"a","line":3}}"#).await,
        "HasLine(Some(3))"
    );
    assert_eq!(findings(server(tools![revision, by_hand])), "");
}

#[tokio::test]
async fn nor_is_a_key_dropped_under_a_supplied_schema_or_from_a_kept_value() {
    #[mcp_tool(input_schema = r#"{"type": "object", "properties": {"v": {"type": "object"}}}"#)]
    fn supplied(v: Target) -> String {
        format!("{v:?}")
    }
    fn line() -> Target {
        Target::Line {
            path: "a".into(),
            line: 3,
        }
    }
    #[mcp_tool]
    fn seal() -> Handle<Target> {
        Handle::new(line())
    }
    shows!(open: Handle<Target>);
    #[mcp_tool]
    async fn step(ctx: Context) -> Result<Target, ToolError> {
        ctx.once("step", async { Ok(line()) }).await
    }
    single!(supplied)
        .problems(r#"{"v":{"path":"a","line":3}}"#)
        .await;
    let client =
        TestClient::new(server(tools![seal, open, step]).state_keys(["k".repeat(32)])).await;
    let handle: String = client.output("seal", ()).await;
    assert!(
        client
            .error("open", json!({"v": handle}))
            .await
            .contains("another of its forms")
    );
    assert!(client.error("step", ()).await.starts_with("Internal error"));
}
