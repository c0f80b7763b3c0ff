//! The items that take our attributes. Each is emitted again even when it has errors,
//! so that editors keep working and callers still resolve.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Attribute, Data, DeriveInput, Fields, ImplItem, ImplItemFn, ItemFn, ItemImpl, Meta, parse_quote,
};

use crate::errors::Errors;
use crate::function::Function;
use crate::options::Kind;
use crate::{check, declare, expand};

/// Parses the item, or gives it back with an error that says where the attribute belongs.
fn parse<T: syn::parse::Parse>(item: TokenStream, misplaced: &str) -> Result<T, TokenStream> {
    syn::parse2(item.clone()).map_err(|_| {
        let error = syn::Error::new(proc_macro2::Span::call_site(), misplaced).into_compile_error();
        quote!(#error #item)
    })
}

fn refuse_options(options: TokenStream, attribute: &str, errors: &mut Errors) {
    if !options.is_empty() {
        errors.add(
            options,
            format!("`#[{attribute}]` takes no options; remove them"),
        );
    }
}

pub fn free_function(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    let misplaced = format!("`#[{}]` goes on a function", kind.attribute());
    let mut item: ItemFn = match parse(item, &misplaced) {
        Ok(item) => item,
        Err(output) => return output,
    };
    let mut errors = Errors::default();
    let function = Function::take(kind, options, &item.attrs, &mut item.sig, &[], &mut errors);
    check::function(&function, &mut errors);
    if let Some(receiver) = item.sig.receiver() {
        errors.add(
            receiver,
            "a method needs `#[mcp_tools]` on its `impl` block",
        );
    }
    if errors.count() > 0 {
        return quote!(#errors #[allow(dead_code)] #item);
    }
    let ident = &function.ident;
    let definition = expand::definition(&function);
    quote!(#item ::mcp_lathe::__register!(#ident, #definition);)
}

pub fn impl_block(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut block: ItemImpl = match parse(item, "`#[mcp_tools]` goes on an `impl` block") {
        Ok(block) => block,
        Err(output) => return output,
    };
    let mut errors = Errors::default();
    refuse_options(options, "mcp_tools", &mut errors);
    let types = block.generics.type_params().map(|param| &param.ident);
    let consts = block.generics.const_params().map(|param| &param.ident);
    let mut generic_names = Vec::from_iter(types.chain(consts).map(ToString::to_string));
    generic_names.push("Self".into());
    let mut definitions = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            definitions.extend(method_definition(method, &generic_names, &mut errors));
        }
    }
    if definitions.is_empty() && errors.count() == 0 {
        errors.add(
            &block.self_ty,
            "no method here is annotated; add `#[mcp_tool]` to one",
        );
    }
    let mut generics = block.generics.clone();
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static));
    let (parameters, _, bounds) = generics.split_for_impl();
    let ty = &block.self_ty;
    quote! {
        #errors
        #block
        #[automatically_derived]
        #[allow(deprecated, clippy::all, clippy::pedantic)]
        impl #parameters ::mcp_lathe::Mount for #ty #bounds {
            const DEFINITIONS: &'static [::mcp_lathe::__private::Definition] = &[#(#definitions),*];
        }
    }
}

fn method_definition(
    method: &mut ImplItemFn,
    generic_names: &[String],
    errors: &mut Errors,
) -> Option<TokenStream> {
    let kind_of = |attribute: &Attribute| {
        let name = &attribute.path().segments.last()?.ident;
        Kind::ALL.into_iter().find(|kind| name == kind.attribute())
    };
    let mut attributes = method.attrs.iter().enumerate();
    let (index, kind) = attributes.find_map(|(index, it)| Some((index, kind_of(it)?)))?;
    let attribute = method.attrs.remove(index);
    let path = attribute.path().clone();
    let options = match attribute.meta {
        Meta::List(list) => list.tokens,
        _ => TokenStream::new(),
    };
    let errors_before = errors.count();
    let (attributes, signature) = (&method.attrs, &mut method.sig);
    let function = Function::take(kind, options, attributes, signature, generic_names, errors);
    check::function(&function, errors);
    if errors.count() > errors_before {
        method.attrs.push(parse_quote!(#[allow(dead_code)]));
        return None;
    }
    let conditions = method.attrs.iter().filter(|it| it.path().is_ident("cfg"));
    let definition = expand::definition(&function);
    // The attribute is gone, so its import would count as unused.
    Some(quote!(#(#conditions)* { #[allow(unused_imports)] use #path as _; #definition }))
}

pub fn data_type(options: TokenStream, item: TokenStream) -> TokenStream {
    let input: DeriveInput = match parse(item, "`#[mcp_type]` goes on a struct or an enum") {
        Ok(input) => input,
        Err(output) => return output,
    };
    let mut errors = Errors::default();
    refuse_options(options, "mcp_type", &mut errors);
    let already_derived = |name| declare::mentioned(&input.attrs, "derive", &[name]);
    let derives = [
        ("serde", "Serialize"),
        ("serde", "Deserialize"),
        ("schemars", "JsonSchema"),
    ]
    .into_iter()
    .filter(|&(_, name)| !already_derived(name))
    .map(|(library, name)| {
        let (library, name) = (format_ident!("{library}"), format_ident!("{name}"));
        quote!(::mcp_lathe::#library::#name)
    });
    let header = may_fit_header(&input.data).then(|| {
        let (ident, (parameters, arguments, bounds)) =
            (&input.ident, input.generics.split_for_impl());
        quote!(impl #parameters ::mcp_lathe::HeaderArgument for #ident #arguments #bounds {})
    });
    // Helper attributes must follow the derive that declares them, which may be the author's own.
    let mut item = declare::data_type(&input);
    item.attrs.insert(0, parse_quote!(#[derive(#(#derives),*)]));
    item.attrs.extend([
        parse_quote!(#[serde(crate = "::mcp_lathe::serde")]),
        parse_quote!(#[schemars(crate = "::mcp_lathe::schemars")]),
    ]);
    quote!(#errors #item #header)
}

/// Unit enums and newtypes can be a string or an integer. The server checks their schema when it starts.
fn may_fit_header(data: &Data) -> bool {
    match data {
        Data::Enum(data) => data.variants.iter().all(|it| it.fields.is_empty()),
        Data::Struct(data) => {
            matches!(&data.fields, Fields::Unnamed(fields) if fields.unnamed.len() == 1)
        }
        Data::Union(_) => false,
    }
}
