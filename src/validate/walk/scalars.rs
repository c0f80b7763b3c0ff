//! Walks null, booleans, numbers and strings.

use super::{Fault, Place, Walker};
use crate::validate::marks::fractions_need_marks;
use crate::validate::plan::{Float, Kind, NodeId, Scalar};
use crate::validate::problems::shown;
use crate::validate::validator::describe_format;
use crate::wire::json::JsonBuffer;
use crate::wire::json::{Document, JsonRef, JsonType, whole_number};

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
        let is_near = |kind: &Kind| kind.admits_but_for_bounds(scalar);
        if let Some(index) = shapes.iter().position(|shape| shape.admits(scalar)) {
            let earlier = shapes[..index]
                .iter()
                .filter(|shape| is_near(&shape.kind))
                .count();
            if let Some(shadow) = (earlier > 0).then(|| self.shadow(id, place)).flatten() {
                shadow.by_bounds += earlier;
            }
            return self.accept(&shapes[index].kind, scalar, value, place);
        }
        let broken = shapes.iter().find(|shape| shape.kind.admits(scalar));
        match broken.and_then(|shape| shape.constraint.as_ref()) {
            Some(constraint) => {
                self.put(value.text());
                self.constrain(constraint, value, place);
            }
            None if shapes.iter().any(|shape| is_near(&shape.kind)) => {
                self.refuse_as_unexpected(Fault::BrokenBound, id, value, place);
            }
            None => self.mismatch(id, value, place),
        }
    }

    fn accept(&mut self, kind: &Kind, scalar: Scalar<'_>, value: JsonRef<'_>, place: &Place<'_>) {
        let start = self.draft.text.len();
        self.put(value.text());
        match (kind, scalar) {
            (Kind::Number(Float::Single | Float::Double), Scalar::Float(_))
                if fractions_need_marks() && !self.is_trial =>
            {
                self.draft.numbers.push(start..self.draft.text.len());
            }
            (Kind::String(strings), _) if self.instructions.checks_formats && !self.is_trial => {
                if let Some((name, _)) = strings.format.as_ref().filter(|it| !it.1.admits(scalar)) {
                    let got = shown(value.text());
                    let message = || format!("expected {}, got {got}", describe_format(name));
                    self.report(Fault::BrokenBound, place, &message);
                }
            }
            _ => {}
        }
    }

    fn number(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        let (node, text) = (&self.plan.nodes[id], value.text());
        let takes = |wanted: &dyn Fn(&Kind) -> bool| node.shapes.iter().any(|it| wanted(&it.kind));
        let takes_fractions = takes(&|kind| matches!(kind, Kind::Number(_) | Kind::Any));
        let mut scalar = Scalar::of_number(text);
        if let Scalar::Float(_) = scalar
            && !node.admits(scalar)
            && takes(&|kind| matches!(kind, Kind::Integer { .. }))
            && let Some(digits) = whole_number(text)
        {
            if digits != text {
                return self.repair(
                    id,
                    value,
                    &Document::new(&digits).expect("digits are JSON"),
                    place,
                );
            }
            // The top half of `u128` is checked by the type itself.
            if !takes_fractions {
                scalar = Scalar::Integer(if text.starts_with('-') {
                    i128::MIN
                } else {
                    i128::MAX
                });
            }
        }
        let is_huge = match scalar {
            Scalar::Integer(integer) => i64::try_from(integer).is_err(),
            _ => takes_fractions,
        };
        // The words for these kinds leave out the limits of the Rust type, so would not explain.
        if is_huge && node.takes(JsonType::Number) && !takes(&|kind| kind.admits(scalar)) {
            let message = || format!("out of range, got {}", shown(text));
            return self.refuse(Fault::BrokenBound, value, place, &message);
        }
        self.check(id, scalar, value, place);
    }

    fn string(&mut self, id: NodeId, value: JsonRef<'_>, place: &Place<'_>) {
        let string = match value.string() {
            Ok(string) => string,
            Err(error) => {
                return self.refuse(Fault::Error, value, place, &|| {
                    format!("not valid text: {error}")
                });
            }
        };
        match self.plan.nodes[id].variant_of(&string) {
            Some(variant) => {
                self.changes += 1;
                if !self.is_trial {
                    self.draft.text.put_string(variant);
                }
            }
            None => self.check(id, Scalar::String(&string), value, place),
        }
    }
}
