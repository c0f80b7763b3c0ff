use crate::types::{CallToolResult, ContentBlock};

/// Shorthands for reading a [`CallToolResult`].
pub trait ToolResultExt {
    /// The text blocks, joined by line breaks.
    fn text(&self) -> String;
    /// Whether the tool reported an error.
    fn failed(&self) -> bool;
}

impl ToolResultExt for CallToolResult {
    fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            ContentBlock::TextContent(block) => Some(block.text.as_str()),
            _ => None,
        });
        Vec::from_iter(texts).join("\n")
    }

    fn failed(&self) -> bool {
        self.is_error == Some(true)
    }
}
