//! The official JSON-Schema-Test-Suite, through a tool's arguments and through its result.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mcp_lathe::client::ToolResultExt;
use mcp_lathe::testing::TestClient;
use mcp_lathe::{Json, Tool, types};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::server;

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

/// Why the verdict of a case is not the suite's, by the start of `file: group: case`.
const EXCEPTIONS: [(&str, &str); 1] = [(
    "float-overflow: all integers are multiples of 0.5",
    "as an argument, 1e308 is refused for an integer, since no Rust integer has over 39 digits",
)];

#[derive(Deserialize)]
struct Group {
    description: String,
    schema: Value,
    tests: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    description: String,
    data: Box<RawValue>,
    valid: bool,
}

/// CI always has the suite. Elsewhere the test passes without it.
fn folder() -> Option<PathBuf> {
    let folder = std::env::var_os("JSON_SCHEMA_SUITE_DIR");
    assert!(
        folder.is_some() || std::env::var_os("CI").is_none(),
        "set JSON_SCHEMA_SUITE_DIR"
    );
    folder.map(PathBuf::from)
}

/// The schema as that of the member `v`, since a tool's root must be an object.
fn wrapped(mut schema: Value, draft: &str) -> Value {
    fn redirect(schema: &mut Value) {
        let is_reference = |key: &str| key == "$ref" || key == "$dynamicRef";
        match schema {
            Value::Object(members) => members.iter_mut().for_each(|(key, value)| match value {
                Value::String(to) if is_reference(key) && (to == "#" || to.starts_with("#/")) => {
                    to.insert_str(1, "/properties/v");
                }
                _ if key == "enum" || key == "const" => {}
                _ => redirect(value),
            }),
            Value::Array(items) => items.iter_mut().for_each(redirect),
            _ => {}
        }
    }
    schema.as_object_mut().map(|root| root.remove("$schema"));
    if !schema.to_string().contains(r#""$id":"#) {
        redirect(&mut schema);
    } else if schema.get("$id").is_none() {
        schema["$id"] = "https://example.com/wrapped/".into();
    }
    let mut root = json!({"type": "object", "properties": {"v": schema}, "required": ["v"]});
    if draft == "draft7" {
        root["$schema"] = DRAFT_7.into();
    }
    root
}

/// `checks` holds its arguments to the schema, and `returns` its result.
async fn client(schema: &Value) -> TestClient {
    let checks = Tool::new("checks", "Echoes.", schema.clone(), async |arguments, _| {
        Ok(Json(arguments))
    });
    let listing =
        json!({"name": "returns", "inputSchema": {"type": "object"}, "outputSchema": schema});
    let listing = types::Tool::deserialize(listing).unwrap();
    let returns = Tool::from_listing(listing, async |arguments, _| Ok(Json(arguments)));
    TestClient::new(server([checks, returns])).await
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Agrees,
    /// Invalid arguments became valid ones by a documented repair.
    Repaired,
    /// The case refers to a schema on another server.
    Remote,
    Excepted,
}

/// Whether `got` is `sent` with only the documented repairs.
fn is_repair(sent: &Value, got: &Value) -> bool {
    match (sent, got) {
        (Value::String(text), _) if !got.is_string() => {
            text.parse().is_ok_and(|meant| is_repair(&meant, got))
        }
        (Value::Array(sent), Value::Object(got)) => sent.is_empty() && got.is_empty(),
        (Value::Array(sent), Value::Array(got)) => {
            sent.len() == got.len() && sent.iter().zip(got).all(|(sent, got)| is_repair(sent, got))
        }
        (Value::Object(sent), Value::Object(_)) => {
            sent.iter().all(|(key, sent)| match got.get(key) {
                Some(got) => is_repair(sent, got),
                None => sent.is_null() || sent == "",
            })
        }
        _ => is_same(sent, got),
    }
}

fn is_same(a: &Value, b: &Value) -> bool {
    jsonschema::json::cmp::equal(a, b)
}

#[tokio::test]
async fn arguments_and_results_get_the_suites_verdicts() {
    let Some(folder) = folder() else { return };
    let (mut counts, mut wrong) = (BTreeMap::<_, usize>::new(), Vec::new());
    for draft in ["draft2020-12", "draft7"] {
        let entries =
            ["", "optional"].map(|it| std::fs::read_dir(folder.join(draft).join(it)).unwrap());
        let files = entries
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        for file in files.filter(|file| file.is_file()) {
            let groups: Vec<Group> =
                serde_json::from_str(&std::fs::read_to_string(&file).unwrap()).unwrap();
            for group in groups {
                let needs_remote = group.schema.to_string().contains("localhost:1234");
                let schema = wrapped(group.schema.clone(), draft);
                let has_own_dialect = group.schema["$schema"]
                    .as_str()
                    .is_some_and(|it| it.contains("localhost"));
                if has_own_dialect
                    || (needs_remote && jsonschema::options().offline().build(&schema).is_err())
                {
                    *counts.entry((draft, "both", Outcome::Remote)).or_default() +=
                        group.tests.len();
                    continue;
                }
                let client = client(&schema).await;
                for (case, tool) in group
                    .tests
                    .iter()
                    .flat_map(|case| [(case, "checks"), (case, "returns")])
                {
                    let text = format!(r#"{{"v":{}}}"#, case.data.get().replace(['\n', '\r'], ""));
                    let sent: Value = text.parse().unwrap();
                    let result = client
                        .result(tool, RawValue::from_string(text).unwrap())
                        .await;
                    let got = result
                        .structured_content
                        .as_ref()
                        .filter(|_| !result.failed());
                    let name = file.file_stem().unwrap().display();
                    let name = format!("{name}: {}: {}", group.description, case.description);
                    let outcome = match got {
                        None if !case.valid => Outcome::Agrees,
                        Some(got) if case.valid && is_same(&sent, got) => Outcome::Agrees,
                        Some(got)
                            if !case.valid && !is_same(&sent, got) && is_repair(&sent, got) =>
                        {
                            Outcome::Repaired
                        }
                        _ if EXCEPTIONS.iter().any(|(start, _)| name.starts_with(start)) => {
                            Outcome::Excepted
                        }
                        _ => {
                            wrong.push(format!("{draft}/{name} ({tool}): {}", result.text()));
                            continue;
                        }
                    };
                    *counts.entry((draft, tool, outcome)).or_default() += 1;
                }
            }
        }
    }
    for ((draft, path, outcome), count) in &counts {
        println!("{draft}, {path}: {count} {outcome:?}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(counts[&("draft7", "returns", Outcome::Agrees)] > 800);
}
