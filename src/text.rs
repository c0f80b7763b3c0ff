//! Text of any length, made fit for a message.

use std::borrow::Cow;

/// At most `limit` characters of `text`, and a mark if there were more.
pub(crate) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
