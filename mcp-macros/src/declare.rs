//! Tells the runtime what a type's attributes say and its derived schema would not.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use serde_derive_internals::ast::{Container, Data, Field, Style};
use serde_derive_internals::attr::TagType;
use serde_derive_internals::{Ctxt, Derive};
use syn::{Attribute, DeriveInput, Ident, Type, parse_quote};

use crate::function::{description, starts_with_heading};
use crate::types::{is_single_option, is_standard, mentions};

/// The attribute that attaches one variant of `Declare`.
fn declaration(fact: TokenStream) -> Attribute {
    parse_quote!(#[schemars(transform = ::mcp_lathe::__private::Declare::#fact)])
}

/// Whether any attribute called `name` contains one of the words.
pub fn mentioned(attributes: &[Attribute], name: &str, words: &[&str]) -> bool {
    let mut own = attributes.iter().filter(|it| it.path().is_ident(name));
    own.any(|attribute| mentions(attribute, words))
}

/// Whether a field's type may lack `JsonSchema`, or not exist in this build.
fn has_other_schema(attributes: &[Attribute]) -> bool {
    let replacing = [
        "with",
        "schema_with",
        "skip",
        "skip_deserializing",
        "flatten",
    ];
    mentioned(attributes, "schemars", &replacing)
        || mentioned(attributes, "serde", &["with", "skip", "skip_deserializing"])
        || attributes
            .iter()
            .any(|it| it.path().is_ident("cfg") || it.path().is_ident("cfg_attr"))
}

fn docs(attributes: &[Attribute]) -> Option<Attribute> {
    let is_docs = starts_with_heading(attributes)
        && !mentioned(attributes, "schemars", &["title", "description"]);
    let text = description(attributes).filter(|_| is_docs)?;
    Some(declaration(quote!(Docs(#text))))
}

/// The facts about one member of an object, whether it is a field or a parameter.
pub fn member(
    attributes: &[Attribute],
    ty: &Type,
    aliases: &[String],
    has_default: bool,
) -> Vec<Attribute> {
    let aliases = (!aliases.is_empty()).then(|| declaration(quote!(KeyAliases(&[#(#aliases),*]))));
    // Such as `Option<Option<T>>`, or an enum of "keep", "clear" and "set".
    let null_differs =
        has_default && !is_single_option(ty) && (mentions(ty, &["Option"]) || !is_standard(ty));
    let null_differs = null_differs.then(|| declaration(quote!(NullDiffers)));
    [docs(attributes), aliases, null_differs]
        .into_iter()
        .flatten()
        .collect()
}

/// The fact, for the type around it, that a member of type `ty` is flattened.
pub fn flattened(ty: impl quote::ToTokens, key: Option<&str>) -> Attribute {
    let key = key.map_or(quote!(None), |key| quote!(Some(#key)));
    declaration(
        quote!(Flattened(::mcp_lathe::__private::schema_of::<#ty>, ::core::option::Option::#key)),
    )
}

/// The fact, for the struct around it, that the field under `key` is an undecided parameter.
pub fn undecided(key: &str, name: &str, is_supplied: &Ident) -> Attribute {
    declaration(quote!(Undecided(#key, #name, #is_supplied)))
}

/// `item` with its facts. If serde refuses its attributes, serde's own derive says why.
pub fn data_type(input: &DeriveInput) -> DeriveInput {
    let (context, mut item) = (Ctxt::new(), input.clone());
    let private = Ident::new("__private", Span::call_site());
    let container = Container::from_ast(&context, input, Derive::Deserialize, &private);
    let (Ok(()), Some(container)) = (context.check(), container) else {
        return item;
    };
    item.attrs.extend(docs(&input.attrs));
    let replacing = [
        "with",
        "schema_with",
        "from",
        "try_from",
        "into",
        "remote",
        "transparent",
    ];
    if ["serde", "schemars"]
        .iter()
        .any(|it| mentioned(&input.attrs, it, &replacing))
    {
        return item;
    }
    match (&container.data, &mut item.data) {
        (Data::Struct(style, fields), syn::Data::Struct(data)) => {
            item.attrs
                .extend(with_fields(&container, *style, fields, &mut data.fields));
        }
        (Data::Enum(variants), syn::Data::Enum(data)) => {
            let mut aliases = Vec::new();
            for (variant, written) in variants.iter().zip(&mut data.variants) {
                written.attrs.extend(docs(&variant.original.attrs));
                if !has_other_schema(&variant.original.attrs) {
                    let (style, fields) = (variant.style, &variant.fields);
                    let facts = with_fields(&container, style, fields, &mut written.fields);
                    written.attrs.extend(facts);
                }
                let name = &variant.attrs.name().deserialize_name().value;
                let others = variant.attrs.aliases().iter().map(|alias| &alias.value);
                let others = others.filter(|alias| *alias != name && !variant.attrs.untagged());
                aliases.extend(others.map(|alias| quote!((#alias, #name))));
            }
            let tag = match container.attrs.tag() {
                TagType::Internal { tag } | TagType::Adjacent { tag, .. } => quote!(Some(#tag)),
                TagType::External => quote!(None),
                TagType::None => return item,
            };
            let fact = quote!(VariantAliases(::core::option::Option::#tag, &[#(#aliases),*]));
            item.attrs
                .extend((!aliases.is_empty()).then(|| declaration(fact)));
        }
        _ => {}
    }
    item
}

/// Adds each field's facts to it, and gives those for the struct or variant around them.
fn with_fields(
    container: &Container<'_>,
    style: Style,
    fields: &[Field<'_>],
    written: &mut syn::Fields,
) -> Vec<Attribute> {
    let is_named = matches!(style, Style::Struct);
    let is_empty = is_named && fields.iter().all(|field| field.attrs.skip_deserializing());
    let mut around = Vec::from_iter(is_empty.then(|| declaration(quote!(NoFields))));
    for (field, written) in fields.iter().zip(written) {
        let attributes = &field.original.attrs;
        let name = &field.attrs.name().deserialize_name().value;
        if field.attrs.flatten() {
            around.extend((!has_other_schema(attributes)).then(|| flattened(field.ty, None)));
            continue;
        }
        let aliases = field.attrs.aliases().iter().map(|it| &it.value);
        let aliases = Vec::from_iter(aliases.filter(|it| is_named && *it != name).cloned());
        let has_default = !field.attrs.default().is_none() || !container.attrs.default().is_none();
        let facts = member(attributes, field.ty, &aliases, is_named && has_default);
        written.attrs.extend(facts);
        written.attrs.extend(writer(container, field, name));
    }
    around
}

/// Lets the contract test try a `serialize_with` whose schema is still that of the field's type.
fn writer(container: &Container<'_>, field: &Field<'_>, name: &str) -> Option<Attribute> {
    let write = field.attrs.serialize_with()?;
    let (ty, attributes) = (field.ty, &field.original.attrs);
    // The schema's `impl` has none of the bounds that a generic writer may need.
    let can_try = container.generics.params.is_empty()
        && !field.attrs.skip_serializing()
        && !has_other_schema(attributes)
        && !mentioned(attributes, "schemars", &["extend", "transform"]);
    can_try.then(|| {
        declaration(
            quote!(Writer(#name, ::mcp_lathe::__private::schema_of::<#ty>, |sample| {
                #[allow(unused_imports)]
                use ::mcp_lathe::__private::NoParser as _;
                let value = ::mcp_lathe::__private::Parser::<#ty>::PARSE(sample)?;
                #write(&value, ::mcp_lathe::serde_json::value::Serializer).ok()
            })),
        )
    })
}
