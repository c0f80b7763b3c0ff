//! Validates a tool's structured results against its output schema.

use std::sync::OnceLock;

use serde_json::Value;

use super::checker::{Checker, ReadState};
use super::plan::{Plan, ROOT, Scalar};
use super::validator::Validator;
use super::{check_schema, compile, problems};
use crate::wire::json::Document;

/// A larger schema gets no plan: a plan can outgrow its schema, and a client cannot trust that.
const PLANNED_BYTES: usize = 16 << 10;

/// Results go through the streaming checker first, which is several times as fast as the validator.
/// Only those that it refuses go to the validator.
pub(crate) struct ResultRules {
    schema: Value,
    plan: Option<Plan>,
    validator: OnceLock<Result<Validator, String>>,
}

impl ResultRules {
    /// Says what is wrong with a schema that is not valid.
    pub fn new(schema: Value) -> Result<Self, String> {
        check_schema(&schema)?;
        let is_small = schema.to_string().len() <= PLANNED_BYTES;
        let mut plan = is_small
            .then(|| compile::plan(&schema, false, &[]))
            .transpose()?;
        let validator = plan.as_mut().and_then(|plan| plan.validator.take());
        Ok(Self {
            schema,
            plan: plan.filter(|_| validator.is_none()),
            validator: validator.map(Ok).map(OnceLock::from).unwrap_or_default(),
        })
    }

    /// The error is short, with a line for each bad field.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let is_passed = |plan| passes(ReadState::new(plan).checker(ROOT), value);
        if self.plan.as_ref().is_some_and(is_passed) {
            return Ok(());
        }
        let validator = self.validator.get_or_init(|| Validator::new(&self.schema));
        let text = value.to_string();
        let document = Document::new(&text).map_err(|error| error.to_string())?;
        match validator.as_ref()?.try_validate(document.root()) {
            Ok(found) if found.is_empty() => {}
            Ok(found) => return Err(problems::list(&found, "value")),
            // The tool has already run, and the result's author could have sent a lax schema anyway.
            Err(cause) => tracing::warn!("a result was not checked against its schema: {cause}"),
        }
        Ok(())
    }
}

fn passes(checker: Checker<'_>, value: &Value) -> bool {
    match value {
        _ if checker.is_open() => true,
        Value::Null => checker.accepts(Scalar::Null),
        Value::Bool(flag) => checker.accepts(Scalar::Boolean(*flag)),
        Value::String(text) => checker.accepts(Scalar::String(text)),
        Value::Number(number) => (number.as_i128().map(Scalar::Integer))
            .or(number.as_f64().map(Scalar::Float))
            .is_some_and(|number| checker.accepts(number)),
        Value::Array(values) => checker.items().is_some_and(|items| {
            let passes = |value| {
                let checker = items.next();
                items.advance();
                passes(checker, value)
            };
            values.iter().all(passes) && items.is_complete()
        }),
        Value::Object(values) => checker.members().is_some_and(|members| {
            let passes = |(key, value): (&String, _)| {
                Checker::Key(&members).accepts(Scalar::String(key)) && passes(members.next(), value)
            };
            values.iter().all(passes) && members.is_complete()
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn value(random: &mut fastrand::Rng, depth: u8) -> Value {
        let scalars = json!([null, true, 0, 3, -1, 2.0, 2.5, "", "a", "long"]);
        let count = random.usize(..4);
        match random.u8(..4) {
            0 if depth > 0 => (0..count).map(|_| value(random, depth - 1)).collect(),
            1 | 2 if depth > 0 => (0..count)
                .map(|_| (["a", "b", "c"][random.usize(..3)], value(random, depth - 1)))
                .collect(),
            _ => scalars[random.usize(..10)].clone(),
        }
    }

    #[test]
    fn a_result_that_is_too_costly_to_check_is_kept() {
        let link = |n: usize| (n.to_string(), json!({"$ref": format!("#/$defs/{}", n + 1)}));
        let mut links = Value::from_iter((0..3_000).map(link));
        links["3000"] = json!({"type": "string"});
        let rules = ResultRules::new(json!({"$ref": "#/$defs/0", "$defs": links})).unwrap();
        assert!(rules.check(&json!({"a": 1})).is_err());
        assert_eq!(
            rules.check(&(0..100).fold(json!(1), |a, _| json!({"a": a}))),
            Ok(())
        );
    }

    #[test]
    fn the_verdict_is_always_the_validators() {
        let parts = json!([
            {"type": "integer", "minimum": 0},
            {"type": ["string", "null"], "maxLength": 1},
            {"enum": ["a", 3, null]},
            {"anyOf": [{"type": "number", "exclusiveMaximum": 2.5}, {"type": "array", "minItems": 2}]},
            {"oneOf": [{"type": "integer"}, {"type": "number"}]},
            {"type": "array", "prefixItems": [{"type": "string"}], "items": {"$ref": "#"}},
            {"items": {"type": "boolean"}, "uniqueItems": true},
            {"anyOf": [{"required": ["a"], "properties": {"a": {}}, "additionalProperties": false},
                       {"type": "object", "additionalProperties": {"type": "string"}}]},
            {"patternProperties": {"^b": {"type": "null"}}, "maxProperties": 2},
            false,
        ]);
        let (mut random, mut verdicts) = (fastrand::Rng::with_seed(11), [0; 2]);
        for (a, b) in (0..10).flat_map(|a| (0..10).map(move |b| (a, b))) {
            let schema = json!({"properties": {"a": parts[a], "b": parts[b]}, "required": ["a"]});
            let validator = jsonschema::validator_for(&schema).unwrap();
            let rules = ResultRules::new(schema.clone()).unwrap();
            for _ in 0..200 {
                let value = value(&mut random, 3);
                let fits = validator.is_valid(&value);
                assert_eq!(rules.check(&value).is_ok(), fits, "{value} under {schema}");
                verdicts[usize::from(fits)] += 1;
            }
        }
        assert!(verdicts.iter().all(|count| *count > 2_000), "{verdicts:?}");
    }
}
