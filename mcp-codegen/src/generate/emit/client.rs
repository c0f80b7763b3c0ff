//! The client struct, with one method for each tool.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Module, doc, pretty};
use crate::Error;
use crate::generate::names::{self, Namespace};
use crate::generate::prose;
use crate::generate::shape::{Description, Shape};

/// The name of the client struct.
pub const CLIENT: &str = "Tools";

/// A tool, with the names of its types.
pub struct ToolMethod<'a> {
    pub name: &'a str,
    pub prose: Description,
    pub arguments: Option<String>,
    pub output: Option<String>,
}

pub fn emit(module: &Module, tools: &[ToolMethod]) -> Result<Vec<String>, Error> {
    let client = format_ident!("{CLIENT}");
    let mut namespace = Namespace::with(["new", "clone"]);
    // If two tools want one method name, the tool whose own name it is gets it.
    let mut tools: Vec<_> = tools
        .iter()
        .map(|tool| (tool, names::method(tool.name)))
        .collect();
    tools.sort_by_key(|(tool, wanted)| (wanted.clone(), tool.name != wanted));
    let methods = tools
        .into_iter()
        .map(|(tool, wanted)| method(module, tool, &namespace.claim(wanted)));
    let declaration = quote! {
        /// The server's tools. An error that a tool reports is `ClientError::Tool`.
        #[derive(Clone)]
        pub struct #client {
            /// The connection, for all else that the server offers and for calls with options.
            pub client: mcp_lathe::client::Client,
        }
    };
    let implementation = quote! {
        #[allow(clippy::len_without_is_empty, clippy::should_implement_trait, clippy::wrong_self_convention)]
        impl #client {
            /// Calls tools through a connected client.
            pub fn new(client: mcp_lathe::client::Client) -> Self {
                Self { client }
            }
            #(#methods)*
        }
    };
    Ok(vec![
        pretty(declaration)?,
        pretty(implementation)?.replace("    }\n    ///", "    }\n\n    ///"),
    ])
}

fn method(module: &Module, tool: &ToolMethod, ident: &str) -> TokenStream {
    let (name, ident) = (tool.name, format_ident!("{ident}"));
    let mut lines = prose::lines(&tool.prose.0, &|_| false);
    lines.extend((!lines.is_empty()).then(String::new));
    lines.push(format!("Calls the tool {}.", prose::code(name)));
    let docs = lines.iter().map(|line| doc(line));

    let arguments = tool.arguments.as_ref();
    let (parameter, call) = match arguments.map(|name| format_ident!("{name}")) {
        Some(arguments) => (
            quote!(arguments: #arguments),
            quote!(self.client.call(#name, arguments)),
        ),
        None => (quote!(), quote!(self.client.call(#name, ()))),
    };
    let (output, body) = match &tool.output {
        Some(output) => {
            let whole = format_ident!("{output}");
            match wrapped(module, output) {
                Some(inner) => (
                    quote!(#inner),
                    quote!(Ok(#call.output::<#whole>().await?.result)),
                ),
                None => (quote!(#whole), quote!(#call.output().await)),
            }
        }
        None => (
            quote!(mcp_lathe::types::CallToolResult),
            quote! {
                let result = #call.await?;
                if result.is_error == Some(true) {
                    return Err(mcp_lathe::client::ClientError::Tool(Box::new(result)));
                }
                Ok(result)
            },
        ),
    };
    quote! {
        #(#docs)*
        pub async fn #ident(&self, #parameter) -> Result<#output, mcp_lathe::client::ClientError> { #body }
    }
}

/// The `T` of an output `{"result": T}`, in which servers wrap a value that is not an object.
fn wrapped<'a>(module: &'a Module, output: &str) -> Option<&'a syn::Type> {
    let Shape::Object(object) = &module.definitions[output].shape else {
        return None;
    };
    let is_wrapper =
        object.members.len() == 1 && object.required == ["result"] && object.constants().is_empty();
    is_wrapper.then(|| &module.types[output][0])
}
