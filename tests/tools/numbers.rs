//! A number reaches the function as it was sent, and bounds hold for that number.

use std::collections::BTreeMap;

use mcp_lathe::Tool;
use mcp_lathe::prelude::*;
use mcp_lathe::testing::TestClient;
use serde_json::json;

use crate::{Single, server, single};

/// The standard library's parser and printer are the judges.
#[tokio::test]
async fn every_double_keeps_its_bits() {
    #[mcp_type]
    #[serde(tag = "kind")]
    enum Tagged {
        One { value: f64 },
    }
    #[mcp_tool]
    fn bits(plain: Vec<f64>, tagged: Vec<Tagged>) -> String {
        let tagged = tagged.into_iter().map(|Tagged::One { value }| value);
        format!(
            "{:?}",
            Vec::from_iter(plain.into_iter().chain(tagged).map(f64::to_bits))
        )
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let doubles = Vec::from_iter(
        (0..500)
            .map(|_| rng.f64() * 100.0)
            .chain([51.248178375505404]),
    );
    let each = |write: fn(&f64) -> String| Vec::from_iter(doubles.iter().map(write)).join(",");
    let tagged = each(|it| format!(r#"{{"kind":"One","value":{it:?}}}"#));
    let expected = format!(
        "{:?}",
        Vec::from_iter(doubles.repeat(2).iter().map(|it| it.to_bits()))
    );
    let tool = single!(bits);
    for plain in [
        each(|it| format!("{it:?}")),
        each(|it| format!("\"{it:e}\"")),
    ] {
        assert_eq!(
            tool.ok(&format!(r#"{{"plain":[{plain}],"tagged":[{tagged}]}}"#))
                .await,
            expected
        );
    }
}

#[tokio::test]
async fn a_double_survives_a_handle_and_the_client() {
    #[mcp_tool]
    fn seal(value: f64) -> Handle<f64> {
        Handle::new(value)
    }
    #[mcp_tool]
    fn open(handle: Handle<f64>) -> Vec<f64> {
        vec![*handle]
    }
    let client = TestClient::new(server(tools![seal, open]).state_keys(["k".repeat(32)])).await;
    let handle: String = client
        .output("seal", json!({"value": 51.248178375505404}))
        .await;
    let back: Vec<f64> = client.output("open", json!({"handle": handle})).await;
    assert_eq!(back, [51.248178375505404]);
}

#[tokio::test]
async fn bounds_hold_for_the_decimal_that_was_sent() {
    #[mcp_tool]
    fn pay(
        #[schemars(extend("multipleOf" = 0.01))] price: Option<f64>,
        #[schemars(range(min = 0.1f32, max = 0.9f32))] share: Option<f32>,
    ) -> String {
        format!("{price:?} {share:?}")
    }
    let tool = single!(pay);
    assert_eq!(tool.input()["properties"]["share"]["maximum"], 0.9);
    assert_eq!(
        tool.ok(r#"{"price":19.99,"share":0.9}"#).await,
        "Some(19.99) Some(0.9)"
    );
    assert_eq!(
        tool.ok(r#"{"price":0.07,"share":0.1}"#).await,
        "Some(0.07) Some(0.1)"
    );
    assert_eq!(
        tool.problems(r#"{"price":19.991,"share":0.90000001}"#)
            .await
            .len(),
        2
    );
    assert_eq!(tool.problems(r#"{"share":0.90000001}"#).await.len(), 1);

    let cents = json!({"not": {"not": {"$ref": "#/$defs/cents"}}});
    let schema = json!({"type": "object", "properties": {"a": cents}, "$defs": {"cents": {"multipleOf": 0.01}}});
    let tool = Single::of(server([Tool::new("pay", "Pays.", schema, async |_, _| {
        Ok(())
    })]))
    .await;
    tool.ok(r#"{"a":19.99}"#).await;
    tool.problems(r#"{"a":19.991}"#).await;
}

#[tokio::test]
async fn integer_keys_and_fractions_are_read_inside_serdes_buffers() {
    #[mcp_type]
    #[derive(Debug)]
    struct Counts {
        by_id: BTreeMap<i32, f64>,
        by_name: BTreeMap<String, u8>,
    }
    #[mcp_type]
    #[derive(Debug)]
    #[serde(tag = "kind")]
    enum Report {
        Counts(Counts),
        Flat {
            #[serde(flatten)]
            rest: BTreeMap<u8, f32>,
        },
    }
    #[mcp_tool]
    fn report(report: Report, top: BTreeMap<u64, f64>) -> String {
        format!("{report:?} {top:?}")
    }
    let tool = single!(report);
    let counts = r#"{"kind":"Counts","by_id":{"-1":0.5},"by_name":{"7":1}}"#;
    assert_eq!(
        tool.ok(&format!(r#"{{"report":{counts},"top":{{"2":1.5}}}}"#))
            .await,
        r#"Counts(Counts { by_id: {-1: 0.5}, by_name: {"7": 1} }) {2: 1.5}"#
    );
    assert_eq!(
        tool.ok(r#"{"report":{"kind":"Flat","3":0.25},"top":{}}"#)
            .await,
        "Flat { rest: {3: 0.25} } {}"
    );
}

#[tokio::test]
async fn a_map_or_value_loses_no_key() {
    #[mcp_tool]
    fn keep(map: Option<BTreeMap<String, u8>>, any: Option<serde_json::Value>) -> String {
        format!("{map:?} {any:?}")
    }
    let tool = single!(keep);
    for (call, words) in [
        (r#"{"map":{"a":1,"\u0061":2}}"#, "a second time"),
        (r#"{"any":[{"a":1,"a":2}]}"#, "a second time"),
        (
            r#"{"any":{"a":1,"$serde_json::private::RawValue":"[1]"}}"#,
            "is reserved",
        ),
    ] {
        assert!(tool.problems(call).await[0].contains(words), "{call}");
    }
}

#[tokio::test]
async fn minus_zero_does_not_replace_the_key_zero() {
    #[mcp_tool]
    fn count(map: BTreeMap<i128, u8>) -> usize {
        map.len()
    }
    let problems = single!(count).problems(r#"{"map":{"0":1,"-0":2}}"#).await;
    assert_eq!(problems, [r#"map.-0: gives "0" a second time"#]);
}
