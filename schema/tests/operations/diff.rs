use mcp_lathe_schema::diff::Impact::{self, Both, Neither, Receivers, Senders, Wording};
use mcp_lathe_schema::diff::{self, Section};
use serde_json::{Value, json};

fn changes(old: &Value, new: &Value) -> Vec<(String, Impact)> {
    diff::schemas(old, new)
        .into_iter()
        .map(|change| (change.to_string(), change.impact))
        .collect()
}

fn tagged(tag: &str, member: Value) -> Value {
    json!({"type": "object", "properties": {"type": {"const": tag}, "m": member}, "required": ["type"]})
}

#[test]
fn narrowing_breaks_senders_and_widening_receivers() {
    let (text, flag) = (json!({"type": "string"}), json!({"type": "boolean"}));
    for (wide, narrow, message) in [
        (
            json!({"type": "number"}),
            json!({"type": "integer"}),
            r#"`type` changed from "number" to "integer""#,
        ),
        (
            json!({"type": ["string", "null"]}),
            text.clone(),
            "can no longer be null",
        ),
        (json!(true), text.clone(), "was any value, now string"),
        (
            json!({"enum": ["a", "b"]}),
            json!({"const": "a"}),
            r#"value "b" removed"#,
        ),
        (
            text.clone(),
            json!({"enum": ["a"]}),
            r#"now limited to "a""#,
        ),
        (
            json!({"minimum": 0}),
            json!({"minimum": 0.5}),
            "`minimum` changed from 0 to 0.5",
        ),
        (
            json!({"maximum": u64::MAX}),
            json!({"maximum": u64::MAX - 1}),
            "`maximum` changed",
        ),
        (
            text.clone(),
            json!({"type": "string", "pattern": "a"}),
            r#"`pattern` added: "a""#,
        ),
        (
            json!({"properties": {"a": text}}),
            json!({"properties": {"a": text}, "required": ["a"]}),
            "a: now required",
        ),
        (
            json!({"type": "object"}),
            json!({"type": "object", "additionalProperties": false}),
            "other keys are now refused",
        ),
        (
            json!({"type": "array"}),
            json!({"type": "array", "items": flag}),
            "[]: was any value, now boolean",
        ),
        (
            json!({"prefixItems": [{}]}),
            json!({"prefixItems": [flag]}),
            "[0]: was any value",
        ),
        (
            json!({"additionalProperties": {}}),
            json!({"additionalProperties": flag}),
            "*: was any value",
        ),
        (
            json!({"anyOf": [tagged("a", json!({})), tagged("b", json!({}))]}),
            json!({"anyOf": [tagged("b", flag.clone()), tagged("a", json!({}))]}),
            r#"(type = "b").m: was any value"#,
        ),
    ] {
        let [(text, impact)] = &changes(&wide, &narrow)[..] else {
            panic!("{wide} to {narrow}")
        };
        assert!(
            text.starts_with(message) && *impact == Senders,
            "{text}: {impact:?}"
        );
        let impacts: Vec<_> = changes(&narrow, &wide)
            .into_iter()
            .map(|change| change.1)
            .collect();
        assert_eq!(impacts, [Receivers], "{narrow} to {wide}");
    }
}

#[test]
fn other_changes_are_classified() {
    let closed =
        |properties: Value| json!({"properties": properties, "additionalProperties": false});
    for (old, new, impact) in [
        (json!({"type": "string"}), json!({"type": "integer"}), Both),
        (json!({"pattern": "a"}), json!({"pattern": "b"}), Both),
        (
            json!({"not": {"enum": [1, 2]}}),
            json!({"not": {"enum": [1]}}),
            Both,
        ),
        (json!({"x-unknown": 1}), json!({"x-unknown": 2}), Both),
        (json!({"$ref": "a.json"}), json!({"$ref": "b.json"}), Both),
        (
            json!({"properties": {"a": {}}}),
            json!({"properties": {}}),
            Both,
        ),
        (
            json!({"properties": {}}),
            json!({"properties": {"a": {}}}),
            Neither,
        ),
        (closed(json!({})), closed(json!({"a": {}})), Receivers),
        (json!({"default": 1}), json!({"default": 2}), Senders),
        (
            json!({"description": "a"}),
            json!({"description": "b"}),
            Wording,
        ),
    ] {
        let impacts: Vec<_> = changes(&old, &new)
            .into_iter()
            .map(|change| change.1)
            .collect();
        assert_eq!(impacts, [impact], "{old} to {new}");
    }
}

#[test]
fn spelling_is_no_change() {
    let point =
        json!({"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"]});
    let parts = json!([{"type": "object", "properties": point["properties"]}, {"required": ["x"]}]);
    for (old, new) in [
        (
            point.clone(),
            json!({"$ref": "#/$defs/Point", "$defs": {"Point": point}}),
        ),
        (point.clone(), json!({"allOf": parts})),
        (
            json!({"type": ["null", "string"]}),
            json!({"anyOf": [{"type": "string"}, {"type": "null"}]}),
        ),
        (
            json!({"enum": ["b", "a"]}),
            json!({"oneOf": [{"const": "a"}, {"const": "b"}]}),
        ),
        (
            json!({"maximum": 1, "minLength": 0}),
            json!({"maximum": 1.0}),
        ),
    ] {
        assert_eq!(changes(&old, &new), [], "{old} to {new}");
    }
}

#[test]
fn references_are_followed_without_end_or_blow_up() {
    let list = |kind: &str| json!({"properties": {"head": {"type": kind}, "tail": {"$ref": "#"}}});
    assert_eq!(changes(&list("string"), &list("string")), []);
    assert!(
        changes(&list("string"), &list("null"))
            .contains(&("head: was string, now null".into(), Both))
    );

    let [old, new] = [10, 5].map(|limit| crate::doubling(60, json!({"maximum": limit})));
    let found = changes(&old, &new);
    assert!(found.len() < 20_000 && found.iter().all(|change| change.1 == Senders));

    let circle = json!({"$ref": "#"});
    assert_eq!(
        changes(&circle, &circle),
        [("too deep or too tangled to compare".into(), Both)]
    );
}

#[test]
fn revisions_report_each_change_once_under_its_type() {
    let request = |method: &str| json!({"properties": {"method": {"const": method}, "level": {"$ref": "#/$defs/Level"}}});
    let hint = json!({"properties": {"name": {"type": "string"}}});
    let old = json!({"$defs": {"Ping": request("ping"), "Call": request("call"), "Hint": hint, "Level": {"enum": ["low"], "description": "Old."}}});
    let new = json!({"$defs": {"Find": request("find"), "Call": request("call"), "Clue": hint, "Level": {"enum": ["low", "high"], "description": "New."}}});
    let guide = diff::revisions(&old, &new).unwrap();
    let members = guide
        .changes
        .iter()
        .filter(|entry| entry.section == Section::Member);
    assert!(members.map(|entry| &entry.subject).eq(["Level", "Level"]));
    assert_eq!(
        guide.to_string(),
        r#"Methods
  breaks senders    ping: removed (Ping)
  breaks receivers  find: added (Find)

Types
  breaks both       Ping: removed
  breaks neither    Find: added
  breaks neither    Hint: renamed to Clue

Members and values
  breaks receivers  Level: value "high" added

Changes: 6. Breaking for senders: 2. Breaking for receivers: 3. To prose alone, not shown: 1."#
    );
    assert_eq!(
        diff::revisions(&old, &old).unwrap().to_string(),
        "No changes."
    );
}

#[test]
fn bad_documents_name_the_cause() {
    for (document, cause) in [
        (json!([1]), "not a JSON Schema"),
        (json!({"name": "a-package"}), "not a JSON Schema"),
        (json!({"$defs": {"A": {"$ref": "#/$defs/B"}}}), "#/$defs/B"),
        (json!({"items": {"$ref": "other.json"}}), "other.json"),
        (json!({"$defs": {"A": "text"}}), "string for a schema"),
    ] {
        let error = diff::revisions(&json!({"type": "null"}), &document)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("the new ") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn combinators_are_compared_by_what_they_accept() {
    let (a, b) = (
        json!({"a": {"type": "string"}}),
        json!({"b": {"type": "string"}}),
    );
    let closed = |properties: &Value| json!({"type": "object", "properties": properties, "additionalProperties": false});
    let (integer, number) = (json!({"type": "integer"}), json!({"type": "number"}));
    for (old, new, expected) in [
        (
            closed(&json!({"a": a["a"], "b": b["b"]})),
            json!({"allOf": [closed(&a), {"properties": b}]}),
            true,
        ),
        (
            json!({"oneOf": [integer]}),
            json!({"oneOf": [integer, number]}),
            true,
        ),
        (integer.clone(), json!({"allOf": [number, integer]}), false),
    ] {
        let found = changes(&old, &new);
        let breaks_senders = found.iter().any(|(_, it)| matches!(it, Senders | Both));
        assert_eq!(
            (breaks_senders, !found.is_empty()),
            (expected, expected),
            "{new}: {found:?}"
        );
    }
}
