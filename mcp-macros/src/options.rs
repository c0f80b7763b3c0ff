//! The options inside `#[mcp_tool(...)]`, `#[mcp_prompt(...)]` and `#[mcp_resource(...)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Lit, LitBool, LitStr, Meta, Token};

use crate::errors::{Errors, suggestion};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Tool,
    Prompt,
    Resource,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Tool, Self::Prompt, Self::Resource];

    pub fn attribute(self) -> &'static str {
        match self {
            Self::Tool => "mcp_tool",
            Self::Prompt => "mcp_prompt",
            Self::Resource => "mcp_resource",
        }
    }

    /// Its name in `ItemKind` and in `mcp_lathe::kind`.
    pub fn ident(self) -> syn::Ident {
        match self {
            Self::Tool => format_ident!("Tool"),
            Self::Prompt => format_ident!("Prompt"),
            Self::Resource => format_ident!("Resource"),
        }
    }

    fn option_names(self) -> Vec<&'static str> {
        let shared = [
            "name",
            "title",
            "group",
            "description",
            "icons",
            "meta",
            "scopes",
            "timeout",
            "ttl",
            "cache_scope",
        ];
        let own: &[&str] = match self {
            Self::Tool => &[
                "aliases",
                "read_only",
                "destructive",
                "idempotent",
                "open_world",
                "task",
                "input_schema",
                "output_schema",
            ],
            Self::Prompt => &["aliases"],
            Self::Resource => &["uri", "mime_type", "list"],
        };
        [&shared, own].concat()
    }
}

#[derive(Default)]
pub struct Options {
    pub name: Option<Expr>,
    pub description: Option<Expr>,
    pub aliases: Vec<Expr>,
    pub read_only: Option<LitBool>,
    pub destructive: Option<LitBool>,
    pub uri: Option<LitStr>,
    pub list: Option<syn::Path>,
    /// The other options, which go into the descriptor unchecked.
    pub fields: Fields,
}

impl Options {
    pub fn parse(kind: Kind, tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        for (name, option) in known_options(tokens, &kind.option_names(), errors) {
            errors.keep(options.set(&name, &option));
        }
        options
    }

    fn set(&mut self, name: &str, option: &Meta) -> syn::Result<()> {
        match name {
            "name" => self.name = Some(text(option)?),
            "description" => self.description = Some(text(option)?),
            "aliases" => self.aliases = list(option)?,
            "read_only" => self.read_only = Some(flag(option)?),
            "destructive" => self.destructive = Some(flag(option)?),
            "uri" => self.uri = Some(string(option)?),
            "list" => self.list = Some(function_path(option)?),
            "icons" | "scopes" => self.fields.list(name, &list(option)?),
            "idempotent" | "open_world" => self.fields.some(name, flag(option)?),
            "task" => self.fields.some(name, task_use(option)?),
            "timeout" => self.fields.some("timeout_ms", milliseconds(option)?),
            "ttl" => self.fields.some("ttl_ms", milliseconds(option)?),
            "cache_scope" => self.fields.some("public", is_public(option)?),
            _ => self.fields.some(name, text(option)?),
        }
        Ok(())
    }
}

/// The fields in which a `Definition` differs from the blank one, each as `name: value,`.
#[derive(Clone, Default)]
pub struct Fields(pub TokenStream);

impl Fields {
    fn some(&mut self, name: &str, value: impl ToTokens) {
        self.optional(name, Some(value));
    }

    pub fn optional(&mut self, name: &str, value: Option<impl ToTokens>) {
        let name = format_ident!("{name}");
        let field = value.map(|value| quote!(#name: __lathe::Some(#value),));
        self.0.extend(field);
    }

    pub fn list(&mut self, name: &str, values: &[impl ToTokens]) {
        let name = format_ident!("{name}");
        if !values.is_empty() {
            self.0.extend(quote!(#name: &[#(#values),*],));
        }
    }
}

/// Splits a list of options, and reports those that are unknown or repeated.
pub fn known_options(
    tokens: TokenStream,
    known: &[&str],
    errors: &mut Errors,
) -> Vec<(String, Meta)> {
    let parsed = Punctuated::<Meta, Token![,]>::parse_terminated
        .parse2(tokens)
        .map_err(|error| {
            Error::new(
                error.span(),
                "options are `name` or `name = value`, with commas between",
            )
        });
    let mut options: Vec<(String, Meta)> = Vec::new();
    for option in errors.keep(parsed).unwrap_or_default() {
        let name = option_name(&option);
        if !known.contains(&name.as_str()) {
            errors.add(
                option.path(),
                format!("unknown option `{name}`; {}", suggestion(&name, known)),
            );
        } else if options.iter().any(|(earlier, _)| *earlier == name) {
            errors.add(
                option.path(),
                format!("`{name}` is given twice; remove one"),
            );
        } else {
            options.push((name, option));
        }
    }
    options
}

fn option_name(option: &Meta) -> String {
    option.path().to_token_stream().to_string()
}

fn expected(option: &Meta, form: &str) -> Error {
    Error::new_spanned(option, format!("write `{} = {form}`", option_name(option)))
}

pub fn value(option: &Meta) -> syn::Result<&Expr> {
    match option {
        Meta::NameValue(pair) => Ok(ungrouped(&pair.value)),
        _ => Err(expected(option, "…")),
    }
}

/// Sees through the invisible group that `macro_rules!` puts around an expression.
fn ungrouped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => ungrouped(&group.expr),
        other => other,
    }
}

fn literal(expr: &Expr) -> Option<&Lit> {
    match ungrouped(expr) {
        Expr::Lit(literal) => Some(&literal.lit),
        _ => None,
    }
}

pub fn string_literal(expr: &Expr) -> Option<&LitStr> {
    match literal(expr)? {
        Lit::Str(text) => Some(text),
        _ => None,
    }
}

pub fn string(option: &Meta) -> syn::Result<LitStr> {
    let text = value(option).ok().and_then(string_literal);
    text.cloned().ok_or_else(|| expected(option, "\"…\""))
}

/// A constant string expression. The compiler checks all but literals.
fn text(option: &Meta) -> syn::Result<Expr> {
    match value(option) {
        Ok(Expr::Lit(_)) | Err(_) => string(option).map(|text| syn::parse_quote!(#text)),
        Ok(other) => Ok(other.clone()),
    }
}

pub fn function_path(option: &Meta) -> syn::Result<syn::Path> {
    match value(option) {
        Ok(Expr::Path(function)) => Ok(function.path.clone()),
        _ => Err(expected(option, "function_name")),
    }
}

fn list(option: &Meta) -> syn::Result<Vec<Expr>> {
    match value(option) {
        Ok(Expr::Array(array)) => Ok(array.elems.iter().cloned().collect()),
        _ => Err(expected(option, "[\"…\"]")),
    }
}

fn flag(option: &Meta) -> syn::Result<LitBool> {
    match (option, value(option).ok().and_then(literal)) {
        (Meta::Path(path), _) => Ok(LitBool::new(true, syn::spanned::Spanned::span(path))),
        (_, Some(Lit::Bool(flag))) => Ok(flag.clone()),
        _ => Err(expected(option, "true")),
    }
}

fn milliseconds(option: &Meta) -> syn::Result<u64> {
    let text = string(option).map_err(|_| expected(option, "\"30s\""))?;
    humantime::parse_duration(&text.value())
        .ok()
        .and_then(|duration| u64::try_from(duration.as_millis()).ok())
        .ok_or_else(|| {
            Error::new_spanned(
                text,
                "not a duration; write it like \"250ms\", \"30s\", \"5m\" or \"1h 30m\"",
            )
        })
}

fn task_use(option: &Meta) -> syn::Result<TokenStream> {
    let text = string(option).map(|text| text.value());
    match (option, text.as_deref()) {
        (Meta::Path(_), _) | (_, Ok("optional")) => Ok(quote!(__lathe::TaskUse::Optional)),
        (_, Ok("required")) => Ok(quote!(__lathe::TaskUse::Required)),
        _ => Err(Error::new_spanned(
            option,
            "write `task`, or `task = \"required\"`",
        )),
    }
}

fn is_public(option: &Meta) -> syn::Result<bool> {
    let scope = string(option)?;
    match scope.value().as_str() {
        "public" => Ok(true),
        "private" => Ok(false),
        _ => Err(Error::new_spanned(
            scope,
            "a cache scope is \"public\" or \"private\"",
        )),
    }
}
