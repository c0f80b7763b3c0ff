//! Walks null, booleans, numbers and strings.

use super::{Place, ProblemKind, Walker};
use crate::validate::encoded_numbers::fractions_need_encoding;
use crate::validate::plan::{Float, NodeId, Scalar, ShapeKind};
use crate::validate::problems::describe_value;
use crate::validate::validator::describe_format;
use crate::wire::json::{Document, JsonBuffer, JsonRef, JsonType, whole_number};

impl Walker<'_> {
    pub(super) fn scalar(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        match value.json_type() {
            JsonType::Number => self.number(id, value, place),
            JsonType::String => self.string(id, value, place),
            JsonType::Boolean => {
                self.check(id, Scalar::Boolean(value.text() == "true"), value, place)
            }
            _ => self.check(id, Scalar::Null, value, place),
        }
    }

    fn check(&mut self, id: NodeId, scalar: Scalar<'_>, value: JsonRef<'_>, place: &Place<'_>) {
        let shapes = &self.plan.nodes[id].shapes;
        let has_type = |kind: &ShapeKind| kind.accepts_ignoring_bounds(scalar);
        if let Some(index) = shapes.iter().position(|shape| shape.accepts(scalar)) {
            let earlier = shapes[..index].iter();
            let earlier = earlier.filter(|it| has_type(&it.kind)).count();
            if let Some(overlap) = (earlier > 0)
                .then(|| self.record_overlap(id, place))
                .flatten()
            {
                overlap.by_bounds += earlier;
            }
            return self.accept(&shapes[index].kind, scalar, value, place);
        }
        let broken = shapes.iter().find(|shape| shape.kind.accepts(scalar));
        match broken.and_then(|shape| shape.constraint.as_ref()) {
            Some(constraint) => {
                self.put(value.text());
                self.check_constraint(constraint, value, place);
            }
            None if shapes.iter().any(|shape| has_type(&shape.kind)) => {
                self.unexpected(ProblemKind::BrokenBound, id, value, place);
            }
            None => self.mismatch(id, value, place),
        }
    }

    fn accept(
        &mut self,
        kind: &ShapeKind,
        scalar: Scalar<'_>,
        value: JsonRef<'_>,
        place: &Place<'_>,
    ) {
        let start = self.output.text.len();
        self.put(value.text());
        match (kind, scalar) {
            (ShapeKind::Number(Float::Single | Float::Double), Scalar::Float(_))
                if fractions_need_encoding() && !self.is_trial =>
            {
                self.output.numbers.push(start..self.output.text.len());
            }
            (ShapeKind::String(strings), _) if self.options.checks_formats && !self.is_trial => {
                if let Some((name, _)) = strings.format.as_ref().filter(|it| !it.1.accepts(scalar))
                {
                    let got = describe_value(value.text());
                    let message = || format!("expected {}, got {got}", describe_format(name));
                    self.report(ProblemKind::BrokenBound, place, &message);
                }
            }
            _ => {}
        }
    }

    fn number(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        let (node, text) = (&self.plan.nodes[id], value.text());
        let takes = |wanted: &dyn Fn(&ShapeKind) -> bool| node.kinds().any(wanted);
        let takes_fractions = takes(&|kind| matches!(kind, ShapeKind::Number(_) | ShapeKind::Any));
        let mut scalar = Scalar::of_number(text);
        if let Scalar::Float(_) = scalar
            && !node.accepts(scalar)
            && takes(&|kind| matches!(kind, ShapeKind::Integer { .. }))
            && let Some(digits) = whole_number(text)
        {
            if digits != text {
                let digits = Document::new(&digits).expect("digits are JSON");
                return self.repair(id, value, &digits, place);
            }
            // The top half of `u128` is checked by the type itself.
            if !takes_fractions {
                let is_negative = text.starts_with('-');
                scalar = Scalar::Integer(if is_negative { i128::MIN } else { i128::MAX });
            }
        }
        let is_huge = match scalar {
            Scalar::Integer(integer) => i64::try_from(integer).is_err(),
            _ => takes_fractions,
        };
        // The usual message omits the limits of 64-bit and float types, so it would not explain this.
        if is_huge && node.takes(JsonType::Number) && !takes(&|kind| kind.accepts(scalar)) {
            let message = || format!("out of range, got {}", describe_value(text));
            return self.refuse(ProblemKind::BrokenBound, value, place, &message);
        }
        self.check(id, scalar, value, place);
    }

    fn string(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        let string = match value.string() {
            Ok(string) => string,
            Err(error) => {
                let message = || format!("not valid text: {error}");
                return self.refuse(ProblemKind::Error, value, place, &message);
            }
        };
        match self.plan.nodes[id].variant_of(&string) {
            Some(variant) => {
                self.changes += 1;
                if !self.is_trial {
                    self.output.text.put_string(variant);
                }
            }
            None => self.check(id, Scalar::String(&string), value, place),
        }
    }
}
