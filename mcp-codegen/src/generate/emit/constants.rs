//! Enums whose variants are constants.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::{constant, doc, invocation};
use crate::generate::names::{self, Namespace};
use crate::generate::prose;

pub fn emit(name: &str, docs: TokenStream, values: &[Value]) -> (Vec<TokenStream>, String) {
    let ident = format_ident!("{name}");
    let mut namespace = Namespace::default();
    let variant = |value: &Value| {
        let json = value.to_string();
        let in_words = json.replace('-', "minus ").replace('.', " point ");
        let wanted = names::variant(value.as_str().unwrap_or(&in_words));
        format_ident!("{}", namespace.claim(wanted))
    };
    let variants: Vec<_> = values.iter().map(variant).collect();
    let variant_docs = values.iter().map(|it| doc(&prose::code(&it.to_string())));
    let mut items = vec![quote! {
        #docs
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum #ident { #(#variant_docs #variants,)* }
    }];
    let texts: Option<Vec<&str>> = values.iter().map(Value::as_str).collect();
    if let Some(texts) = texts.filter(|texts| !texts.is_empty()) {
        items.push(quote! {
            impl #ident {
                /// The value as it is written in JSON.
                pub const fn as_str(self) -> &'static str {
                    match self { #(Self::#variants => #texts,)* }
                }
            }
        });
        items.push(quote! {
            impl std::fmt::Display for #ident {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.pad(self.as_str())
                }
            }
        });
    }
    let row = |(value, variant)| format!("{} => {variant}", constant(value));
    let rows: Vec<_> = values.iter().zip(&variants).map(row).collect();
    (items, invocation("constants", name, &rows))
}
