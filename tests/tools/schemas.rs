//! Published schemas are clear of what hosts refuse.

use mcp_lathe::Revision;
use mcp_lathe::prelude::*;
use mcp_lathe::testing::TestClient;
use serde_json::{Value, json};

use crate::{Single, server, single};

#[mcp_type]
struct Point {
    x: i32,
}

#[tokio::test]
async fn types_are_inlined_and_closed_with_no_dialect_or_title() {
    #[mcp_tool]
    fn plot(at: Point) -> i32 {
        at.x
    }
    let point = json!({
        "type": "object",
        "properties": {"x": {"type": "integer", "minimum": i32::MIN, "maximum": i32::MAX}},
        "required": ["x"],
        "additionalProperties": false,
    });
    let root = json!({"type": "object", "properties": {"at": point}, "required": ["at"], "additionalProperties": false});
    assert_eq!(*single!(plot).input(), root);
}

#[tokio::test]
async fn only_recursive_types_stay_in_defs_and_still_show_their_type() {
    #[mcp_type]
    struct Node {
        at: Point,
        next: Option<Box<Node>>,
    }
    #[mcp_tool]
    fn walk(#[arg(flatten)] node: Node) -> Vec<Node> {
        vec![node]
    }
    let tool = single!(walk);
    for schema in [tool.input(), tool.output()] {
        assert!(schema["$defs"].as_object().unwrap().keys().eq(["Node"]));
    }
    assert_eq!(
        tool.input()["properties"]["next"],
        json!({"$ref": "#/$defs/Node", "type": "object", "properties": {}})
    );
    tool.ok(r#"{"at":{"x":1},"next":{"at":{"x":2}}}"#).await;
    assert_eq!(
        tool.problems(r#"{"at":{"x":1},"next":{"at":{}}}"#)
            .await
            .len(),
        1
    );
}

#[tokio::test]
async fn any_value_is_an_object_schema_that_names_every_type() {
    #[mcp_tool]
    fn store(blob: Value) -> Vec<Value> {
        vec![blob]
    }
    let tool = single!(store);
    for any in [
        &tool.input()["properties"]["blob"],
        &tool.output()["properties"]["result"]["items"],
    ] {
        let types = any["anyOf"]
            .as_array()
            .unwrap()
            .iter()
            .map(|branch| &branch["type"]);
        assert!(types.eq(["string", "number", "boolean", "object", "array", "null"]));
    }
}

#[tokio::test]
async fn an_optional_input_has_one_type_and_still_takes_null() {
    #[mcp_tool]
    fn pick(colours: Option<Vec<String>>, title: Option<String>) -> String {
        format!("{colours:?} {title:?}")
    }
    let tool = single!(pick);
    let expected = json!({"colours": {"type": "array", "items": {"type": "string"}}, "title": {"type": "string"}});
    assert_eq!(tool.input()["properties"], expected);
    assert_eq!(tool.input().get("required"), None);
    assert_eq!(
        tool.ok(r#"{"colours":null,"title":null}"#).await,
        "None None"
    );
}

#[tokio::test]
async fn integer_formats_become_ranges() {
    #[mcp_type]
    struct Tally {
        n: u64,
        m: u32,
    }
    #[mcp_tool]
    fn count() -> Tally {
        Tally { n: u64::MAX, m: 0 }
    }
    let expected = json!({"n": {"type": "integer", "minimum": 0}, "m": {"type": "integer", "minimum": 0, "maximum": u32::MAX}});
    assert_eq!(single!(count).output()["properties"], expected);
}

#[tokio::test]
async fn a_union_at_the_root_is_refused_by_the_tools_name() {
    #[mcp_type]
    enum Who {
        Id { id: u8 },
        Nick { nick: String },
    }
    #[mcp_tool]
    fn greet(#[arg(flatten)] who: Who) -> Who {
        who
    }
    let served = server(tools![greet])
        .serve_io(tokio::io::empty(), tokio::io::sink())
        .await;
    let error = served.unwrap_err().to_string();
    assert!(
        error.contains("greet") && error.contains("make the enum a named parameter"),
        "{error}"
    );
}

#[tokio::test]
async fn a_documented_enum_is_a_plain_list_of_strings() {
    /// How big.
    #[mcp_type]
    enum Size {
        /// Fits a hand.
        Small,
        /// Needs a van.
        Large,
    }
    #[mcp_tool]
    fn order(size: Option<Size>) -> bool {
        size.is_some()
    }
    let description = "How big.\n\n- Small: Fits a hand.\n- Large: Needs a van.";
    let expected =
        json!({"type": "string", "enum": ["Small", "Large"], "description": description});
    assert_eq!(single!(order).input()["properties"]["size"], expected);
}

#[tokio::test]
async fn a_tool_without_arguments_has_empty_properties() {
    #[mcp_tool]
    fn uptime() -> String {
        "1h".into()
    }
    let expected = json!({"type": "object", "properties": {}, "additionalProperties": false});
    assert_eq!(*single!(uptime).input(), expected);
}

#[tokio::test]
async fn every_array_has_items_and_tuples_are_checked_by_position() {
    #[mcp_tool]
    fn draw(any: Vec<Value>, pair: (u8, String)) -> String {
        format!("{} {pair:?}", any.len())
    }
    let tool = single!(draw);
    assert!(tool.input()["properties"]["any"]["items"].is_object());
    let expected = json!({
        "type": "array",
        "description": "Exactly 2 items.\n\nItems in order: integer, string.",
        "prefixItems": [{"type": "integer", "minimum": 0, "maximum": 255}, {"type": "string"}],
        "items": {"anyOf": [{"type": "integer", "minimum": 0, "maximum": 255}, {"type": "string"}]},
        "minItems": 2,
        "maxItems": 2,
    });
    assert_eq!(tool.input()["properties"]["pair"], expected);
    assert_eq!(
        tool.ok(r#"{"any":[],"pair":[1,"a"]}"#).await,
        r#"0 (1, "a")"#
    );
    assert_eq!(
        tool.problems(r#"{"any":[],"pair":["a",1]}"#).await,
        [
            r#"pair[0]: expected an integer from 0 to 255, got the string "a""#,
            "pair[1]: expected a string, got the number 1",
        ]
    );
}

#[tokio::test]
async fn an_output_that_is_no_object_is_wrapped_for_older_clients_too() {
    #[mcp_tool]
    fn bytes() -> Vec<u8> {
        vec![1, 2]
    }
    let client = TestClient::speaking(Revision::V2025_06_18, server(tools![bytes])).await;
    let schema = json!(client.list_tools().await.unwrap()[0].output_schema);
    assert_eq!(
        (&schema["type"], &schema["properties"]["result"]["type"]),
        (&json!("object"), &json!("array"))
    );
    assert_eq!(
        client.result("bytes", ()).await.structured_content,
        Some(json!({"result": [1, 2]}))
    );
}

#[tokio::test]
async fn an_output_schema_keeps_null() {
    #[mcp_type]
    struct Pet {
        age: Option<bool>,
    }
    #[mcp_tool]
    fn pet() -> Pet {
        Pet { age: None }
    }
    let tool: Single = single!(pet);
    assert_eq!(
        tool.output()["properties"]["age"],
        json!({"anyOf": [{"type": "boolean"}, {"type": "null"}]})
    );
    assert_eq!(tool.ok("{}").await, r#"{"age":null}"#);
}
