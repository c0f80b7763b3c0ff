//! Writes the descriptor of a function. All logic stays in the runtime, behind `__private`.

mod adapter;
mod arguments;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use self::arguments::Arguments;
use crate::function::Function;
use crate::options::Fields;

/// A constant expression of type `Definition`.
pub fn definition(function: &Function) -> TokenStream {
    let options = &function.options;
    let kind = function.kind.ident();
    let name = function.name();
    let place = quote_spanned!(function.ident.span()=> (::core::file!(), ::core::line!()));
    let arguments = Arguments::new(function);
    let (items, names) = (&arguments.items, &arguments.names);
    let (input, reader) = (&arguments.input, &arguments.reader);
    let output = adapter::output(function);
    let start = adapter::start(function, &arguments);

    let mut fields = options.fields.clone();
    match &options.description {
        Some(description) => fields.optional("description", Some(description)),
        None => fields.optional("docs", function.docs.as_ref()),
    }
    fields.list("aliases", &options.aliases);
    fields.optional("read_only", options.read_only.as_ref());
    fields.optional("destructive", options.destructive.as_ref());
    fields.optional("uri", options.uri.as_ref());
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
