//! Enums whose variants hold a value.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Module, doc, invocation, literal, type_text};
use crate::generate::names::{self, Namespace};
use crate::generate::shape::{Definitions, IntegerRange, Origin, Shape, discriminator};

pub fn emit(
    module: &Module,
    name: &str,
    docs: TokenStream,
    shapes: &[Shape],
) -> (Vec<TokenStream>, String) {
    let Module { definitions, .. } = module;
    let (ident, types) = (format_ident!("{name}"), &module.types[name]);
    let count = |test: fn(&Shape) -> bool| shapes.iter().filter(|it| test(it)).count();
    let arrays = count(|it| matches!(it, Shape::Array(_)));
    let integers = count(|it| matches!(it, Shape::Integer(_)));
    let mut namespace = Namespace::default();
    let variant = |shape| {
        let wanted = variant_name(shape, name, arrays > 1, definitions);
        format_ident!("{}", namespace.claim(wanted))
    };
    let variants: Vec<_> = shapes.iter().map(variant).collect();
    let variant_docs = shapes.iter().map(|shape| doc(&describe(shape)));
    let is_key =
        |shape: &Shape| matches!(shape, Shape::String | Shape::Integer(_) | Shape::Boolean);
    let key_traits = shapes.iter().all(is_key).then(|| quote!(, Eq, Hash));
    let mut items = vec![quote! {
        #docs
        #[derive(Clone, Debug, PartialEq #key_traits)]
        pub enum #ident { #(#variant_docs #variants(#types),)* }
    }];

    let targets = Vec::from_iter(shapes.iter().map(|it| without_aliases(it, definitions)));
    let mut uses: HashMap<&Shape, usize> = HashMap::new();
    for target in &targets {
        *uses.entry(target).or_default() += 1;
    }
    for ((variant, exact), target) in variants.iter().zip(types).zip(&targets) {
        // Two aliases of one type would give conflicting impls.
        if uses[target] > 1 {
            continue;
        }
        let mut convert = |from: TokenStream, value: TokenStream| {
            items.push(quote! {
                impl From<#from> for #ident {
                    fn from(value: #from) -> Self { Self::#variant(#value) }
                }
            });
        };
        convert(quote!(#exact), quote!(value));
        match target {
            Shape::String => convert(quote!(&str), quote!(value.into())),
            Shape::Integer(IntegerRange::Either) | Shape::Number if integers < 2 => {
                for from in [quote!(i32), quote!(i64), quote!(u64)] {
                    convert(from, quote!(value.into()));
                }
            }
            _ => {}
        }
    }

    let row = |(variant, exact)| format!("{variant}({})", type_text(exact));
    let mut rows: Vec<_> = variants.iter().zip(types).map(row).collect();
    let objects: Option<Vec<_>> = shapes.iter().map(|it| it.as_struct(definitions)).collect();
    let choice = match objects.as_deref().map(discriminator) {
        Some(Some((member, tags))) => {
            for (row, tag) in rows.iter_mut().zip(tags) {
                *row = format!("{} => {row}", literal(tag));
            }
            literal(member)
        }
        Some(None) => "members".to_owned(),
        None => "kind".to_owned(),
    };
    let head = format!("{name} by {choice}");
    (items, invocation("union", &head, &rows))
}

fn variant_name(shape: &Shape, union: &str, name_items: bool, definitions: &Definitions) -> String {
    match shape {
        Shape::Ref(name) => match (&definitions[name].origin, name.strip_prefix(union)) {
            (Origin::Inline { .. }, Some(own)) if !own.is_empty() => names::variant(own),
            _ => name.clone(),
        },
        Shape::Array(items) if name_items => {
            variant_name(items, union, false, definitions) + "Array"
        }
        _ => name_and_docs(shape).0.to_owned(),
    }
}

fn describe(shape: &Shape) -> String {
    match shape {
        Shape::Ref(name) => format!("See [`{name}`]."),
        _ => name_and_docs(shape).1.to_owned(),
    }
}

/// The name and documentation of a variant that holds no named type.
fn name_and_docs(shape: &Shape) -> (&'static str, &'static str) {
    match shape {
        Shape::Array(_) => ("Array", "An array."),
        Shape::Object(_) => ("Object", "An object."),
        Shape::Boolean => ("Boolean", "A boolean."),
        Shape::Integer(_) => ("Integer", "An integer."),
        Shape::Number | Shape::Float => ("Number", "A number."),
        Shape::String => ("String", "A string."),
        _ => ("Value", "Any value."),
    }
}

/// The shape with its type aliases expanded, as the compiler compares types.
fn without_aliases(shape: &Shape, definitions: &Definitions) -> Shape {
    match shape {
        Shape::Ref(name) if !definitions[name].shape.is_nominal() => {
            without_aliases(&definitions[name].shape, definitions)
        }
        _ => {
            let mut shape = shape.clone();
            for child in shape.children_mut() {
                *child = without_aliases(child, definitions);
            }
            shape
        }
    }
}
