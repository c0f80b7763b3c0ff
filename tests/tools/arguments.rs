//! Slips are repaired where they can mean only one thing, and never otherwise.

use std::collections::BTreeMap;

use mcp_lathe::prelude::*;
use mcp_lathe::testing::TestClient;
use serde_json::{Value, json};

use crate::{Single, server, single};

#[mcp_type]
#[derive(Debug)]
struct Point {
    x: i32,
}

#[mcp_tool]
fn count(n: usize) -> usize {
    n
}

#[tokio::test]
async fn text_is_parsed_where_the_target_cannot_be_a_string() {
    #[mcp_tool]
    fn play(n: u32, loud: bool, ids: Vec<u8>) -> String {
        format!("{n} {loud} {ids:?}")
    }
    assert_eq!(
        single!(play)
            .ok(r#"{"n":"7","loud":"false","ids":"[1]"}"#)
            .await,
        "7 false [1]"
    );
    let tool = single!(count);
    for text in ["seven", "7 or 8", "07", "0x7", "", "null", "true", "\"7\""] {
        let problems = tool.problems(&json!({"n": text}).to_string()).await;
        assert_eq!(
            problems,
            [format!(
                "n: expected an integer of at least 0, got the string {}",
                json!(text)
            )]
        );
    }
}

#[tokio::test]
async fn a_struct_sent_as_text_is_parsed_once_and_checked() {
    #[mcp_tool]
    fn plot(at: Point) -> i32 {
        at.x
    }
    let tool = single!(plot);
    assert_eq!(tool.ok(r#"{"at":"{\"x\":1}"}"#).await, "1");
    assert!(
        tool.problems(r#"{"at":"{\"x\":1,\"y\":2}"}"#).await[0].starts_with("at.y: unknown key")
    );
    let twice = json!({"at": json!(r#"{"x":1}"#).to_string()});
    assert!(tool.problems(&twice.to_string()).await[0].starts_with("at: expected an object"));
}

#[tokio::test]
async fn a_whole_number_is_read_from_its_digits() {
    #[mcp_tool]
    fn wide(n: u128, scale: f64) -> String {
        format!("{n} {scale}")
    }
    let tool = single!(count);
    assert_eq!(tool.ok(r#"{"n":4.0}"#).await, "4");
    assert_eq!(tool.ok(r#"{"n":4e3}"#).await, "4000");
    assert_eq!(
        tool.ok(r#"{"n":9007199254740993.0}"#).await,
        "9007199254740993"
    );
    let largest = single!(wide)
        .ok(&format!(r#"{{"n":{}.0,"scale":-0.0}}"#, u128::MAX))
        .await;
    assert_eq!(largest, format!("{} -0", u128::MAX));
}

#[tokio::test]
async fn nothing_is_rounded_or_clamped() {
    #[mcp_tool]
    fn scale(by: f32) -> String {
        by.to_string()
    }
    assert_eq!(
        single!(scale).problems(r#"{"by":1e39}"#).await,
        ["by: out of range, got the number 1e39"]
    );
    let tool = single!(count);
    for n in [
        "4.5",
        "4.0000000000000000001",
        "-1",
        "18446744073709551616",
        "1e30",
        "1e400",
    ] {
        let problems = tool.problems(&format!(r#"{{"n":{n}}}"#)).await;
        assert!(
            problems[0].starts_with("n: ") && problems[0].contains("got the number"),
            "{problems:?}"
        );
    }
}

#[tokio::test]
async fn null_is_absent_only_where_the_type_refuses_it() {
    #[mcp_tool]
    fn page(
        #[arg(default = 10)] n: u8,
        #[arg(default = Some(5))] m: Option<u8>,
        s: Option<String>,
    ) -> String {
        format!("{n} {m:?} {s:?}")
    }
    let tool = single!(page);
    assert_eq!(tool.ok("{}").await, "10 Some(5) None");
    assert_eq!(
        tool.ok(r#"{"n":null,"m":null,"s":"null"}"#).await,
        r#"10 None Some("null")"#
    );
    assert!(tool.problems(r#"{"m":"null"}"#).await[0].starts_with("m: expected an integer"));
    assert!(single!(count).problems(r#"{"n":null}"#).await[0].ends_with("got null"));
}

#[tokio::test]
async fn missing_or_null_arguments_are_an_empty_object() {
    #[mcp_tool]
    fn uptime(unit: Option<String>) -> String {
        format!("{unit:?}")
    }
    let client = TestClient::new(server(tools![uptime])).await;
    for params in [
        json!({"name": "uptime"}),
        json!({"name": "uptime", "arguments": null}),
    ] {
        assert_eq!(
            client.request("tools/call", params).await.unwrap()["content"][0]["text"],
            "None"
        );
    }
}

#[tokio::test]
async fn a_hosts_own_keys_are_refused_unless_the_author_ignores_them() {
    #[mcp_tool]
    fn plot(at: Point) -> i32 {
        at.x
    }
    let call = r#"{"toolCallId":"x","at":{"x":1}}"#;
    assert_eq!(
        single!(plot).problems(call).await,
        [r#"toolCallId: unknown key; the keys are "at""#]
    );
    let tool = Single::of(server(tools![plot]).ignore_arguments(["toolCallId", "at"])).await;
    assert_eq!(tool.ok(call).await, "1");
    assert!(
        tool.problems(r#"{"at":{"x":1,"toolCallId":"x"}}"#).await[0].starts_with("at.toolCallId")
    );
}

#[tokio::test]
async fn a_value_that_fits_is_never_touched() {
    #[mcp_type]
    #[derive(Debug)]
    #[serde(untagged)]
    enum Id {
        Number(u8),
        Text(String),
    }
    #[mcp_tool]
    fn keep(n: u8, id: Id, any: Value, map: BTreeMap<String, Value>) -> String {
        format!("{n} {id:?} {any} {}", json!(map))
    }
    let kept = single!(keep)
        .ok(r#"{"n":"1","id":"7","any":{"a":"[1]"},"map":{"b":4.0,"c":null}}"#)
        .await;
    assert_eq!(kept, r#"1 Text("7") {"a":"[1]"} {"b":4.0,"c":null}"#);
}

#[tokio::test]
async fn a_slip_with_two_readings_is_refused() {
    #[mcp_type]
    #[serde(untagged)]
    enum Pair {
        First(u8, String),
        Second(String, u8),
    }
    #[mcp_tool]
    fn pair(pair: Pair) -> bool {
        matches!(pair, Pair::First(..))
    }
    let tool = single!(pair);
    assert_eq!(tool.ok(r#"{"pair":["a","2"]}"#).await, "false");
    assert!(tool.problems(r#"{"pair":["1","2"]}"#).await[0].starts_with("pair: fits none"));
}

#[tokio::test]
async fn prompts_and_templates_get_typed_values_from_strings() {
    #[mcp_prompt]
    fn plan(days: u8, at: Option<Point>, note: String) -> String {
        format!("{days} {at:?} {note}")
    }
    #[mcp_resource(uri = "notes://{id}")]
    fn note(id: u64) -> String {
        (id + 1).to_string()
    }
    let client = TestClient::new(server(prompts![plan]).resources(resources![note])).await;
    let arguments = json!({"days": "3", "at": r#"{"x":1}"#, "note": "42"});
    let prompt = json!(client.get_prompt("plan", arguments).await.unwrap());
    assert_eq!(
        prompt["messages"][0]["content"]["text"],
        "3 Some(Point { x: 1 }) 42"
    );
    assert_eq!(
        json!(client.read_resource("notes://7").await.unwrap())["contents"][0]["text"],
        "8"
    );
}

#[tokio::test]
async fn an_empty_field_is_absent_and_an_empty_list_is_an_empty_object() {
    #[mcp_type]
    #[derive(Debug)]
    enum Tone {
        Dry,
        Warm,
    }
    #[mcp_tool]
    fn write(
        n: Option<u8>,
        #[arg(default = true)] loud: bool,
        tone: Option<Tone>,
        day: Option<chrono::NaiveDate>,
        text: Option<String>,
        map: Option<BTreeMap<String, u8>>,
    ) -> String {
        format!("{n:?} {loud} {tone:?} {day:?} {text:?} {map:?}")
    }
    #[mcp_prompt]
    fn draft(n: Option<u8>, tone: Option<Tone>) -> String {
        format!("{n:?} {tone:?}")
    }
    let tool = single!(write);
    assert_eq!(
        tool.ok(r#"{"n":"","loud":"","tone":"","day":"","text":"","map":[]}"#)
            .await,
        r#"None true None None Some("") Some({})"#
    );
    let empty = tool
        .client
        .request("tools/call", json!({"name": "write", "arguments": []}));
    assert_eq!(
        empty.await.unwrap()["content"][0]["text"],
        "None true None None None None"
    );
    let client = TestClient::new(server(prompts![draft])).await;
    let prompt = json!(
        client
            .get_prompt("draft", json!({"n": "", "tone": ""}))
            .await
            .unwrap()
    );
    assert_eq!(prompt["messages"][0]["content"]["text"], "None None");
}

#[tokio::test]
async fn json_text_inside_json_text_does_not_double_the_work_at_each_level() {
    #[mcp_type]
    #[serde(untagged)]
    enum Chain {
        Left { next: Box<Chain>, left: u8 },
        Right { next: Option<Box<Chain>> },
    }
    #[mcp_tool]
    fn length(chain: Chain) -> usize {
        std::iter::successors(Some(&chain), |link| match link {
            Chain::Left { next, .. } => Some(&**next),
            Chain::Right { next } => next.as_deref(),
        })
        .count()
    }
    // With these escapes, the text does not double in size at each level.
    let escape = |text: String| text.replace('\\', r"\u005c").replace('"', r"\u0022");
    let link = |next, _| format!(r#"{{"next":"{}","left":1}}"#, escape(next));
    let chain = (0..30).fold("{}".to_owned(), link);
    let call = format!(r#"{{"chain":{chain}}}"#);
    assert_eq!(single!(length).ok(&call).await, "31");
}
