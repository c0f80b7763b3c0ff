/// A value that the schema fixes: a string, or the JSON text of anything else.
#[derive(Clone, Copy, PartialEq)]
pub enum Constant {
    Text(&'static str),
    Json(&'static str),
}

impl Constant {
    fn value(self) -> Value {
        match self {
            Self::Text(text) => text.into(),
            Self::Json(json) => serde_json::from_str(json).unwrap_or_default(),
        }
    }

    fn matches(self, found: &Value) -> bool {
        if let Self::Text(text) = self {
            return found == text;
        }
        match (&self.value(), found) {
            (Value::Number(a), Value::Number(b)) => {
                as_integer(a) == as_integer(b) && a.as_f64() == b.as_f64()
            }
            (expected, _) => expected == found,
        }
    }
}

impl Serialize for Constant {
    #[inline]
    fn serialize<S: Serializer>(&self, sink: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => sink.serialize_str(text),
            Self::Json(_) => self.value().serialize(sink),
        }
    }
}

impl Print for Constant {
    #[inline]
    fn print_to(&self, out: &mut String) {
        match self {
            Self::Text(text) => print_text(text, out),
            Self::Json(json) => out.push_str(json),
        }
    }
}

/// Reads one of some constants, and gives its position.
pub struct OneOf<'a>(pub &'a [Constant]);

impl<'de> DeserializeSeed<'de> for OneOf<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<usize, D::Error> {
        let found = if self
            .0
            .iter()
            .all(|constant| matches!(constant, Constant::Text(_)))
        {
            let found = Text.deserialize(source)?;
            let is_found =
                |known: &Constant| matches!(known, Constant::Text(text) if *text == found);
            match self.0.iter().position(is_found) {
                Some(index) => return Ok(index),
                None => found.into(),
            }
        } else {
            Value::deserialize(source)?
        };
        let index = self.0.iter().position(|constant| constant.matches(&found));
        index.ok_or_else(|| de::Error::custom(mismatch(self.0, &found)))
    }
}

#[cold]
fn mismatch(expected: &[Constant], found: &Value) -> String {
    let mut choices = Vec::new();
    for choice in expected.iter().map(|constant| constant.value().to_string()) {
        if !choices.contains(&choice) {
            choices.push(choice);
        }
    }
    let choices = if choices.is_empty() {
        "no value".to_owned()
    } else {
        choices.join(" or ")
    };
    format!("expected {choices}, found {:.80}", found.to_string())
}

/// Implements `Serialize` and `Deserialize` for an enum of constants.
macro_rules! __wire_constants {
    ($type:ident $($form:ident($value:literal) => $variant:ident,)*) => {
        impl wire::Wire for $type {
            const KIND: &'static str = wire::ANY;

            fn read<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                const VARIANTS: &[$type] = &[$($type::$variant),*];
                let values = wire::OneOf(&[$(wire::Constant::$form($value)),*]);
                serde::de::DeserializeSeed::deserialize(values, source).map(|index| VARIANTS[index])
            }

            #[inline]
            fn take(value: serde_json::Value) -> serde_json::Result<Self> {
                wire::Wire::read(value)
            }

            #[inline]
            fn fits(value: &serde_json::Value) -> bool {
                <Self as wire::Wire>::read(value).is_ok()
            }

            #[inline]
            fn print(&self, _out: &mut String) {
                match *self {
                    $(Self::$variant => wire::Print::print_to(&wire::Constant::$form($value), _out),)*
                }
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, _sink: S) -> Result<S::Ok, S::Error> {
                match *self {
                    $(Self::$variant => serde::Serialize::serialize(&wire::Constant::$form($value), _sink),)*
                }
            }
        }

        wire::deserialize!($type);
    };
}

pub(crate) use __wire_constants as constants;
