//! One parameter of an annotated function, with its attributes.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, LitStr, Meta, Pat, PatType, Token, Type};

use crate::errors::Errors;
use crate::options::{function_path, known_options, string, value};
use crate::template::Template;
use crate::types::{self, Passing};

pub struct Parameter {
    /// The type as the adapter holds it: never a reference.
    pub ty: Type,
    pub passing: Passing,
    /// `None` if only the server can supply it.
    pub argument: Option<Argument>,
}

#[derive(Default)]
pub struct Argument {
    /// The key in the argument object.
    pub name: String,
    pub pattern: TokenStream,
    pub docs: Vec<Attribute>,
    /// `#[serde]` and `#[schemars]`, to be repeated on a struct field.
    pub forwarded: Vec<Attribute>,
    pub default: Option<DefaultValue>,
    pub header: Option<LitStr>,
    pub complete: Option<syn::Path>,
    /// Whether the type's fields are the arguments.
    pub flatten: bool,
    pub aliases: Vec<Meta>,
    /// Whether the server supplies it instead if its type implements `FromContext`.
    /// A macro cannot see that, so the expansion leaves the decision to the compiler.
    pub is_undecided: bool,
}

pub enum DefaultValue {
    OfType,
    Given(Box<Expr>),
}

impl Parameter {
    /// Reads a parameter, and takes off it the attributes that the compiler would not know.
    pub fn take(input: &mut PatType, generic_names: &[String], errors: &mut Errors) -> Self {
        let is_ours = |attribute: &mut Attribute| {
            ["arg", "doc", "serde", "schemars"]
                .iter()
                .any(|name| attribute.path().is_ident(name))
        };
        let attributes: Vec<_> = input.attrs.extract_if(.., is_ours).collect();
        if let Some(cfg) = input.attrs.iter().find(|it| it.path().is_ident("cfg")) {
            errors.add(
                cfg,
                "a parameter cannot be conditional; put `#[cfg]` on the function",
            );
        }
        if types::is_mutable_reference(&input.ty) {
            errors.add(&input.ty, "an argument cannot be `&mut`; take it by value");
        } else if types::mentions(&input.ty, &["impl"]) {
            errors.add(
                &input.ty,
                "a schema needs a concrete type; replace `impl Trait`",
            );
        }
        let (ty, passing) = types::owned(&input.ty);
        let is_marked = attributes.iter().any(|it| it.path().is_ident("arg"));
        let mut argument = Argument::parse(&input.pat, attributes, errors);
        let looks_supplied = !is_marked && types::looks_supplied(&ty);
        let has_attributes = is_marked || !argument.is_plain();
        // The constant that tests for the trait cannot name a generic parameter, so spelling decides there.
        let is_generic = types::mentions(&ty, generic_names);
        argument.is_undecided = !is_generic
            && !argument.flatten
            && (looks_supplied || (!has_attributes && types::may_be_supplied(&ty)));
        Self {
            ty,
            passing,
            argument: (!(is_generic && looks_supplied)).then_some(argument),
        }
    }
}

fn arguments(parameters: &[Parameter]) -> impl Iterator<Item = &Argument> {
    parameters.iter().flat_map(|it| &it.argument)
}

/// Decides each undecided parameter that only one side can supply.
///
/// A client cannot send one that has no key of its own. A resource's arguments are its URI's variables.
pub fn decide_by_name(parameters: &mut [Parameter], template: Option<&Template>) {
    let has_flattened = arguments(parameters).any(|it| it.flatten);
    let template = template.filter(|_| !has_flattened);
    for index in 0..parameters.len() {
        let Some(mut argument) = parameters[index].argument.take_if(|it| it.is_undecided) else {
            continue;
        };
        let looks_supplied = types::looks_supplied(&parameters[index].ty);
        let takes_its_key = |other: &Argument| match other.flatten {
            // serde gives such a field only the keys that no other field is named after.
            true => looks_supplied && other.is_custom(),
            false => other.has_key(&argument.name) && (looks_supplied || !other.is_undecided),
        };
        let is_supplied = argument.name.is_empty()
            || arguments(parameters).any(takes_its_key)
            || template.is_some_and(|it| !it.variables.contains(&argument.name));
        argument.is_undecided = template.is_none();
        parameters[index].argument = (!is_supplied).then_some(argument);
    }
}

impl Argument {
    fn parse(pattern: &Pat, attributes: Vec<Attribute>, errors: &mut Errors) -> Self {
        let mut argument = Self {
            pattern: pattern.to_token_stream(),
            ..Self::default()
        };
        if let Pat::Ident(binding) = pattern {
            // The underscore only silences the compiler.
            let name = binding.ident.unraw().to_string();
            argument.name = name.trim_start_matches('_').to_owned();
        }
        for attribute in attributes {
            if attribute.path().is_ident("doc") {
                argument.docs.push(attribute);
            } else if attribute.path().is_ident("arg") {
                argument.read_arg(attribute, errors);
            } else {
                argument.read_forwarded(attribute);
            }
        }
        argument
    }

    fn read_arg(&mut self, attribute: Attribute, errors: &mut Errors) {
        let tokens = match attribute.meta {
            Meta::Path(_) => return,
            Meta::List(list) => list.tokens,
            Meta::NameValue(pair) => return errors.add(pair, "write `#[arg(option = value)]`"),
        };
        let known = ["default", "header", "complete", "flatten"];
        for (name, option) in known_options(tokens, &known, errors) {
            match name.as_str() {
                "default" => {
                    let given =
                        value(&option).map(|value| DefaultValue::Given(Box::new(value.clone())));
                    self.default = Some(given.unwrap_or(DefaultValue::OfType));
                }
                "header" => self.header = errors.keep(string(&option)),
                "complete" => self.complete = errors.keep(function_path(&option)),
                _ => self.flatten = true,
            }
        }
    }

    /// Notes what `#[serde]` says about the key. serde itself reports what is malformed.
    fn read_forwarded(&mut self, mut attribute: Attribute) {
        let parsed = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
        if attribute.path().is_ident("serde")
            && let (Ok(options), Meta::List(list)) = (parsed, &mut attribute.meta)
        {
            let mut kept = Punctuated::<Meta, Token![,]>::new();
            for option in options {
                if option.path().is_ident("flatten") {
                    self.flatten = true;
                } else if let (true, Ok(name)) = (option.path().is_ident("rename"), string(&option))
                {
                    self.name = name.value();
                } else {
                    if option.path().is_ident("alias") {
                        self.aliases.push(option.clone());
                    }
                    kept.push(option);
                }
            }
            if kept.is_empty() {
                return;
            }
            list.tokens = kept.into_token_stream();
        }
        self.forwarded.push(attribute);
    }

    /// Whether an attribute replaces `Deserialize` or `JsonSchema`, so that the type may lack them.
    pub fn is_custom(&self) -> bool {
        self.forwards(&[
            "with",
            "deserialize_with",
            "schema_with",
            "skip",
            "skip_deserializing",
        ])
    }

    fn forwards(&self, words: &[&str]) -> bool {
        self.forwarded.iter().any(|it| types::mentions(it, words))
    }

    /// Whether its attributes change only its schema and its default.
    pub fn is_read_as_its_type(&self) -> bool {
        let is_serde = |attribute: &Attribute| attribute.path().is_ident("serde");
        !self.is_custom() && !self.forwarded.iter().any(is_serde)
    }

    /// The key that the nth argument is read under. The runtime gathers a flattened one's members there.
    pub fn key(&self, index: usize) -> String {
        match self.flatten {
            true => format!("\0{index}"),
            false => self.name.clone(),
        }
    }

    pub fn alias_names(&self) -> Vec<String> {
        let names = self.aliases.iter().flat_map(string);
        names.map(|name| name.value()).collect()
    }

    fn has_key(&self, key: &str) -> bool {
        self.name == key || self.alias_names().iter().any(|alias| alias == key)
    }

    pub fn has_default(&self) -> bool {
        self.default.is_some() || self.forwards(&["default"])
    }

    /// Whether a name, a type and a description say everything about it.
    pub fn is_plain(&self) -> bool {
        self.forwarded.is_empty() && self.default.is_none() && self.header.is_none()
    }
}
