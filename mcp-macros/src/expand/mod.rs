//! Writes the descriptor of a function. All logic stays in the runtime, behind `__private`.

mod adapter;
mod arguments;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};

use self::arguments::Arguments;
use crate::function::Function;
use crate::options::Kind;

/// The `impl` block around a method.
pub struct Owner {
    /// Names that mean nothing inside a nested item: `Self` and the block's type parameters.
    pub generic_names: Vec<String>,
}

/// A constant expression of type `Definition`.
pub fn definition(function: &Function, owner: Option<&Owner>) -> TokenStream {
    let options = &function.options;
    let kind = kind_name(function.kind);
    let name = function.name();
    let place = quote_spanned!(function.ident.span()=> (::core::file!(), ::core::line!()));
    let arguments = Arguments::new(function, owner);
    let Arguments {
        items,
        input,
        reader,
        names,
        ..
    } = &arguments;
    let output = adapter::output(function, owner);
    let start = adapter::start(function, owner, &arguments);

    let mut fields = Fields::default();
    match &options.description {
        Some(description) => fields.optional("description", Some(description)),
        None => fields.optional("docs", function.docs.as_ref()),
    }
    for (field, text) in &options.texts {
        fields.optional(&field.to_token_stream().to_string(), Some(text));
    }
    fields.list("aliases", &options.aliases);
    fields.list("icons", &options.icons);
    fields.list("scopes", &options.scopes);
    fields.optional("read_only", options.read_only.as_ref());
    fields.optional("destructive", options.destructive.as_ref());
    fields.optional("idempotent", options.idempotent.as_ref());
    fields.optional("open_world", options.open_world.as_ref());
    fields.optional(
        "task",
        options
            .task
            .as_ref()
            .map(|task| quote!(__lathe::TaskUse::#task)),
    );
    fields.optional("timeout_ms", options.timeout_ms);
    fields.optional("ttl_ms", options.ttl_ms);
    fields.optional("public", options.public);
    fields.optional("uri", options.uri.as_ref());
    fields.optional("input_schema", options.input_schema.as_ref());
    fields.optional("list", options.list.as_ref().map(adapter::lister));
    fields.list("completers", &adapter::completers(function));
    fields.list("needs", &adapter::needs(function));
    let Fields(fields) = fields;
    let write_back = arguments
        .write_back(function)
        .map(|it| quote!(write_back: #it,));

    quote!({
        #[allow(unused_imports)]
        use ::mcp_lathe::__private::{self as __lathe, autoref::*};
        #items
        __lathe::Definition {
            kind: __lathe::ItemKind::#kind,
            name: #name,
            place: #place,
            module: ::core::module_path!(),
            argument_names: &[#(#names),*],
            input: #input,
            output: #output,
            start: #start,
            reader: #reader,
            #write_back
            #fields
            ..__lathe::Definition::BLANK
        }
    })
}

fn kind_name(kind: Kind) -> syn::Ident {
    match kind {
        Kind::Tool => format_ident!("Tool"),
        Kind::Prompt => format_ident!("Prompt"),
        Kind::Resource => format_ident!("Resource"),
    }
}

/// The fields that differ from a blank descriptor.
#[derive(Default)]
struct Fields(TokenStream);

impl Fields {
    fn optional(&mut self, name: &str, value: Option<impl ToTokens>) {
        let name = format_ident!("{name}");
        self.0
            .extend(value.map(|value| quote!(#name: __lathe::Some(#value),)));
    }

    fn list(&mut self, name: &str, values: &[impl ToTokens]) {
        let name = format_ident!("{name}");
        if !values.is_empty() {
            self.0.extend(quote!(#name: &[#(#values),*],));
        }
    }
}
