//! What functions return, before it is written for a revision.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Serialize;

use super::definition::{SchemaFn, schema_of};
use crate::types::{
    CallToolResult, ContentBlock, GetPromptResult, PromptMessage, TextOrBlobResourceContents,
};
use crate::{Content, ToolError};

/// Markers for [`IntoOutput`].
pub mod kind {
    /// What a tool returns.
    pub enum Tool {}
    /// What a prompt returns.
    pub enum Prompt {}
    /// What a resource returns.
    pub enum Resource {}
}

/// The successful result of a call, as a [hook](crate::Server::around) passes it on.
#[derive(Debug)]
pub struct Output(pub(crate) Body);

#[derive(Debug)]
pub(crate) enum Body {
    Empty,
    Text(String),
    Json(String),
    /// A tool's JSON, as the object that goes out.
    Structured(String),
    /// A whole result for the client's revision.
    Written(Vec<u8>),
    Bytes(Vec<u8>),
    Tool(Box<CallToolResult>),
    Prompt(Box<GetPromptResult>),
    Resource(Vec<TextOrBlobResourceContents>),
}

impl Output {
    /// What a tool returned, as the result that the client would get. [`Output::from`] takes it back.
    ///
    /// For a prompt or resource it is an error result, so [check the item](crate::Item::is_tool) first.
    pub fn into_result(self) -> CallToolResult {
        let text = |text: String| CallToolResult::new(vec![Content::text(text).0]);
        match self.0 {
            Body::Empty => CallToolResult::new(Vec::new()),
            Body::Text(own) => text(own),
            Body::Json(json) | Body::Structured(json) => CallToolResult {
                structured_content: json.parse().ok(),
                ..text(json)
            },
            Body::Tool(result) => *result,
            _ => CallToolResult {
                is_error: Some(true),
                ..text("This is not a tool's output.".into())
            },
        }
    }
}

impl From<CallToolResult> for Output {
    fn from(result: CallToolResult) -> Self {
        Self(Body::Tool(Box::new(result)))
    }
}

/// Sends a value as JSON: `structuredContent` from a tool, `application/json` from a resource.
///
/// Annotated functions do this by default for a type that is not text or content. Generic code has to say it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Json<T>(pub T);

/// A type with a meaning of its own as the result of a tool, prompt or resource.
pub trait IntoOutput<Kind = kind::Tool> {
    #[doc(hidden)]
    const SCHEMA: Option<SchemaFn> = None;

    /// Converts it. Implement this for your own type by converting to one that has it.
    fn into_output(self) -> Result<Output, ToolError>;
}

macro_rules! outputs {
    ($kind:ident: $($($ty:ty),+ => |$value:pat_param| $body:expr;)+) => {
        $(outputs!(@each $kind, $value, $body, $($ty),+);)+
    };
    (@each $kind:ident, $value:pat_param, $body:expr, $($ty:ty),+) => {
        $(impl IntoOutput<kind::$kind> for $ty {
            fn into_output(self) -> Result<Output, ToolError> {
                let $value = self;
                Ok(Output($body))
            }
        })+
    };
}

fn blocks(blocks: impl IntoIterator<Item = ContentBlock>) -> Body {
    Body::Tool(Box::new(CallToolResult::new(blocks.into_iter().collect())))
}

fn messages(messages: impl IntoIterator<Item = PromptMessage>) -> Body {
    Body::Prompt(Box::new(GetPromptResult::new(
        messages.into_iter().collect(),
    )))
}

outputs! { Tool:
    () => |()| Body::Empty;
    String => |text| Body::Text(text);
    &str, Box<str>, Cow<'_, str> => |text| Body::Text(text.into());
    &String, std::sync::Arc<str>, bool, char, f32, f64 => |value| Body::Text(value.to_string());
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |number| Body::Text(number.to_string());
    Content => |content| blocks([content.0]);
    Vec<Content> => |contents| blocks(contents.into_iter().map(|content| content.0));
    ContentBlock => |block| blocks([block]);
    Vec<ContentBlock> => |all| blocks(all);
    CallToolResult => |result| Body::Tool(Box::new(result));
}

outputs! { Prompt:
    String => |text| Body::Text(text);
    &str, Box<str>, Cow<'_, str> => |text| Body::Text(text.into());
    Content => |content| messages([content.by_user()]);
    Vec<Content> => |contents| messages(contents.into_iter().map(Content::by_user));
    PromptMessage => |message| messages([message]);
    Vec<PromptMessage> => |all| messages(all);
    GetPromptResult => |result| Body::Prompt(Box::new(result));
}

outputs! { Resource:
    String => |text| Body::Text(text);
    &str, Box<str>, Cow<'_, str> => |text| Body::Text(text.into());
    Vec<u8> => |bytes| Body::Bytes(bytes);
    &[u8] => |bytes| Body::Bytes(bytes.into());
    TextOrBlobResourceContents => |contents| Body::Resource(vec![contents]);
    Vec<TextOrBlobResourceContents> => |all| Body::Resource(all);
}

impl<T: Serialize> Json<T> {
    pub(super) fn to_output(&self) -> Result<Output, ToolError> {
        let json = serde_json::to_string(&self.0).map_err(ToolError::internal)?;
        if memchr::memmem::find(json.as_bytes(), b"null").is_some() {
            crate::validate::finite::check(&self.0).map_err(ToolError::new)?;
        }
        Ok(on_one_line(json))
    }
}

/// A `RawValue` keeps its line breaks, which would end the message.
fn on_one_line(json: String) -> Output {
    let has_breaks = memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some();
    Output(Body::Json(if has_breaks {
        json.replace(['\n', '\r'], "")
    } else {
        json
    }))
}

impl<T: Serialize + JsonSchema> IntoOutput<kind::Tool> for Json<T> {
    const SCHEMA: Option<SchemaFn> = Some(schema_of::<T>);

    fn into_output(self) -> Result<Output, ToolError> {
        self.to_output()
    }
}

impl<T: Serialize> IntoOutput<kind::Resource> for Json<T> {
    fn into_output(self) -> Result<Output, ToolError> {
        self.to_output()
    }
}
