//! Structs, with their constants and constructors.

use std::collections::HashMap;

use heck::ToShoutySnakeCase;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use serde_json::Value;

use super::{Module, constant, doc, invocation, literal, type_text};
use crate::generate::names::{self, Namespace};
use crate::generate::prose;
use crate::generate::shape::{Object, Shape};

pub fn emit(
    module: &Module,
    name: &str,
    docs: TokenStream,
    object: &Object,
) -> (Vec<TokenStream>, String) {
    let ident = format_ident!("{name}");
    let mut namespace = Namespace::with(["extra"]);
    let (mut declarations, mut parameters, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let mut rows = Vec::new();
    let mut derives_default = true;
    let constants = object.constants();
    // The required fields come first, in the schema's order.
    let position: HashMap<&String, usize> = object.required.iter().zip(0..).collect();
    let mut fields: Vec<_> = object.members.iter().zip(&module.types[name]).collect();
    fields.retain(|((name, _), _)| !constants.contains_key(name.as_str()));
    fields.sort_by_key(|((name, _), _)| position.get(name).copied().unwrap_or(usize::MAX));
    for ((name, member), exact) in fields {
        let ident = format_ident!("{}", namespace.claim(names::field(name)));
        let required = position.contains_key(name);
        let docs = module.docs(&member.prose, &format!("The {} member.", prose::code(name)));
        if required {
            let [parameter, value] = module.parameter(&ident, &member.shape, exact);
            declarations.push(quote!(#docs pub #ident: #exact));
            parameters.push(quote!(#ident: #parameter));
            values.push(value);
        } else {
            let is_text = *member.shape.resolve(module.definitions) == Shape::String;
            let implied = member.implied.as_ref().filter(|_| is_text);
            derives_default &= implied.is_none();
            let value = implied.map_or(quote!(None), |text| quote!(Some(#text.to_owned())));
            declarations.push(quote!(#docs pub #ident: Option<#exact>));
            values.push(quote!(#ident: #value));
        }
        let role = if required { "required" } else { "optional" };
        let (key, exact) = (literal(name), type_text(exact));
        rows.push(format!("{role} {key} => {ident}: {exact}"));
    }

    let (mut fixed, mut implied) = (Vec::new(), Vec::new());
    for (name, value) in constants {
        let row = format!("{} = {}", literal(name), constant(value));
        if object.required.iter().any(|it| it == name) {
            fixed.push(format!("constant {row}"));
            continue;
        }
        let omit = format!("omit_{}", names::field(name).trim_end_matches('_'));
        let omit = format_ident!("{}", namespace.claim(omit));
        let [name, value] = [name, &value.to_string()].map(prose::code);
        let docs = doc(&format!(
            "Leaves out {name}, which then still means {value}."
        ));
        declarations.push(quote!(#docs pub #omit: bool));
        values.push(quote!(#omit: false));
        implied.push(format!("implied {row} unless {omit}"));
    }

    let extra = &module.types[name][object.members.len()];
    rows.push(format!("other => {}", type_text(extra)));
    let derive = (parameters.is_empty() && derives_default).then(|| quote!(Default,));
    let constants = associated_constants(object);
    let mut items = vec![
        quote! {
            #docs
            #[derive(Clone, Debug, #derive PartialEq)]
            pub struct #ident {
                #(#declarations,)*
                /// The members that the schema does not name.
                pub extra: #extra,
            }
        },
        quote! {
            impl #ident {
                #(#constants)*
                /// Makes one from its required members.
                pub fn new(#(#parameters),*) -> Self {
                    Self { #(#values,)* extra: Default::default() }
                }
            }
        },
    ];
    if parameters.is_empty() && !derives_default {
        items.push(quote!(impl Default for #ident { fn default() -> Self { Self::new() } }));
    }
    let rows = [fixed, implied, rows].concat();
    (items, invocation("object", name, &rows))
}

fn associated_constants(object: &Object) -> Vec<TokenStream> {
    let mut namespace = Namespace::default();
    let item = |(name, value): (&str, &Value)| {
        let (kind, value) = match value {
            Value::String(text) => (quote!(&'static str), Literal::string(text)),
            other => (quote!(i128), Literal::i64_unsuffixed(other.as_i64()?)),
        };
        let wanted = names::field(name).to_shouty_snake_case();
        let ident = format_ident!("{}", namespace.claim(wanted));
        let docs = doc(&format!("The value of {}.", prose::code(name)));
        Some(quote!(#docs pub const #ident: #kind = #value;))
    };
    object.constants().into_iter().filter_map(item).collect()
}
