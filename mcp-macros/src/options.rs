//! The options inside `#[mcp_tool(...)]`, `#[mcp_prompt(...)]` and `#[mcp_resource(...)]`.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprLit, Lit, LitBool, LitStr, Meta, Token};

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
    pub icons: Vec<Expr>,
    pub scopes: Vec<Expr>,
    pub read_only: Option<LitBool>,
    pub destructive: Option<LitBool>,
    pub idempotent: Option<LitBool>,
    pub open_world: Option<LitBool>,
    /// A variant of `TaskUse`.
    pub task: Option<syn::Ident>,
    pub timeout_ms: Option<u64>,
    pub ttl_ms: Option<u64>,
    pub public: Option<bool>,
    pub uri: Option<LitStr>,
    pub list: Option<syn::Path>,
    pub input_schema: Option<Expr>,
    /// Constant strings that go into the descriptor's field of the same name.
    pub texts: Vec<(syn::Path, Expr)>,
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
            "icons" => self.icons = list(option)?,
            "scopes" => self.scopes = list(option)?,
            "read_only" => self.read_only = Some(flag(option)?),
            "destructive" => self.destructive = Some(flag(option)?),
            "idempotent" => self.idempotent = Some(flag(option)?),
            "open_world" => self.open_world = Some(flag(option)?),
            "task" => self.task = Some(task_use(option)?),
            "timeout" => self.timeout_ms = Some(milliseconds(option)?),
            "ttl" => self.ttl_ms = Some(milliseconds(option)?),
            "cache_scope" => self.public = Some(is_public(option)?),
            "uri" => self.uri = Some(string(option)?),
            "list" => self.list = Some(function_path(option)?),
            "input_schema" => self.input_schema = Some(text(option)?),
            _ => self.texts.push((option.path().clone(), text(option)?)),
        }
        Ok(())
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

pub fn string_literal(expr: &Expr) -> Option<&LitStr> {
    match ungrouped(expr) {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text),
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
    match (option, value(option)) {
        (Meta::Path(path), _) => Ok(LitBool::new(true, syn::spanned::Spanned::span(path))),
        (
            _,
            Ok(Expr::Lit(ExprLit {
                lit: Lit::Bool(flag),
                ..
            })),
        ) => Ok(flag.clone()),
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

fn task_use(option: &Meta) -> syn::Result<syn::Ident> {
    let text = string(option).map(|text| text.value());
    match (option, text.as_deref()) {
        (Meta::Path(_), _) | (_, Ok("optional")) => Ok(quote::format_ident!("Optional")),
        (_, Ok("required")) => Ok(quote::format_ident!("Required")),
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
