//! What a model reads in a schema, and in a refusal.

use mcp_lathe::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{findings, server, single};

#[tokio::test]
async fn descriptions_say_bounds_and_defaults_but_no_natural_range() {
    #[mcp_tool]
    fn page(
        /// How many.
        #[arg(default = 10)]
        #[schemars(range(min = 1, max = 100))]
        limit: u32,
        #[schemars(range(max = 9))] depth: Option<u8>,
        #[schemars(length(min = 1, max = 3), regex(pattern = "^[a-z]+$"))] code: String,
        natural: u8,
    ) -> String {
        format!("{limit} {depth:?} {code} {natural}")
    }
    let tool = single!(page);
    let words = |name: &str| tool.input()["properties"][name]["description"].as_str();
    assert_eq!(
        words("limit"),
        Some("How many.\n\nFrom 1 to 100. Default: 10.")
    );
    assert_eq!(words("depth"), Some("At most 9."));
    assert_eq!(
        words("code"),
        Some("1 to 3 characters. Matches `^[a-z]+$`.")
    );
    assert_eq!(words("natural"), None);
}

#[tokio::test]
async fn a_doc_comment_is_the_same_plain_text_on_every_path() {
    macro_rules! documented {
        ($(#[$docs:meta])*) => {
            #[mcp_type]
            struct Ours { $(#[$docs])* rows: u8 }
            #[derive(Deserialize, JsonSchema)]
            #[allow(dead_code)]
            struct Plain { $(#[$docs])* rows: u8 }
            $(#[$docs])*
            #[mcp_tool]
            fn simple($(#[$docs])* _rows: u8, _ours: Ours, _plain: Plain) {}
            #[mcp_tool]
            fn with_attributes($(#[$docs])* _rows: u8, #[arg(default = 1)] _other: u8) {}
        };
    }
    documented! {
        /// # of rows
        /// See [the rules](crate::Key) and [`Key`].
        /// ```
        /// # let hidden = 1;
        /// shown();
        /// ```
    }
    let expected = json!("# of rows\nSee the rules and `Key`.\n```\nshown();\n```");
    let (simple, with_attributes) = (single!(simple), single!(with_attributes));
    let (root, other) = (simple.input(), with_attributes.input());
    assert_eq!(simple.listing["description"], expected);
    for object in [
        root,
        other,
        &root["properties"]["ours"],
        &root["properties"]["plain"],
    ] {
        let rows = &object["properties"]["rows"];
        assert_eq!(
            (&rows["description"], &rows["title"]),
            (&expected, &Value::Null)
        );
    }
}

#[tokio::test]
async fn a_pattern_is_published_for_javascript_or_left_out_and_enforced_either_way() {
    #[mcp_tool]
    fn name(
        #[schemars(regex(pattern = r"(?i)^[a-c]+\-\d$"))] short: Option<String>,
        #[schemars(regex(pattern = r"^\pL+$"))] long: Option<String>,
        #[schemars(regex(pattern = r"^(?!x)\w+$"))] ahead: Option<String>,
    ) -> String {
        format!("{short:?} {long:?} {ahead:?}")
    }
    let tool = single!(name);
    let properties = &tool.input()["properties"];
    assert_eq!(properties["short"]["pattern"], "^[A-Ca-c]+-[0-9]$");
    assert_eq!(
        properties["long"],
        json!({"type": "string", "description": r"Matches `^\pL+$`."})
    );
    assert_eq!(properties["ahead"]["pattern"], r"^(?!x)\w+$");
    tool.ok(r#"{"short":"aB-1","long":"Zürich","ahead":"ax"}"#)
        .await;
    let problems = tool
        .problems(r#"{"short":"a-٣","long":"1","ahead":"xa"}"#)
        .await;
    assert_eq!(problems.len(), 3);
    assert_eq!(
        problems[1],
        r#"long: expected a string that matches ^\pL+$, got the string "1""#
    );
    assert_eq!(findings(server(tools![name])), "");
}

#[tokio::test]
async fn a_refused_format_is_named_with_an_example() {
    #[mcp_type]
    #[serde(tag = "kind")]
    enum When {
        Local { at: chrono::NaiveDateTime },
        Never,
    }
    #[mcp_tool]
    fn remind(at: Option<chrono::DateTime<chrono::Utc>>, when: Option<When>) -> bool {
        at.is_some() || when.is_some()
    }
    let tool = single!(remind);
    assert_eq!(
        tool.problems(r#"{"at":"2027-01-04T10:00:00"}"#).await,
        [
            r#"at: expected the format "date-time", as in "2027-01-04T10:00:00Z", got the string "2027-01-04T10:00:00""#
        ]
    );
    let problems = tool
        .problems(r#"{"when":{"kind":"Local","at":"noon"}}"#)
        .await;
    assert!(
        problems[0].starts_with("when.at: ") && problems[0].contains("\"2027-01-04T10:00:00\""),
        "{problems:?}"
    );
}
