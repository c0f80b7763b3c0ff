//! serde's aliases work, although no schema lists them.

use mcp_lathe::prelude::*;
use serde_json::json;

use crate::single;

#[mcp_type]
struct Place {
    #[serde(alias = "town")]
    city: String,
    #[serde(default, alias = "postcode")]
    #[schemars(range(max = 99))]
    zip: u8,
}

#[tokio::test]
async fn either_spelling_of_a_parameter_works_and_errors_use_the_schemas() {
    #[mcp_tool]
    fn weather(#[serde(alias = "town")] city: String) -> String {
        city
    }
    let tool = single!(weather);
    assert_eq!(
        tool.input()["properties"],
        json!({"city": {"type": "string"}})
    );
    assert_eq!(tool.ok(r#"{"city":"Oslo"}"#).await, "Oslo");
    assert_eq!(tool.ok(r#"{"town":"Oslo"}"#).await, "Oslo");
    assert_eq!(
        tool.problems("{}").await,
        ["city: missing; expected a string"]
    );
    assert_eq!(
        tool.problems(r#"{"city":"a","town":"b"}"#).await,
        [r#"town: gives "city" a second time"#]
    );
}

#[tokio::test]
async fn an_aliased_field_is_repaired_and_constrained_like_its_original() {
    #[mcp_tool]
    fn visit(places: Vec<Place>) -> usize {
        places.iter().map(|place| usize::from(place.zip)).sum()
    }
    let tool = single!(visit);
    let places = vec![json!({"town": "a", "postcode": "2"}); 500];
    assert_eq!(
        tool.ok(&json!({"places": places}).to_string()).await,
        "1000"
    );
    assert_eq!(
        tool.problems(r#"{"places":[{"town":"a","postcode":100,"street":"b"}]}"#)
            .await,
        [
            "places[0].postcode: expected an integer from 0 to 99, got the number 100",
            r#"places[0].street: unknown key; the keys are "city", "zip""#,
        ]
    );
}

#[tokio::test]
async fn aliases_work_in_types_that_serde_buffers() {
    #[mcp_type]
    #[serde(tag = "by")]
    enum Trip {
        Train(Place),
        #[serde(alias = "Foot")]
        Walk {
            hours: u8,
            #[serde(flatten)]
            place: Place,
        },
    }
    #[mcp_tool]
    fn go(trip: Trip) -> String {
        let (Trip::Train(place) | Trip::Walk { place, .. }) = trip;
        place.city
    }
    let tool = single!(go);
    assert_eq!(tool.ok(r#"{"trip":{"town":"a","by":"Train"}}"#).await, "a");
    assert_eq!(
        tool.ok(r#"{"trip":{"by":"Foot","hours":1,"town":"b"}}"#)
            .await,
        "b"
    );
}

#[tokio::test]
async fn variants_answer_to_their_aliases() {
    #[mcp_type]
    #[derive(Debug)]
    enum Fill {
        #[serde(alias = "none")]
        Clear,
        #[serde(alias = "Gray")]
        Grey(u8),
        Named(String),
    }
    #[mcp_tool]
    fn paint(fills: Vec<Fill>) -> String {
        format!("{fills:?}")
    }
    let tool = single!(paint);
    assert_eq!(
        tool.ok(r#"{"fills":["none",{"Gray":1}]}"#).await,
        "[Clear, Grey(1)]"
    );
    assert_eq!(
        tool.problems(r#"{"fills":["None",{"Green":1}]}"#)
            .await
            .len(),
        2
    );
}

#[tokio::test]
async fn an_alias_is_no_way_around_its_variants_constraints() {
    #[mcp_type]
    enum Amount {
        Count(u8),
        #[serde(alias = "Pct")]
        Percent(#[schemars(range(max = 100))] u8),
    }
    #[mcp_tool]
    fn take(amount: Amount) -> bool {
        matches!(amount, Amount::Percent(_))
    }
    let tool = single!(take);
    assert_eq!(tool.ok(r#"{"amount":{"Pct":100}}"#).await, "true");
    assert!(tool.problems(r#"{"amount":{"Pct":101}}"#).await[0].contains("from 0 to 100"));
}

#[tokio::test]
async fn a_declared_alias_works_inside_an_untagged_enum() {
    #[mcp_type]
    #[serde(untagged)]
    enum Source {
        File {
            #[serde(alias = "file")]
            path: String,
        },
        Web {
            url: String,
        },
    }
    #[mcp_tool]
    fn fetch(from: Source) -> bool {
        matches!(from, Source::File { path } if path == "a")
    }
    assert_eq!(single!(fetch).ok(r#"{"from":{"file":"a"}}"#).await, "true");
}
