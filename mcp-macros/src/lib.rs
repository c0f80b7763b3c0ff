//! The attribute macros of `mcp-lathe`, which re-exports and documents them.
//!
//! Each one runs three stages: `function`, `options` and `parameter` parse, `check` validates,
//! and `expand` writes a descriptor with a thin adapter.

mod check;
mod declare;
mod errors;
mod expand;
mod function;
#[cfg(test)]
mod golden;
mod items;
mod options;
mod parameter;
mod template;
mod types;

use proc_macro::TokenStream;

use crate::options::Kind;

/// Makes a function a tool.
#[proc_macro_attribute]
pub fn mcp_tool(options: TokenStream, item: TokenStream) -> TokenStream {
    items::free_function(Kind::Tool, options.into(), item.into()).into()
}

/// Makes a function a prompt.
#[proc_macro_attribute]
pub fn mcp_prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    items::free_function(Kind::Prompt, options.into(), item.into()).into()
}

/// Makes a function a resource or a resource template.
#[proc_macro_attribute]
pub fn mcp_resource(options: TokenStream, item: TokenStream) -> TokenStream {
    items::free_function(Kind::Resource, options.into(), item.into()).into()
}

/// Collects the annotated methods of an `impl` block for `Server::mount`.
#[proc_macro_attribute]
pub fn mcp_tools(options: TokenStream, item: TokenStream) -> TokenStream {
    items::impl_block(options.into(), item.into()).into()
}

/// Derives `Serialize`, `Deserialize` and `JsonSchema` with no further dependency.
#[proc_macro_attribute]
pub fn mcp_type(options: TokenStream, item: TokenStream) -> TokenStream {
    items::data_type(options.into(), item.into()).into()
}
