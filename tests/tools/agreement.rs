//! The published schemas and the server agree, with a validator and plain serde as the judges.

use fastrand::Rng;
use mcp_lathe::client::{ListKind, ToolResultExt};
use mcp_lathe::testing::TestClient;
use serde_json::{Value, json};

use crate::documents::{sample, somewhere, spoil};
use crate::{server, zoo};

const ROUNDS: usize = 150;

fn judge(schema: &Value) -> impl Fn(&Value) -> bool + use<> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler
        .add_resource("test:///schema", schema.clone())
        .unwrap();
    let root = compiler.compile("test:///schema", &mut schemas).unwrap();
    move |value| schemas.validate(value, root).is_ok()
}

async fn listed() -> (TestClient, Vec<Value>) {
    let client = TestClient::new(server(zoo::tools())).await;
    let tools = client.list(ListKind::Tools).await.unwrap();
    (client, tools)
}

fn find<'a>(tools: &'a [Value], name: &str) -> &'a Value {
    tools.iter().find(|tool| tool["name"] == name).unwrap()
}

#[tokio::test]
async fn the_server_takes_what_the_schema_does_and_its_results_validate() {
    let (client, tools) = listed().await;
    for (seed, (name, through_serde)) in (0..).zip(zoo::all()) {
        let (input, output) = (
            &find(&tools, name)["inputSchema"],
            &find(&tools, name)["outputSchema"],
        );
        let (is_input, is_output) = (judge(input), judge(output));
        let mut rng = Rng::with_seed(seed);
        let mut verdicts = [0, 0];
        for _ in 0..ROUNDS {
            let mut arguments = sample(input, input, &mut rng, 0);
            if rng.bool() {
                spoil(&mut arguments["value"], &mut rng);
            }
            let expected = through_serde(&arguments["value"].to_string());
            let valid = is_input(&arguments);
            verdicts[usize::from(valid)] += 1;

            let result = client.result(name, &arguments).await;
            assert_eq!(
                !result.failed(),
                valid,
                "{name} {arguments}: {}",
                result.text()
            );
            if let Some(structured) = result.structured_content.filter(|_| valid) {
                assert!(is_output(&structured), "{name} returned {structured}");
                // serde alone cannot read some numbers inside a tagged enum.
                let Some(expected) = expected else { continue };
                assert!(
                    structured == expected || structured == json!({"result": expected}),
                    "{name} {arguments}"
                );
            }
        }
        assert!(
            verdicts.iter().all(|&count| count >= 5),
            "{name}: {verdicts:?}"
        );
    }
}

#[tokio::test]
async fn a_value_sent_as_text_or_with_a_decimal_point_means_the_same() {
    let (client, tools) = listed().await;
    let mut repairs = 0;
    // Where a string is one of the forms, text is no slip.
    let takes_text = ["any", "locations", "plain"];
    let zoo = zoo::all().into_iter();
    for (seed, (name, _)) in (0..).zip(zoo.filter(|(name, _)| !takes_text.contains(name))) {
        let input = &find(&tools, name)["inputSchema"];
        let mut rng = Rng::with_seed(seed);
        for _ in 0..ROUNDS / 3 {
            let mut arguments = sample(input, input, &mut rng, 0);
            let clean = client.result(name, &arguments).await;
            let slipped = somewhere(&mut arguments["value"], &mut rng);
            *slipped = match (&*slipped, slipped.as_i64().map(i32::try_from)) {
                (Value::String(_) | Value::Null, _) => continue,
                (_, Some(Ok(whole))) if rng.bool() => f64::from(whole).into(),
                (other, _) => other.to_string().into(),
            };
            let repaired = client.result(name, &arguments).await;
            assert_eq!(
                repaired.structured_content,
                clean.structured_content,
                "{name} {arguments}: {}",
                repaired.text()
            );
            repairs += usize::from(!repaired.failed());
        }
    }
    assert!(repairs > 500, "{repairs}");
}

#[tokio::test]
async fn only_recursion_is_left_for_the_lint() {
    let findings = mcp_lathe_schema::lint::tools("zoo", &listed().await.1);
    let mut found: Vec<_> = findings
        .iter()
        .map(|finding| (finding.tool.as_str(), finding.rule))
        .collect();
    found.dedup();
    assert_eq!(found, [("expression", "reference"), ("tree", "reference")]);
}
