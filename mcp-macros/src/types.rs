//! What the spelling of a type shows.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::VisitMut;
use syn::{GenericArgument, Lifetime, PathArguments, Type, parse_quote_spanned, spanned::Spanned};

/// How a deserialised value reaches the parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Value,
    Reference,
    OptionalReference,
}

fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        other => other,
    }
}

/// The last segment of a path type, and its first type argument.
fn last_segment(ty: &Type) -> Option<(String, Option<&Type>)> {
    let Type::Path(path) = bare(ty) else {
        return None;
    };
    let segment = path.path.segments.last()?;
    let argument = match &segment.arguments {
        PathArguments::AngleBracketed(list) => {
            list.args.iter().find_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            })
        }
        _ => None,
    };
    Some((segment.ident.to_string(), argument))
}

/// Whether it is spelt like one of mcp-lathe's own `FromContext` types.
pub fn looks_supplied(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|(name, argument)| {
        matches!(
            (name.as_str(), argument),
            ("Context", None) | ("State" | "Extension", Some(_))
        )
    })
}

/// Whether the orphan rule lets it implement `FromContext`, as far as its spelling shows.
pub fn may_be_supplied(ty: &Type) -> bool {
    let is_container = matches!(bare(ty), Type::Tuple(_) | Type::Array(_))
        || last_segment(ty).is_some_and(|(name, _)| name == "Option" || name == "Vec");
    !is_container && !is_standard(ty)
}

pub fn is_string(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|(name, _)| name == "String")
}

/// Whether it is an `Option` of something other than an `Option`.
pub fn is_single_option(ty: &Type) -> bool {
    let option = |ty| last_segment(ty).filter(|(name, _)| name == "Option");
    option(ty).is_some_and(|(_, inner)| inner.and_then(option).is_none())
}

/// Whether it consists of standard types, which deserialise exactly what their schemas allow.
pub fn is_standard(ty: &Type) -> bool {
    const NAMES: &str = "bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize \
        String PathBuf Option Box Vec HashMap BTreeMap HashSet BTreeSet \
        std core string option vec collections path";
    !any_word(ty.to_token_stream(), &|word| {
        NAMES.split_whitespace().all(|name| word != name)
    })
}

pub fn is_mutable_reference(ty: &Type) -> bool {
    matches!(bare(ty), Type::Reference(reference) if reference.mutability.is_some())
}

/// The owned type to deserialise for a parameter that may borrow.
pub fn owned(ty: &Type) -> (Type, Passing) {
    if let Type::Reference(reference) = bare(ty) {
        return (owner_of(&reference.elem), Passing::Reference);
    }
    if let Some((name, Some(inner))) = last_segment(ty)
        && name == "Option"
        && let Type::Reference(reference) = bare(inner)
    {
        let owner = owner_of(&reference.elem);
        let optional = parse_quote_spanned!(ty.span()=> ::core::option::Option<#owner>);
        return (optional, Passing::OptionalReference);
    }
    (with_lifetimes(ty, "'static"), Passing::Value)
}

fn owner_of(borrowed: &Type) -> Type {
    let span = borrowed.span();
    match (bare(borrowed), last_segment(borrowed)) {
        (Type::Slice(slice), _) => {
            let element = &slice.elem;
            parse_quote_spanned!(span=> ::std::vec::Vec<#element>)
        }
        (_, Some((name, None))) if name == "str" => {
            parse_quote_spanned!(span=> ::std::string::String)
        }
        (_, Some((name, None))) if name == "Path" => {
            parse_quote_spanned!(span=> <#borrowed as ::std::borrow::ToOwned>::Owned)
        }
        _ => borrowed.clone(),
    }
}

/// Replaces the function's own lifetimes, which the adapter does not declare.
pub fn with_lifetimes(ty: &Type, replacement: &str) -> Type {
    struct Replace<'a>(&'a str);
    impl VisitMut for Replace<'_> {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident != "static" {
                *lifetime = Lifetime::new(self.0, lifetime.span());
            }
        }
    }
    let mut ty = ty.clone();
    Replace(replacement).visit_type_mut(&mut ty);
    ty
}

/// Whether any of the words occurs as an identifier or keyword.
pub fn mentions(tokens: &impl ToTokens, words: &[impl AsRef<str>]) -> bool {
    any_word(tokens.to_token_stream(), &|ident| {
        words.iter().any(|word| ident == word.as_ref())
    })
}

fn any_word(tokens: TokenStream, test: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => test(&ident),
        TokenTree::Group(group) => any_word(group.stream(), test),
        _ => false,
    })
}
