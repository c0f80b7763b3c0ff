use mcp_lathe_schema::lint::{self, RULES};
use serde_json::{Value, json};

/// A tool that comes as near to each rule as it can without breaking it.
fn clean() -> Value {
    json!({
        "name": "n".repeat(56),
        "description": "d".repeat(2048),
        "inputSchema": {
            "type": "object",
            "additionalProperties": false,
            "properties": {
                "const": {"type": "integer", "format": "int64", "default": {"$ref": "#", "const": 1}},
                "page.size-2": {"anyOf": [{"type": "array", "items": {}}, {"type": "null"}]},
            },
        },
        "outputSchema": {"type": "object", "anyOf": [{"$ref": "#"}, {"const": {}}]},
    })
}

fn with(member: &str, value: Value) -> Vec<Value> {
    let mut tool = clean();
    tool[member] = value;
    vec![tool]
}

fn with_property(schema: Value) -> Vec<Value> {
    with(
        "inputSchema",
        json!({"type": "object", "properties": {"x": schema}}),
    )
}

#[test]
fn a_clean_tool_has_no_findings() {
    assert_eq!(lint::tools("shop", [&clean()]), []);
}

#[test]
fn each_rule_finds_its_fault_and_no_other_does() {
    const X: &str = "inputSchema.properties.x";
    let cases = [
        (
            "array-items",
            with_property(json!({"type": "array"})),
            X,
            "no `items`",
        ),
        ("boolean-schema", with_property(json!(true)), X, "`true`"),
        ("constant", with_property(json!({"const": 1})), X, "`enum`"),
        (
            "description-length",
            with("description", "d".repeat(2100).into()),
            "",
            "2100 characters",
        ),
        (
            "dialect",
            with("outputSchema", json!({"type": "object", "$schema": "x"})),
            "outputSchema",
            "`$schema`",
        ),
        ("duplicate-name", vec![clean(), clean()], "", "earlier tool"),
        (
            "name-characters",
            with("name", "cart.add".into()),
            "",
            "'.'",
        ),
        (
            "name-length",
            with("name", "n".repeat(57).into()),
            "",
            "57 characters",
        ),
        (
            "nullable",
            with_property(json!({"type": "string", "nullable": true})),
            X,
            "`anyOf`",
        ),
        (
            "numeric-format",
            with_property(json!({"type": "integer", "format": "uint64"})),
            X,
            "uint64",
        ),
        (
            "object-properties",
            with("inputSchema", json!({"type": "object"})),
            "inputSchema",
            "`properties`",
        ),
        (
            "pattern",
            with_property(json!({"type": "string", "pattern": "(?i)^a"})),
            X,
            "(?i)^a",
        ),
        (
            "property-key",
            with_property(json!({"properties": {"a[b]": {"type": "null"}}})),
            X,
            "\"a[b]\"",
        ),
        (
            "reference",
            with_property(json!({"$ref": "#/$defs/A"})),
            X,
            "#/$defs/A",
        ),
        (
            "root-object",
            with("outputSchema", json!({"type": "number"})),
            "outputSchema",
            "object",
        ),
        (
            "root-union",
            with(
                "inputSchema",
                json!({"type": "object", "properties": {}, "oneOf": []}),
            ),
            "inputSchema",
            "`oneOf`",
        ),
        (
            "schema-size",
            with_property(json!({"enum": ["v".repeat(5000)]})),
            "",
            "5050 bytes",
        ),
        (
            "type-list",
            with_property(json!({"type": ["string", "null"]})),
            X,
            r#"["string","null"]"#,
        ),
        (
            "untyped",
            with_property(json!({"description": "Anything."})),
            X,
            "no `type`",
        ),
    ];
    for (rule, tools, path, words) in &cases {
        let findings = lint::tools("shop", tools);
        let [finding] = &findings[..] else {
            panic!("{rule}: {findings:#?}")
        };
        assert_eq!((finding.rule, finding.path.as_str()), (*rule, *path));
        assert!(finding.message.contains(words), "{finding}");
    }
    assert!(
        cases
            .iter()
            .map(|case| case.0)
            .eq(RULES.iter().map(|rule| rule.id))
    );
}

#[test]
fn every_rule_file_is_registered() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/lint/rules")).unwrap();
    for file in files.map(|file| file.unwrap().file_name().into_string().unwrap()) {
        let id = file.trim_end_matches(".rs").replace('_', "-");
        assert!(
            id == "mod" || RULES.iter().any(|rule| rule.id == id),
            "{file}"
        );
    }
}

#[test]
fn junk_is_reported() {
    let findings = lint::tools(
        "",
        &[json!(null), json!({"name": 1, "inputSchema": [true]})],
    );
    assert_eq!(
        findings
            .iter()
            .filter(|finding| finding.rule == "root-object")
            .count(),
        2
    );
}
