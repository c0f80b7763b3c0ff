use mcp_lathe_schema::portable::{self, PortableError};
use serde_json::{Value, json};

fn property(schema: Value) -> Value {
    let root = json!({"type": "object", "properties": {"x": schema}, "required": ["x"]});
    portable::output(root).unwrap().schema["properties"]["x"].take()
}

#[test]
fn shared_types_do_not_multiply() {
    let leaf = || json!({"type": "string"});
    assert!(
        portable::input(crate::doubling(5, leaf()))
            .unwrap()
            .get("$defs")
            .is_none()
    );
    let size = portable::input(crate::doubling(60, leaf()))
        .unwrap()
        .to_string()
        .len();
    assert!(size < 100_000, "{size}");
}

#[test]
fn runaway_schemas_are_refused() {
    let choice =
        |i| json!({"anyOf": [{"required": [format!("a{i}")]}, {"required": [format!("b{i}")]}]});
    let product = json!({"type": "object", "allOf": Vec::from_iter((0..40).map(choice))});
    let holds_itself = json!({"type": "object", "properties": {}, "$ref": "#"});
    let is_itself = json!({"anyOf": [{"$ref": "#"}]});
    for schema in [product, holds_itself, is_itself] {
        assert_eq!(portable::input(schema), Err(PortableError::TooLarge));
    }
}

#[test]
fn faulty_roots_name_the_cause() {
    let dangling = json!({"type": "object", "properties": {"x": {"$ref": "#/$defs/Gone"}}});
    let expected = PortableError::DanglingReference("#/$defs/Gone".into());
    assert_eq!(portable::input(dangling), Err(expected));
    assert_eq!(
        portable::input(json!({"type": "string"})),
        Err(PortableError::NotAnObject)
    );
}

#[test]
fn branches_that_overlap_stay_exclusive() {
    let overlapping = json!({"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 0}]});
    assert_eq!(property(overlapping.clone()), overlapping);
    let apart = json!([{"type": "integer"}, {"type": "string"}]);
    assert_eq!(property(json!({"oneOf": apart})), json!({"anyOf": apart}));
}

#[test]
fn conditions_and_bare_objects_stay_open() {
    let not = json!({"properties": {"a": {"enum": [1]}}, "required": ["a"]});
    let published = property(json!({"type": "object", "not": not}));
    assert_eq!(
        published,
        json!({"type": "object", "properties": {}, "not": not})
    );
}

#[test]
fn keywords_are_not_confused_with_data() {
    let data = json!({"$ref": "#/nowhere", "const": 1, "nullable": true});
    let names = json!({"const": {"type": "string"}, "nullable": {"type": "boolean"}});
    let published = property(json!({"type": "object", "properties": names, "default": data}));
    assert_eq!(
        (&published["properties"], &published["default"]),
        (&names, &data)
    );
}

#[test]
fn the_stricter_bound_wins_a_merge() {
    let merged = property(
        json!({"allOf": [{"type": "integer", "maximum": 9}, {"maximum": 5, "minimum": 1}]}),
    );
    assert_eq!(
        merged,
        json!({"type": "integer", "minimum": 1, "maximum": 5})
    );
}
