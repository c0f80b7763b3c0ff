//! Constructors for what tools, prompts and resources return.

use base64::Engine;

use crate::types::{
    AudioContent, BlobResourceContents, ContentBlock, EmbeddedResource, ImageContent,
    PromptMessage, ResourceLink, Role, TextContent, TextResourceContents,
};

/// One block of a result. Return one, or a `Vec` for a mixed result.
///
/// ```
/// use mcp_lathe::prelude::*;
///
/// /// Draws the logo.
/// #[mcp_tool(read_only)]
/// fn logo() -> Vec<Content> {
///     vec![Content::text("Our logo:"), Content::image(b"<svg/>", "image/svg+xml")]
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Content(pub ContentBlock);

impl Content {
    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(TextContent::new(text).into())
    }

    /// An image, from its bytes.
    pub fn image(bytes: impl AsRef<[u8]>, mime_type: impl Into<String>) -> Self {
        Self(ImageContent::new(base64(bytes.as_ref()), mime_type).into())
    }

    /// A sound, from its bytes.
    pub fn audio(bytes: impl AsRef<[u8]>, mime_type: impl Into<String>) -> Self {
        Self(AudioContent::new(base64(bytes.as_ref()), mime_type).into())
    }

    /// A text resource, embedded.
    pub fn resource(
        uri: impl Into<String>,
        text: impl Into<String>,
        mime_type: impl Into<String>,
    ) -> Self {
        let contents = TextResourceContents {
            mime_type: Some(mime_type.into()),
            ..TextResourceContents::new(text, uri)
        };
        Self(EmbeddedResource::new(contents).into())
    }

    /// A binary resource, embedded.
    pub fn blob(
        uri: impl Into<String>,
        bytes: impl AsRef<[u8]>,
        mime_type: impl Into<String>,
    ) -> Self {
        let contents = BlobResourceContents::new(base64(bytes.as_ref()), uri);
        Self(
            EmbeddedResource::new(BlobResourceContents {
                mime_type: Some(mime_type.into()),
                ..contents
            })
            .into(),
        )
    }

    /// A link to a resource that the client may read.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(ResourceLink::new(name, uri).into())
    }

    /// This block as the user's message in a prompt.
    pub fn by_user(self) -> PromptMessage {
        PromptMessage::new(self.0, Role::User)
    }

    /// This block as the assistant's message in a prompt.
    pub fn by_assistant(self) -> PromptMessage {
        PromptMessage::new(self.0, Role::Assistant)
    }
}

pub(crate) fn base64(bytes: &[u8]) -> String {
    #[cfg(any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", target_feature = "neon")
    ))]
    let engine = base64::engine::Simd::standard(base64::engine::general_purpose::PAD);
    #[cfg(not(any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", target_feature = "neon")
    )))]
    let engine = base64::prelude::BASE64_STANDARD;
    engine.encode(bytes)
}
