//! How the argument object is described and read.
//!
//! Parameters go through one generic reader that tools share, which keeps rebuilds fast. Attributes
//! need a struct made for the function: to derive its schema, and for `#[serde]` its reader too.
//!
//! An undecided parameter is treated as an argument here. Its constant, [`is_supplied`], swaps its
//! type for a placeholder and removes its key if the type implements `FromContext`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Type};

use crate::declare;
use crate::function::{Function, description};
use crate::options::string_literal;
use crate::parameter::{Argument, DefaultValue};
use crate::types::{is_standard, is_string, mentions};

#[derive(Default)]
pub struct Arguments {
    /// Items that the expressions below need in scope.
    pub items: TokenStream,
    /// The key of each argument, as a constant expression.
    pub names: Vec<TokenStream>,
    /// An expression of type `Input`.
    pub input: TokenStream,
    /// An expression of type `ReadArguments`.
    pub reader: TokenStream,
    /// Statements that read `call` into the variables of [`binding`].
    pub read: TokenStream,
    /// The type that is read, and the pattern that gives those variables.
    ty: TokenStream,
    pattern: TokenStream,
}

/// The adapter's variable for the nth argument.
pub fn binding(index: usize) -> Ident {
    local(&format!("__argument{index}"))
}

fn default_function(index: usize) -> Ident {
    format_ident!("__default{index}")
}

/// The constant that says whether the server supplies the nth argument, which is undecided.
fn is_supplied(index: usize) -> Ident {
    format_ident!("__SUPPLIED{index}")
}

/// The constant expression for whether the server supplies all the undecided parameters.
fn are_all_supplied(function: &Function) -> TokenStream {
    let constants = function.undecided().map(|(index, ..)| is_supplied(index));
    quote!(#(#constants)&&*)
}

/// The type of the nth argument as an implementor of `Checked`.
pub fn checked_trait(index: usize, argument: &Argument, ty: &Type) -> TokenStream {
    let is_supplied = argument.is_undecided.then(|| is_supplied(index));
    quote!(<#ty as __lathe::Checked<__USABLE, #is_supplied>>)
}

/// A variable that the author's code cannot see or shadow.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Gives an unusable type a single error, however often it is named.
///
/// One constant checks all the types, and each is then spelt through that constant.
/// If it does not compile, the compiler says nothing more about what depends on it.
struct Checks<'a> {
    generic_names: &'a [String],
    conditions: Vec<TokenStream>,
}

impl Checks<'_> {
    fn is_generic(&self, ty: &Type) -> bool {
        mentions(ty, self.generic_names)
    }

    /// The type that the nth argument is read as.
    fn checked(&mut self, index: usize, argument: &Argument, ty: &Type) -> TokenStream {
        if self.is_generic(ty) {
            return quote!(#ty);
        }
        let is_supplied = argument.is_undecided.then(|| is_supplied(index));
        let condition =
            quote_spanned!(ty.span()=> <#ty as __lathe::Argument<#is_supplied>>::USABLE);
        // Both the struct and the reader may name it.
        let is_same = |other: &TokenStream| other.to_string() == condition.to_string();
        if !self.conditions.iter().any(is_same) {
            self.conditions.push(condition);
        }
        let checked = checked_trait(index, argument, ty);
        quote!(#checked::Type)
    }
}

impl Arguments {
    pub fn new(function: &Function) -> Self {
        let arguments: Vec<_> = function.arguments().collect();
        let mut checks = Checks {
            generic_names: &function.generic_names,
            conditions: Vec::new(),
        };
        let all = |test: fn(&Argument) -> bool| arguments.iter().all(|(it, _)| test(it));
        let is_generic = arguments.iter().any(|(_, ty)| checks.is_generic(ty));
        let decided = Vec::from_iter(arguments.iter().filter(|(it, _)| !it.is_undecided));
        let mut this = match decided[..] {
            [&(only, ty)] if only.flatten && all(Argument::is_plain) => {
                Self::flattened(function, checks.checked(0, only, ty), &mut checks)
            }
            _ if all(|it| it.is_plain() && !it.flatten) => Self::named(&arguments, &mut checks),
            _ if all(Argument::is_read_as_its_type) && !is_generic => {
                Self::named_with_derived_schema(&arguments, &mut checks)
            }
            _ => Self::derived(&arguments, &mut checks, true),
        };
        for (index, (argument, ty)) in arguments.iter().enumerate() {
            let (key, is_supplied) = (argument.key(index), is_supplied(index));
            if argument.is_undecided {
                this.items.extend(
                    quote!(const #is_supplied: bool = __lathe::Supply::<#ty>::IS_SUPPLIED;),
                );
                this.names
                    .push(quote!(if #is_supplied { "" } else { #key }));
            } else {
                this.names.push(quote!(#key));
            }
        }
        let conditions = checks.conditions;
        if !conditions.is_empty() {
            this.items
                .extend(quote!(const __USABLE: bool = #(#conditions)&&*;));
        }
        this
    }

    fn whole(items: TokenStream, ty: TokenStream, pattern: impl quote::ToTokens) -> Self {
        let call = local("__call");
        Self {
            items,
            input: quote!(__lathe::Input::Whole(__lathe::schema_of::<#ty>)),
            reader: quote!(__lathe::read_whole::<#ty>),
            read: quote!(let #pattern = #call.arguments::<#ty>()?;),
            ty,
            pattern: quote!(#pattern),
            ..Self::default()
        }
    }

    /// An expression of type `Option<WriteBack>`, if any argument may have a custom `Deserialize`.
    pub fn write_back(&self, function: &Function) -> Option<TokenStream> {
        let Self { ty, pattern, .. } = self;
        let arguments = function.arguments().enumerate();
        let written = arguments.map(|(index, (argument, _))| {
            let key = if argument.flatten { "" } else { &argument.name };
            let binding = binding(index);
            quote!((#key, (&__lathe::Written(&#binding)).__json()))
        });
        let read = local("__read");
        let write_back = quote!(__lathe::Some(|#read| {
            let #pattern = __lathe::take::<#ty>(#read);
            ::std::vec![#(#written),*]
        }));
        let mut decided = function.arguments().filter(|(it, _)| !it.is_undecided);
        if decided.any(|(it, ty)| !it.is_read_as_its_type() || !is_standard(ty)) {
            return Some(write_back);
        }
        let are_supplied = are_all_supplied(function);
        (!are_supplied.is_empty())
            .then(|| quote!(if #are_supplied { __lathe::None } else { #write_back }))
    }

    /// The flattened type `whole` is the argument object, unless an undecided parameter is an argument too.
    fn flattened(function: &Function, whole: TokenStream, checks: &mut Checks) -> Self {
        let is_alone = are_all_supplied(function);
        let alone = Self::whole(TokenStream::new(), whole, binding(0));
        if is_alone.is_empty() {
            return alone;
        }
        let mixed = Self::named_with_derived_schema(&Vec::from_iter(function.arguments()), checks);
        let (alone_input, input, reader, ty) = (alone.input, mixed.input, mixed.reader, &mixed.ty);
        Self {
            input: quote!(if #is_alone { #alone_input } else { #input }),
            reader: quote!(if #is_alone { __lathe::read_flattened::<#ty> } else { #reader }),
            ..mixed
        }
    }

    fn named_with_derived_schema(arguments: &[(&Argument, &Type)], checks: &mut Checks) -> Self {
        let Self { items, input, .. } = Self::derived(arguments, checks, false);
        Self {
            items,
            input,
            ..Self::named(arguments, checks)
        }
    }

    fn named(arguments: &[(&Argument, &Type)], checks: &mut Checks) -> Self {
        let (mut types, mut pattern) = (quote!(()), quote!(()));
        let (mut parameters, mut defaults) = (Vec::new(), Vec::new());
        for (index, (argument, ty)) in arguments.iter().enumerate() {
            let (ty, binding) = (checks.checked(index, argument, ty), binding(index));
            let docs = description(&argument.docs).unwrap_or(quote!(""));
            parameters.push(quote!(__lathe::Parameter::of::<#ty>(#docs)));
            let Some(default) = &argument.default else {
                (types, pattern) = (quote!((#types, #ty)), quote!((#pattern, #binding)));
                continue;
            };
            types = quote!((#types, ::core::option::Option<#ty>, __lathe::Omissible));
            pattern = quote!((#pattern, #binding, _));
            defaults.push(match default {
                DefaultValue::OfType => quote!(let #binding = #binding.unwrap_or_default();),
                DefaultValue::Given(_) => {
                    let function = default_function(index);
                    quote!(let #binding = #binding.unwrap_or_else(#function);)
                }
            });
        }
        let call = local("__call");
        Self {
            input: quote!(__lathe::Input::Named(&[#(#parameters),*])),
            reader: quote!(__lathe::read_named::<#types>),
            read: quote!(let #pattern = #call.arguments::<#types>()?; #(#defaults)*),
            ty: types,
            pattern,
            ..Self::default()
        }
    }

    fn derived(arguments: &[(&Argument, &Type)], checks: &mut Checks, is_read: bool) -> Self {
        let (mut items, mut fields) = (TokenStream::new(), Vec::new());
        let (mut generics, mut generic_values) = (Vec::new(), Vec::new());
        let (mut undecided, mut flattened) = (Vec::new(), Vec::new());
        for (index, (argument, ty)) in arguments.iter().enumerate() {
            let mut field_type = if argument.is_custom() && !argument.is_undecided {
                quote!(#ty)
            } else {
                checks.checked(index, argument, ty)
            };
            // A supplied type may leave out a lifetime, as in `State<&str>`, which a field may not.
            if checks.is_generic(ty) || (argument.is_undecided && argument.is_plain()) {
                let generic = format_ident!("__Type{index}");
                generic_values.push(std::mem::replace(&mut field_type, quote!(#generic)));
                generics.push(generic);
            } else if argument.header.is_some() {
                items.extend(quote_spanned!(ty.span()=> const _: () = ::mcp_lathe::__private::fits_header::<#ty>();));
            }
            if argument.flatten && !argument.is_custom() {
                flattened.push(declare::flattened(&field_type, Some(&argument.key(index))));
            }
            let mut attributes = field_attributes(index, argument, ty, &mut items);
            if argument.is_undecided {
                // Under its own name, a placeholder could replace a flattened type's property.
                let key = format!("\0{index}");
                attributes.extend(quote!(#[schemars(rename = #key)]));
                undecided.push(declare::undecided(
                    &key,
                    &argument.name,
                    &is_supplied(index),
                ));
            }
            let binding = binding(index);
            fields.push(quote!(#attributes #binding: #field_type));
        }
        let reading = match is_read {
            true => quote!(#[derive(::mcp_lathe::serde::Deserialize)]),
            false => quote!(#[allow(dead_code)]),
        };
        items.extend(quote! {
            #reading
            #[derive(::mcp_lathe::schemars::JsonSchema)]
            #[serde(crate = "::mcp_lathe::serde", rename = "arguments")]
            #[schemars(crate = "::mcp_lathe::schemars")]
            #(#undecided)*
            #(#flattened)*
            struct __Arguments<#(#generics),*> { #(#fields),* }
        });
        let bindings = (0..arguments.len()).map(binding);
        Self::whole(
            items,
            quote!(__Arguments<#(#generic_values),*>),
            quote!(__Arguments { #(#bindings),* }),
        )
    }
}

fn field_attributes(
    index: usize,
    argument: &Argument,
    ty: &Type,
    items: &mut TokenStream,
) -> TokenStream {
    let (docs, forwarded) = (&argument.docs, &argument.forwarded);
    let key = argument.key(index);
    let key = match (argument.flatten, argument.is_custom()) {
        (true, true) => quote!(#[serde(flatten)]),
        (true, false) => quote!(#[serde(rename = #key)] #[schemars(flatten)]),
        (false, _) => {
            let attributes = [&docs[..], forwarded].concat();
            let facts = declare::member(
                &attributes,
                ty,
                &argument.alias_names(),
                argument.has_default(),
            );
            quote!(#[serde(rename = #key)] #(#facts)*)
        }
    };
    let default = argument.default.as_ref().map(|default| match default {
        DefaultValue::OfType => quote!(#[serde(default)]),
        DefaultValue::Given(value) => {
            let function = default_function(index);
            let path = function.to_string();
            let body = if string_literal(value).is_some() || is_string(ty) {
                quote_spanned!(value.span()=> ::core::convert::Into::into(#value))
            } else {
                quote!(#value)
            };
            items.extend(quote!(fn #function() -> #ty { #body }));
            quote!(#[serde(default = #path)])
        }
    });
    let header = argument
        .header
        .as_ref()
        .map(|header| quote!(#[schemars(extend("x-mcp-header" = #header))]));
    quote!(#(#docs)* #key #default #header #(#forwarded)*)
}
