//! Numbers that serde would lose the type of in its buffers.
//!
//! Inside a tagged or untagged enum or a flattened field, serde keeps an integer key as a string,
//! and with `arbitrary_precision` a fraction as a map. Neither can then be read. So where a read
//! fails, it is tried again with these marked, and the deserializer hands them over as numbers.

use std::ops::Range;
use std::sync::LazyLock;

/// No caller can guess it, so none of their strings is taken for a number.
static PREFIX: LazyLock<String> = LazyLock::new(crate::util::random::id);

/// What a string of the text stands for.
pub(super) enum Admitted {
    String,
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

/// Whether some crate of the build has turned on serde_json's `arbitrary_precision`.
pub(super) fn fractions_need_marks() -> bool {
    size_of::<serde_json::Number>() == size_of::<String>()
}

/// `text` with the numbers at `spans` marked. They are in order, and keys have their quotes.
pub(super) fn apply(text: &str, spans: &[Range<usize>]) -> String {
    let (mut marked, mut copied) = (String::new(), 0);
    for span in spans {
        let digits = text[span.clone()].trim_matches('"');
        marked.extend([&text[copied..span.start], "\"", &PREFIX, digits, "\""]);
        copied = span.end;
    }
    marked + &text[copied..]
}

pub(super) fn read(text: &str) -> Admitted {
    let number = |digits: &str| {
        let unsigned = digits.parse().map(Admitted::Unsigned).ok();
        let signed = || digits.parse().map(Admitted::Signed).ok();
        unsigned
            .or_else(signed)
            .or_else(|| digits.parse().map(Admitted::Float).ok())
    };
    text.strip_prefix(&*PREFIX)
        .and_then(number)
        .unwrap_or(Admitted::String)
}
