//! A refusal names every bad field, and stays short.

use std::collections::{BTreeMap, BTreeSet};

use mcp_lathe::prelude::*;
use serde_json::json;

use crate::single;

#[mcp_type]
struct Row {
    #[schemars(length(max = 3))]
    label: String,
}

#[mcp_tool]
fn save(rows: Vec<Row>, dry_run: Option<bool>) -> String {
    format!("{} {dry_run:?}", rows.len())
}

#[tokio::test]
async fn an_unknown_key_is_named_with_the_nearest_real_one() {
    let tool = single!(save);
    assert_eq!(
        tool.problems(r#"{"rows":[{"label":"a"},{"lable":"b"}],"dryrun":true}"#)
            .await,
        [
            r#"rows[1].lable: unknown key; did you mean "label"?"#,
            "rows[1].label: missing; expected a string",
            r#"dryrun: unknown key; did you mean "dry_run"?"#,
        ]
    );
}

#[tokio::test]
async fn a_wrong_type_is_given_with_its_path() {
    let tool = single!(save);
    assert_eq!(
        tool.problems(r#"{"rows":[{"label":{}}]}"#).await,
        ["rows[0].label: expected a string, got an object"]
    );
    assert_eq!(
        tool.problems(r#"{"rows":[["a"]]}"#).await,
        [r#"rows[0]: expected an object with "label", got an array"#]
    );
    assert_eq!(
        tool.problems(r#"{"rows":[],"rows":[]}"#).await,
        [r#"rows: gives "rows" a second time"#]
    );
}

#[tokio::test]
async fn bad_arguments_are_a_tool_error_and_an_unknown_tool_is_not() {
    let tool = single!(save);
    assert_eq!(
        tool.problems("{}").await,
        ["rows: missing; expected an array"]
    );
    assert_eq!(
        tool.client.call("load", ()).await.unwrap_err().code(),
        Some(-32602)
    );
}

#[tokio::test]
async fn every_constraint_is_enforced_and_listed_at_once() {
    #[mcp_tool]
    fn book(
        #[schemars(range(min = 1, max = 9_007_199_254_740_992_u64))] seats: u64,
        #[schemars(range(max = 1.0))] share: f32,
        #[schemars(regex(pattern = r"^\d+$"))] code: String,
        #[schemars(email)] contact: String,
        #[schemars(length(min = 1))] rows: Vec<Row>,
        rooms: BTreeMap<u8, Row>,
        tags: BTreeSet<u8>,
    ) -> String {
        format!(
            "{seats} {share} {code} {contact} {}",
            rows.len() + rooms.len() + tags.len()
        )
    }
    let call = r#"{"seats":9007199254740993,"share":1.5,"code":"x","contact":"me","rows":[],
                   "rooms":{"1":{"label":"long"},"a":{"label":""}},"tags":[1,"1"]}"#;
    assert_eq!(
        single!(book).problems(&call.replace('\n', "")).await,
        [
            "seats: expected an integer from 1 to 9007199254740992, got the number 9007199254740993",
            "share: expected at most 1.0, got the number 1.5",
            r#"code: expected a string that matches ^\d+$, got the string "x""#,
            r#"contact: expected the format "email", as in "name@example.com", got the string "me""#,
            "rows: expected an array of length 1 or more, got 0 items",
            "rooms.1.label: expected a length of at most 3, got 4",
            r"rooms.a: unknown key; keys must match ^\d+$",
            "tags: items at 0 and 1 are equal",
        ]
    );
}

#[tokio::test]
async fn strings_that_their_types_refuse_are_listed_with_the_rest() {
    #[mcp_tool]
    fn find(ids: Vec<uuid::Uuid>, day: chrono::NaiveDate, limit: u8) -> String {
        format!("{ids:?} {day} {limit}")
    }
    let tool = single!(find);
    let paths = async |call: serde_json::Value| {
        let mut problems = tool.problems(&call.to_string()).await;
        problems
            .iter_mut()
            .for_each(|problem| problem.truncate(problem.find(':').unwrap()));
        problems.sort();
        problems
    };
    assert_eq!(
        paths(json!({"day": "today", "ids": ["x"], "limit": -1})).await,
        ["day", "ids[0]", "limit"]
    );
    let mut ids = vec![uuid::Uuid::nil().to_string(); 500];
    ids[400].pop();
    assert_eq!(
        paths(json!({"day": "2026-07-28", "ids": ids, "limit": 1})).await,
        ["ids[400]"]
    );
}

#[tokio::test]
async fn an_enum_is_judged_by_the_variant_that_was_meant() {
    #[mcp_type]
    #[serde(tag = "kind")]
    enum Shape {
        Circle { radius: u8 },
        Square { side: u8 },
    }
    #[mcp_type]
    enum Fill {
        Clear,
        Grey(u8),
        Image { url: String },
    }
    #[mcp_tool]
    fn draw(shape: Option<Shape>, fill: Option<Fill>) -> bool {
        shape.is_some() && fill.is_some()
    }
    let tool = single!(draw);
    for (call, problem) in [
        (
            r#"{"shape":{"side":true,"kind":"Square"}}"#,
            "shape.side: expected an integer from 0 to 255, got the boolean true",
        ),
        (
            r#"{"shape":{"kind":"Oval"}}"#,
            r#"shape.kind: expected one of "Circle", "Square", got the string "Oval""#,
        ),
        (
            r#"{"shape":{"side":1}}"#,
            r#"shape.kind: missing; expected one of "Circle", "Square""#,
        ),
        (
            r#"{"fill":{"Image":{}}}"#,
            "fill.Image.url: missing; expected a string",
        ),
        (
            r#"{"fill":{"Clear":null}}"#,
            r#"fill: expected "Clear" or an object with "Grey" or an object with "Image", got an object with "Clear""#,
        ),
    ] {
        assert_eq!(tool.problems(call).await, [problem]);
    }
}

#[tokio::test]
async fn the_message_stays_short_and_reaches_the_last_field() {
    let tool = single!(save);
    let long = "x".repeat(100_000);
    let rows = json!(vec![json!({"label": 1}); 20_000]);
    let problems = tool
        .problems(&format!(
            r#"{{"rows":{rows},"{long}":1,"dry_run":"{long}"}}"#
        ))
        .await;
    assert!(problems.concat().len() < 600, "{problems:?}");
    assert!(problems[4].starts_with("dry_run: ") && problems[5] == "and more like these");

    let strangers: BTreeMap<_, _> = (0..20_000).map(|n| (format!("key{n}"), n)).collect();
    let problems = tool.problems(&json!(strangers).to_string()).await;
    assert!(
        problems.concat().len() < 2_000 && problems.iter().any(|p| p.starts_with("rows: missing"))
    );
}

#[tokio::test]
async fn deep_or_ambiguous_nesting_ends_in_a_refusal() {
    #[mcp_type]
    #[serde(untagged)]
    enum Twin {
        Left { next: Box<Twin>, left: Option<u8> },
        Right { next: Box<Twin>, right: Option<u8> },
        End(bool),
    }
    #[mcp_tool]
    fn follow(twin: Twin) -> bool {
        matches!(twin, Twin::End(_))
    }
    let nest = |depth: usize, end: &str| {
        format!("{}{end}{}", r#"{"next":"#.repeat(depth), "}".repeat(depth))
    };
    let tool = single!(follow);
    assert_eq!(
        tool.ok(&format!(r#"{{"twin":{}}}"#, nest(60, "true")))
            .await,
        "false"
    );
    let problems = tool
        .problems(&format!(r#"{{"twin":{}}}"#, nest(60, "1")))
        .await;
    assert!(
        problems[0].ends_with("or a boolean, got the number 1"),
        "{problems:?}"
    );
    // This is valid, but serde would read each level twice: once as `Right`, and then as `Other`.
    #[mcp_type]
    #[serde(untagged)]
    enum Late {
        Right { next: Option<Box<Late>>, right: u8 },
        Other { next: Option<Box<Late>>, other: u8 },
    }
    #[mcp_tool]
    fn late(_late: Late) {}
    let chain = (0..60).fold(
        json!({"other": 1}),
        |next, _| json!({"next": next, "other": 1}),
    );
    let problems = single!(late)
        .problems(&json!({"late": chain}).to_string())
        .await;
    assert!(
        problems[0].contains("too many ways to read"),
        "{problems:?}"
    );
    // Inside a string, nesting gets past the limit on the message.
    tool.problems(&json!({"twin": nest(5_000, "true")}).to_string())
        .await;
}
