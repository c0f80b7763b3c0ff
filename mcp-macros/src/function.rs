//! An annotated function or method.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Expr, FnArg, GenericParam, Ident, ReceiverKind, ReturnType, Safety, Signature, Type,
};

use crate::errors::Errors;
use crate::options::{Kind, Options, string_literal, value};
use crate::parameter::{Argument, Parameter, decide_by_name};
use crate::template::Template;
use crate::types;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    Reference,
    Shared,
}

pub struct Function {
    pub kind: Kind,
    pub ident: Ident,
    pub options: Options,
    pub template: Option<Template>,
    pub docs: Option<TokenStream>,
    pub is_async: bool,
    pub receiver: Option<Receiver>,
    pub parameters: Vec<Parameter>,
    pub returns: Type,
    /// Names that a nested item cannot use: `Self` and the parameters of the `impl` block. Empty outside one.
    pub generic_names: Vec<String>,
}

impl Function {
    /// Reads a function, and leaves its signature as the compiler accepts it.
    pub fn take(
        kind: Kind,
        options: TokenStream,
        attributes: &[Attribute],
        signature: &mut Signature,
        generic_names: &[String],
        errors: &mut Errors,
    ) -> Self {
        let errors_before = errors.count();
        let options = Options::parse(kind, options, errors);
        if kind == Kind::Resource && options.uri.is_none() && errors.count() == errors_before {
            errors.add(
                &signature.ident,
                "a resource needs a URI; write `#[mcp_resource(uri = \"notes://{id}\")]`",
            );
        }
        for generic in &signature.generics.params {
            if !matches!(generic, GenericParam::Lifetime(_)) {
                errors.add(generic, "a schema needs concrete types; move this parameter to an `#[mcp_tools]` impl, or remove it");
            }
        }
        if let Safety::Unsafe(keyword) = &signature.safety {
            errors.add(
                keyword,
                "clients cannot uphold an `unsafe` contract; make the function safe",
            );
        }
        let mut receiver = None;
        let mut parameters = Vec::new();
        for input in &mut signature.inputs {
            match input {
                FnArg::Typed(typed) => {
                    parameters.push(Parameter::take(typed, generic_names, errors))
                }
                FnArg::Receiver(this) => match &this.kind {
                    ReceiverKind::Reference(_, _, None) => receiver = Some(Receiver::Reference),
                    ReceiverKind::Typed(_, ty) if types::mentions(ty, &["Arc"]) => {
                        receiver = Some(Receiver::Shared)
                    }
                    _ => errors.add(
                        this,
                        "calls run concurrently; take `&self`, and keep what changes in a `Mutex`",
                    ),
                },
            }
        }
        let returns = match &signature.output {
            ReturnType::Default => syn::parse_quote!(()),
            ReturnType::Type(_, ty) => types::with_lifetimes(ty, "'_"),
        };
        if types::mentions(&returns, &["impl"]) {
            errors.add(
                &returns,
                "a schema needs a concrete type; replace `impl Trait`",
            );
        }
        let uri = options.uri.as_ref();
        let template = uri.and_then(|uri| errors.keep(Template::parse(uri)));
        decide_by_name(&mut parameters, template.as_ref());
        Self {
            kind,
            ident: signature.ident.clone(),
            template,
            options,
            docs: description(attributes),
            is_async: signature.asyncness.is_some(),
            receiver,
            parameters,
            returns,
            generic_names: generic_names.to_vec(),
        }
    }

    pub fn is_in_impl(&self) -> bool {
        !self.generic_names.is_empty()
    }

    pub fn name(&self) -> Expr {
        let own = syn::LitStr::new(&self.ident.unraw().to_string(), self.ident.span());
        self.options
            .name
            .clone()
            .unwrap_or_else(|| syn::parse_quote!(#own))
    }

    /// The parameters that the client supplies or may supply, with their types.
    pub fn arguments(&self) -> impl Iterator<Item = (&Argument, &Type)> {
        let parameters = self.parameters.iter();
        parameters.filter_map(|it| Some((it.argument.as_ref()?, &it.ty)))
    }

    /// The undecided ones among [`Self::arguments`], each with its index there.
    pub fn undecided(&self) -> impl Iterator<Item = (usize, &Argument, &Type)> {
        let arguments = self.arguments().enumerate();
        arguments.filter_map(|(index, (it, ty))| it.is_undecided.then_some((index, it, ty)))
    }
}

fn doc_lines(attributes: &[Attribute]) -> impl Iterator<Item = &Expr> {
    let docs = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"));
    docs.filter_map(|attribute| value(&attribute.meta).ok())
}

/// Whether schemars would take the first line of the doc comment for a title.
pub fn starts_with_heading(attributes: &[Attribute]) -> bool {
    let mut lines = doc_lines(attributes).map(|line| Some(string_literal(line)?.value()));
    let first = lines.find(|line| line.as_ref().is_none_or(|text| !text.trim().is_empty()));
    first.is_some_and(|line| line.is_none_or(|text| text.trim_start().starts_with('#')))
}

/// Doc comments as one constant string expression.
pub fn description(attributes: &[Attribute]) -> Option<TokenStream> {
    let lines = Vec::from_iter(doc_lines(attributes));
    let line_text = |line: &Expr| {
        let text = string_literal(line)?.value();
        let text = text.strip_prefix(' ').unwrap_or(&text);
        Some(text.trim_end().to_owned())
    };
    let texts: Option<Vec<_>> = lines.iter().map(|line| line_text(line)).collect();
    match texts {
        Some(texts) if texts.is_empty() => None,
        Some(texts) => Some(texts.join("\n").trim().to_token_stream()),
        // `#[doc = include_str!(…)]` has no text yet.
        None => {
            let lines = lines
                .iter()
                .map(|line| line_text(line).map_or_else(|| quote!(#line), |text| quote!(#text)));
            Some(quote!(::core::concat!(#(#lines, "\n"),*).trim_ascii()))
        }
    }
}
