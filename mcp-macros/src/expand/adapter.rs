//! The closures through which the runtime calls the author's functions.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

use super::arguments::{Arguments, binding, checked_trait, local};
use crate::function::{Function, Receiver};
use crate::parameter::Argument;
use crate::types::Passing;

/// Picks the conversion for the return type by autoref: `Result` first, then what it holds.
fn conversion(function: &Function) -> TokenStream {
    let (kind, returns) = (function.kind.ident(), &function.returns);
    quote_spanned! {returns.span()=>
        (&&&(&&&::mcp_lathe::__private::Returns::<::mcp_lathe::kind::#kind, #returns>::NEW).__split()).__conversion()
    }
}

fn extractor(ty: &syn::Type) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::mcp_lathe::FromContext>)
}

/// An expression of type `Need` for each parameter that the server supplies or may supply.
pub fn needs(function: &Function) -> Vec<TokenStream> {
    let supplied = function
        .parameters
        .iter()
        .filter(|it| it.argument.is_none());
    let undecided = function
        .undecided()
        .map(|(index, it, ty)| checked_trait(index, it, ty));
    let traits = supplied.map(|it| extractor(&it.ty)).chain(undecided);
    traits.map(|it| quote!(#it::NEED)).collect()
}

pub fn start(function: &Function, arguments: &Arguments) -> TokenStream {
    let (call, this) = (local("__call"), local("__this"));
    let mut setup = arguments.read.clone();
    let mut values = Vec::new();
    if let Some(receiver) = function.receiver {
        setup.extend(quote!(let #this = #call.receiver::<Self>()?;));
        values.push(match receiver {
            Receiver::Shared => quote!(#this),
            Receiver::Reference => quote!(&*#this),
        });
    }
    let mut argument_count = 0;
    for (index, parameter) in function.parameters.iter().enumerate() {
        let ty = &parameter.ty;
        let variable = match &parameter.argument {
            Some(argument) => {
                let variable = binding(argument_count);
                if argument.is_undecided {
                    let checked = checked_trait(argument_count, argument, ty);
                    setup.extend(quote!(let #variable = #checked::resolve(#variable, #call)?;));
                }
                argument_count += 1;
                variable
            }
            None => {
                let variable = local(&format!("__supplied{index}"));
                let extractor = extractor(ty);
                setup.extend(quote!(let #variable = #extractor::from_context(#call.context)?;));
                variable
            }
        };
        values.push(match parameter.passing {
            Passing::Value => quote!(#variable),
            Passing::Reference => quote!(&#variable),
            Passing::OptionalReference => {
                quote!(#variable.as_ref().map(::core::borrow::Borrow::borrow))
            }
        });
    }
    let ident = &function.ident;
    let owner = function.is_in_impl().then(|| quote!(Self::));
    let path = quote!(#owner #ident);
    let conversion = conversion(function);
    let mut passings = function.parameters.iter().map(|it| it.passing);
    let borrows =
        function.receiver == Some(Receiver::Reference) || passings.any(|it| it != Passing::Value);
    let running = if function.is_async && !borrows {
        quote_spanned!(ident.span()=> #conversion.after(__lathe::Box::pin(#path(#(#values),*))))
    } else if function.is_async {
        quote_spanned!(ident.span()=> __lathe::Work::Async(__lathe::Box::pin(async move { #conversion.apply(#path(#(#values),*).await) })))
    } else {
        quote!(__lathe::Work::Plain(__lathe::Box::new(move || #conversion.apply(#path(#(#values),*)))))
    };
    let signature =
        quote!((#call: &__lathe::Invocation<'_>) -> __lathe::Started<::mcp_lathe::Output>);
    let body = quote!(#setup __lathe::Ok(#running));
    pointer(function, quote!(#call), signature, body)
}

/// The schema of what the function returns, if it has one.
pub fn output(function: &Function) -> TokenStream {
    let conversion = conversion(function);
    let signature = quote!(() -> ::core::option::Option<__lathe::SchemaFn>);
    pointer(function, quote!(), signature, quote!(#conversion.schema))
}

/// A function pointer. A closure takes longer to compile than a `fn`, but only a closure can name `Self`.
fn pointer(
    function: &Function,
    parameters: TokenStream,
    signature: TokenStream,
    body: TokenStream,
) -> TokenStream {
    match function.is_in_impl() {
        true => quote!(|#parameters| { #body }),
        false => quote!({ fn __adapter #signature { #body } __adapter }),
    }
}

/// Calls a `list` or `complete` function. One that is named through `Self` gets the receiver too.
fn helper(path: &syn::Path, typed: Option<&Ident>) -> TokenStream {
    let (call, this) = (local("__call"), local("__this"));
    let is_method = path
        .segments
        .first()
        .is_some_and(|first| first.ident == "Self");
    let receive = is_method.then(|| quote!(let #this = #call.receiver::<Self>()?;));
    let receiver = is_method.then(|| quote!(&*#this,));
    let (context, asyncness) = (local("__context"), local("__asyncness"));
    let values = Vec::from_iter(typed.into_iter().chain([&context]));
    let run = quote_spanned!(path.span()=> #path(#receiver #(#values),*));
    let probe = quote_spanned!(path.span()=> #path(#receiver #(#values.clone()),*));
    let work = quote_spanned!(path.span()=> __lathe::Box::pin(async move { #asyncness.future(#run).await }));
    quote!({
        #receive
        let #context = #call.context();
        let #asyncness = (&__lathe::Asyncness::of(|| #probe)).__asyncness();
        __lathe::Ok(#asyncness.run(#call, #work))
    })
}

pub fn lister(path: &syn::Path) -> TokenStream {
    let (call, body) = (local("__call"), helper(path, None));
    quote!(|#call| #body)
}

pub fn completers(function: &Function) -> Vec<TokenStream> {
    let (call, typed) = (local("__call"), local("__typed"));
    let completer = |(argument, _): (&Argument, _)| {
        let name = &argument.name;
        let body = helper(argument.complete.as_ref()?, Some(&typed));
        Some(quote!((#name, |#call, #typed| #body)))
    };
    function.arguments().filter_map(completer).collect()
}
