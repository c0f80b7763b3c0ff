//! Encodes numbers as prefixed strings, so that they survive serde's internal buffering.
//!
//! Inside a tagged or untagged enum or a flattened field, serde keeps an integer key as a string,
//! and with `arbitrary_precision` a fraction as a map. Neither can then be read. So where a read
//! fails, it is retried with these encoded, and the deserializer decodes them to numbers.

use std::ops::Range;
use std::sync::LazyLock;

/// No caller can guess it, so none of their strings is taken for a number.
static PREFIX: LazyLock<String> = LazyLock::new(crate::util::random::id);

/// What a string of the text stands for.
pub(super) enum Decoded {
    String,
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

/// Whether some crate of the build has turned on serde_json's `arbitrary_precision`.
pub(super) fn fractions_need_encoding() -> bool {
    size_of::<serde_json::Number>() == size_of::<String>()
}

/// Encodes the numbers at `spans`, which are in order. The span of a key includes its quotes.
pub(super) fn encode(text: &str, spans: &[Range<usize>]) -> String {
    let (mut encoded, mut copied) = (String::new(), 0);
    for span in spans {
        let digits = text[span.clone()].trim_matches('"');
        encoded.extend([&text[copied..span.start], "\"", &PREFIX, digits, "\""]);
        copied = span.end;
    }
    encoded + &text[copied..]
}

pub(super) fn decode(text: &str) -> Decoded {
    let number = |digits: &str| {
        let unsigned = digits.parse().map(Decoded::Unsigned).ok();
        let signed = || digits.parse().map(Decoded::Signed).ok();
        unsigned
            .or_else(signed)
            .or_else(|| digits.parse().map(Decoded::Float).ok())
    };
    text.strip_prefix(&*PREFIX)
        .and_then(number)
        .unwrap_or(Decoded::String)
}
