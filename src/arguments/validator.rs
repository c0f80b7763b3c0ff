//! JSON Schema validation, which is boon's work. This file words its findings.

use boon::{Compiler, Draft, ErrorKind, InstanceToken, SchemaIndex, Schemas, ValidationError};
use serde_json::Value;

use super::effort::Effort;
use super::problems::{Problem, Segment, shown};
use crate::text::clip;

/// boon files every schema under a URL.
pub(super) const LOCATION: &str = "mcp-lathe:///schema.json";

/// A compiled schema. The default dialect is 2020-12, and no file or URL is ever read.
pub(super) struct Validator {
    schemas: Schemas,
    root: SchemaIndex,
    effort: Effort,
}

impl Validator {
    /// Compiles `schema`, or says what is wrong with it.
    pub fn new(schema: &Value) -> Result<Self, String> {
        Self::compile(Compiler::new(), schema)
    }

    pub(super) fn asserting_formats(schema: &Value) -> Result<Self, String> {
        let mut compiler = Compiler::new();
        compiler.enable_format_assertions();
        Self::compile(compiler, schema)
    }

    fn compile(mut compiler: Compiler, schema: &Value) -> Result<Self, String> {
        let effort = Effort::new(schema)?;
        compiler.set_default_draft(Draft::V2020_12);
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        let mut schemas = Schemas::new();
        let worded = |error| clip(&format!("{error:#}").replace(LOCATION, ""), 600).into_owned();
        compiler
            .add_resource(LOCATION, schema.clone())
            .map_err(worded)?;
        let root = compiler.compile(LOCATION, &mut schemas).map_err(worded)?;
        Ok(Self {
            schemas,
            root,
            effort,
        })
    }

    /// What is wrong with `value`. One that is too costly to check is refused for that.
    pub(super) fn problems(&self, value: &Value) -> Vec<Problem> {
        let unchecked = |cause| vec![Problem::at_root(format!("cannot be checked: {cause}"))];
        self.judge(value).unwrap_or_else(unchecked)
    }

    /// What is wrong with `value`, or else why finding out would cost too much.
    pub(super) fn judge(&self, value: &Value) -> Result<Vec<Problem>, String> {
        let check = || match self.schemas.validate(value, self.root) {
            Ok(()) => Vec::new(),
            Err(error) => explain(&error, value),
        };
        self.effort.within_bounds(value, check)
    }
}

fn explain(error: &ValidationError<'_, '_>, root: &Value) -> Vec<Problem> {
    let (mut value, mut path) = (root, Vec::new());
    for token in &error.instance_location.tokens {
        let (child, segment) = match token {
            InstanceToken::Prop(key) => (&value[key.as_ref()], Segment::key(key)),
            InstanceToken::Item(index) => (&value[*index], Segment::Index(*index)),
        };
        value = child;
        path.push(segment);
    }
    let at_key = |key: &str, message: &str| Problem {
        path: path.iter().cloned().chain([Segment::key(key)]).collect(),
        message: message.into(),
    };
    let causes = error.causes.iter().map(|cause| explain(cause, root));
    let found = match &error.kind {
        ErrorKind::Group
        | ErrorKind::Schema { .. }
        | ErrorKind::Reference { .. }
        | ErrorKind::AllOf => causes.flatten().collect(),
        // The branch that got furthest into the value is the one that was meant.
        ErrorKind::AnyOf | ErrorKind::OneOf(None) => {
            let reach = |found: &Vec<Problem>| found.iter().map(|problem| problem.path.len()).min();
            causes
                .min_by_key(|found| (std::cmp::Reverse(reach(found)), found.len()))
                .unwrap_or_default()
        }
        ErrorKind::Required { want } => want.iter().map(|key| at_key(key, "missing")).collect(),
        ErrorKind::AdditionalProperties { got } => {
            got.iter().map(|k| at_key(k, "unknown key")).collect()
        }
        _ => Vec::new(),
    };
    if found.is_empty() {
        vec![Problem {
            path,
            message: message(&error.kind, value),
        }]
    } else {
        found
    }
}

fn message(kind: &ErrorKind<'_, '_>, value: &Value) -> String {
    let expected = match kind {
        ErrorKind::Type { want, .. } => want
            .iter()
            .map(|name| name.to_string())
            .collect::<Vec<_>>()
            .join(" or "),
        ErrorKind::Enum { want } => format!(
            "one of {}",
            clip(&Value::from(want.to_vec()).to_string(), 300)
        ),
        ErrorKind::Const { want } => clip(&want.to_string(), 300).into_owned(),
        ErrorKind::Format { want, .. } => format!("the format {want:?}"),
        ErrorKind::Pattern { want, .. } => format!("a string that matches {want}"),
        ErrorKind::Minimum { want, .. } => format!("at least {want}"),
        ErrorKind::Maximum { want, .. } => format!("at most {want}"),
        ErrorKind::ExclusiveMinimum { want, .. } => format!("more than {want}"),
        ErrorKind::ExclusiveMaximum { want, .. } => format!("less than {want}"),
        ErrorKind::MultipleOf { want, .. } => format!("a multiple of {want}"),
        ErrorKind::Not | ErrorKind::FalseSchema => "something else".into(),
        ErrorKind::MinLength { want, got } => {
            return format!("expected a length of at least {want}, got {got}");
        }
        ErrorKind::MaxLength { want, got } => {
            return format!("expected a length of at most {want}, got {got}");
        }
        ErrorKind::OneOf(Some(_)) => return "fits several forms that exclude each other".into(),
        other => return clip(&other.to_string(), 300).into_owned(),
    };
    let got = match value {
        Value::Array(_) => shown("[]"),
        Value::Object(_) => shown("{}"),
        scalar => shown(&scalar.to_string()),
    };
    format!("expected {expected}, got {got}")
}
