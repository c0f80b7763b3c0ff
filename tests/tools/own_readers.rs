//! A type's own reader sees a value before any repair, and the schema's bounds hold on what it makes.

use std::time::Duration;

use mcp_lathe::prelude::*;
use mcp_lathe::testing::TestClient;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};
use serde_json::{Value, json};

use crate::{findings, server, single};

fn hex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => {
            u64::from_str_radix(text.trim_start_matches("0x"), 16).map_err(Error::custom)
        }
        other => u64::deserialize(other).map_err(Error::custom),
    }
}

fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Either<T> {
        Many(Vec<T>),
        One(T),
    }
    Ok(match Either::deserialize(deserializer)? {
        Either::Many(all) => all,
        Either::One(only) => vec![only],
    })
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    u64::deserialize(deserializer).map(Duration::from_secs)
}

#[mcp_type]
#[derive(Debug)]
enum Mode {
    Read,
    List,
    #[schemars(skip)]
    Wipe,
}

#[tokio::test]
async fn a_reader_gets_the_text_and_its_neighbours_are_still_repaired() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Access {
        Peek {
            #[serde(deserialize_with = "hex")]
            at: u64,
            bytes: u8,
        },
    }
    #[mcp_tool]
    fn peek(accesses: Vec<Access>) -> String {
        accesses
            .iter()
            .map(|Access::Peek { at, bytes }| format!("{at:x}+{bytes} "))
            .collect()
    }
    #[mcp_prompt]
    fn explain(#[serde(deserialize_with = "hex")] at: u64, bytes: u8) -> String {
        format!("{at:x}+{bytes}")
    }
    let tool = single!(peek);
    let access = |at: Value, bytes: Value| json!({"op": "Peek", "at": at, "bytes": bytes});
    let accesses = [
        access(json!("401000"), json!("10")),
        access(json!("0x401000"), json!(1)),
        access(json!(16), json!(2.0)),
    ];
    for _ in 0..2 {
        assert_eq!(
            tool.ok(&json!({"accesses": accesses}).to_string()).await,
            "401000+10 401000+1 10+2 "
        );
    }
    let problems = tool
        .problems(&json!({"accesses": [access(json!("zz"), json!(1))]}).to_string())
        .await;
    assert!(
        problems[0].starts_with("accesses[0].at: expected an integer"),
        "{problems:?}"
    );

    let client = TestClient::new(Server::new("test", "1").prompts(prompts![explain])).await;
    let prompt = client
        .get_prompt("explain", json!({"at": "10", "bytes": "10"}))
        .await;
    assert_eq!(
        json!(prompt.unwrap())["messages"][0]["content"]["text"],
        "10+10"
    );
}

#[tokio::test]
async fn bounds_hold_on_what_a_reader_makes() {
    #[mcp_type]
    struct Request {
        #[serde(deserialize_with = "hex")]
        #[schemars(range(max = 255))]
        at: u64,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Unwritable {
        #[serde(deserialize_with = "hex")]
        #[schemars(range(max = 255))]
        at: u64,
    }
    #[mcp_tool]
    fn peek(
        request: Option<Request>,
        unwritable: Option<Unwritable>,
        #[serde(default, deserialize_with = "one_or_many")] modes: Vec<Mode>,
        #[serde(default, deserialize_with = "one_or_many")]
        #[schemars(inner(length(max = 3)))]
        tags: Vec<String>,
    ) -> String {
        format!(
            "{:?} {modes:?} {tags:?}",
            request.map(|it| it.at).or(unwritable.map(|it| it.at))
        )
    }
    let tool = single!(peek);
    assert_eq!(
        tool.ok(r#"{"request":{"at":"0xff"},"modes":"Read","tags":"abc"}"#)
            .await,
        r#"Some(255) [Read] ["abc"]"#
    );
    assert_eq!(
        tool.ok(r#"{"modes":"[\"List\"]","unwritable":{"at":7}}"#)
            .await,
        "Some(7) [List] []"
    );
    for call in [
        r#"{"request":{"at":"0x100"}}"#,
        r#"{"request":{"at":"100"}}"#,
        r#"{"unwritable":{"at":"100"}}"#,
        r#"{"modes":"Wipe"}"#,
        r#"{"tags":"long"}"#,
    ] {
        tool.problems(call).await;
    }
}

#[tokio::test]
async fn a_hidden_variant_is_out_of_reach() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Tagged {
        Read,
        List,
        #[schemars(skip)]
        Wipe,
    }
    #[mcp_tool]
    fn run(
        mode: Option<Mode>,
        tagged: Option<Tagged>,
        #[schemars(with = "Option<Mode>")] name: Option<String>,
    ) -> String {
        format!("{mode:?} {tagged:?} {name:?}")
    }
    #[mcp_tool(
        input_schema = r#"{"type": "object", "properties": {"mode": {"enum": ["Read"]}, "n": {"type": "integer", "maximum": 9}}}"#
    )]
    fn narrow(mode: Option<Mode>, #[serde(default, alias = "count")] n: u8) -> String {
        format!("{mode:?} {n}")
    }
    let tool = single!(run);
    for call in [
        r#"{"mode":"Wipe"}"#,
        r#"{"mode":{"Wipe":null}}"#,
        r#"{"tagged":{"op":"Wipe"}}"#,
        r#"{"tagged":{"op":2}}"#,
        r#"{"tagged":["Wipe"]}"#,
        r#"{"name":"Wipe"}"#,
    ] {
        tool.problems(call).await;
    }
    let tool = single!(narrow);
    assert_eq!(
        tool.ok(r#"{"mode":"Read","count":9,"other":1}"#).await,
        "Some(Read) 9"
    );
    for call in [
        r#"{"mode":"List"}"#,
        r#"{"mode":"Wipe"}"#,
        r#"{"count":10}"#,
    ] {
        tool.problems(call).await;
    }
}

#[tokio::test]
async fn a_catch_all_variant_takes_unknown_names_but_no_hidden_one() {
    #[derive(Debug, Deserialize, JsonSchema)]
    enum Level {
        Low,
        #[schemars(skip)]
        Secret,
        #[serde(other)]
        Unknown,
    }
    #[mcp_type]
    #[derive(Debug)]
    #[serde(tag = "op")]
    enum Event {
        Open {
            id: u8,
        },
        #[schemars(skip)]
        Secret,
        #[serde(other)]
        Unknown,
    }
    #[mcp_tool]
    fn log(levels: Vec<Level>, events: Vec<Event>) -> String {
        format!("{levels:?} {events:?}")
    }
    let call = r#"{"levels":["Low","New","Secret"],"events":[{"op":"Open","id":1},{"op":"New","x":1},{"op":"Secret"}]}"#;
    assert_eq!(
        single!(log).ok(call).await,
        "[Low, Unknown, Unknown] [Open { id: 1 }, Unknown, Unknown]"
    );
}

#[tokio::test]
async fn a_type_that_takes_anything_is_held_to_its_schema() {
    #[mcp_tool]
    fn keep(#[schemars(with = "u8")] n: Value) -> String {
        n.to_string()
    }
    let tool = single!(keep);
    assert_eq!(tool.ok(r#"{"n":"7"}"#).await, "7");
    for call in [
        r#"{"n":"x"}"#,
        r#"{"n":[1]}"#,
        r#"{"n":1.5}"#,
        r#"{"n":null}"#,
    ] {
        tool.problems(call).await;
    }
}

#[tokio::test]
async fn the_author_hears_of_a_reader_or_writer_that_the_schema_does_not_describe() {
    fn text<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(number)
    }
    fn halved<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(number / 2)
    }
    #[mcp_type]
    struct Waited {
        #[serde(serialize_with = "text")]
        total: u64,
        #[serde(serialize_with = "halved")]
        half: u64,
        #[serde(serialize_with = "text")]
        #[schemars(with = "String")]
        declared: u64,
    }
    #[mcp_tool]
    fn wait(#[serde(deserialize_with = "seconds")] wait: Duration) -> u64 {
        wait.as_secs()
    }
    #[mcp_tool]
    fn waited() -> Vec<Waited> {
        Vec::new()
    }
    #[mcp_tool]
    fn sound(
        #[serde(deserialize_with = "seconds")]
        #[schemars(with = "u64")]
        _wait: Duration,
        #[serde(deserialize_with = "hex")] _at: u64,
    ) {
    }
    assert_eq!(single!(wait).ok(r#"{"wait":5}"#).await, "5");
    let findings = findings(server(tools![wait, waited, sound]));
    let [input, output] = findings.split("\n\n").collect::<Vec<_>>()[..] else {
        panic!("{findings}")
    };
    assert!(
        input.contains("`wait`") && input.contains("#[schemars(with"),
        "{input}"
    );
    assert!(
        output.contains("`total`") && output.contains("#[schemars(with"),
        "{output}"
    );
}

#[tokio::test]
async fn null_is_offered_where_it_differs_from_leaving_a_field_out() {
    fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<u8>>, D::Error> {
        Option::deserialize(deserializer).map(Some)
    }
    #[mcp_tool]
    fn update(
        #[serde(default, deserialize_with = "present")] due: Option<Option<u8>>,
        #[arg(default = Some(5))] depth: Option<u8>,
        #[serde(default)] plain: Option<u8>,
    ) -> String {
        format!("{due:?} {depth:?} {plain:?}")
    }
    let tool = single!(update);
    let offers_null = |name: &str| tool.input()["properties"][name]["anyOf"][1]["type"] == "null";
    assert_eq!(
        ["due", "depth", "plain"].map(offers_null),
        [true, true, false]
    );
    assert_eq!(tool.ok("{}").await, "None Some(5) None");
    assert_eq!(
        tool.ok(r#"{"due":null,"depth":null}"#).await,
        "Some(None) None None"
    );
}
