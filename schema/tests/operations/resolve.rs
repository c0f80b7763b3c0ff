//! The forms that the resolver gives accept what the schema does, with boon as the judge.

use mcp_lathe_schema::resolve::{ResolveError, Resolver};
use serde_json::{Value, json};

fn accepted(schema: &Value, values: &[Value]) -> Vec<bool> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("test:///s", schema.clone()).unwrap();
    let root = compiler.compile("test:///s", &mut schemas).unwrap();
    let is_valid = |value| schemas.validate(value, root).is_ok();
    values.iter().map(is_valid).collect()
}

#[test]
fn all_of_is_the_intersection_of_its_parts() {
    let parts = json!([
        true, false, {"type": "integer"}, {"type": "number", "exclusiveMinimum": 1},
        {"type": ["string", "null"]}, {"minimum": 2, "maximum": 6}, {"multipleOf": 2}, {"multipleOf": 3},
        {"enum": [1, 2.0, "a"]}, {"const": 2}, {"pattern": "^a"}, {"pattern": "b$", "maxLength": 2},
        {"not": {"type": "integer"}}, {"not": {"const": "a"}},
        {"anyOf": [{"type": "string"}, {"required": ["b"]}]},
        {"properties": {"a": {"type": "integer"}}, "additionalProperties": false},
        {"properties": {"a": {"minimum": 2}, "b": {"type": "string"}}, "required": ["a"]},
        {"patternProperties": {"^b": {"type": "integer"}}, "additionalProperties": {"type": "string"}},
        {"additionalProperties": {"maximum": 1}},
        {"properties": {"b": true}, "unevaluatedProperties": false},
        {"items": {"type": "integer"}}, {"prefixItems": [{"type": "string"}], "items": false},
        {"prefixItems": [true, {"minimum": 2}]}, {"contains": {"const": 1}}, {"contains": {"const": 2}},
    ]);
    let values = json!([
        null, true, 1, 1.5, 2, 3, 6, 12, "a", "ab", "abb", "b", [], [1], [1, 2], [2, 1], ["a"], ["a", 2],
        {}, {"a": 1}, {"a": 2}, {"a": "x"}, {"b": 1}, {"b": "x"}, {"a": 2, "b": "x"}, {"a": 1, "b": 1}, {"c": 2},
    ]);
    let (parts, values) = (parts.as_array().unwrap(), values.as_array().unwrap());
    for (a, b) in parts.iter().flat_map(|a| parts.iter().map(move |b| (a, b))) {
        let schema = json!({"allOf": [{"$ref": "#/$defs/A%3Cb%3E"}, b], "$defs": {"A<b>": a}});
        let resolved = Resolver::new(&schema).resolve(&schema).unwrap();
        let forms = resolved.forms.into_iter().map(|form| form.keywords.into());
        let union = json!({"anyOf": Vec::<Value>::from_iter(forms.chain([false.into()]))});
        assert_eq!(
            accepted(&union, values),
            accepted(&schema, values),
            "{schema} became {union}"
        );
    }
}

#[test]
fn loops_and_explosions_are_errors() {
    let looping = json!({"allOf": [{"$ref": "#"}]});
    let choice =
        |n| json!({"anyOf": [{"required": [format!("a{n}")]}, {"required": [format!("b{n}")]}]});
    let exploding = json!({"allOf": Vec::from_iter((0..40).map(choice))});
    for (schema, error) in [
        (looping, ResolveError::TooDeep),
        (exploding, ResolveError::TooManyForms),
    ] {
        assert_eq!(Resolver::new(&schema).resolve(&schema).err(), Some(error));
    }
}
