//! Rules that span several options or parameters.

use syn::LitStr;

use crate::errors::{Errors, suggestion};
use crate::function::Function;
use crate::options::{Kind, string_literal};
use crate::parameter::{Argument, DefaultValue};
use crate::types::mentions;

pub fn function(function: &Function, errors: &mut Errors) {
    let options = &function.options;
    if function.kind == Kind::Tool {
        let name = function.name();
        let names = options.aliases.iter().chain([&name]);
        for name in names.filter_map(string_literal) {
            tool_name(name, errors);
        }
    }
    if let (Some(read_only), Some(destructive)) = (&options.read_only, &options.destructive)
        && read_only.value
        && destructive.value
    {
        errors.add(
            destructive,
            "a read-only tool destroys nothing; remove `read_only` or `destructive`",
        );
    }
    let mut earlier: Vec<&Argument> = Vec::new();
    for (current, _) in function.arguments() {
        argument(function.kind, current, &earlier, errors);
        earlier.push(current);
    }
    resource(function, &earlier, errors);
    defaults(function, errors);
}

/// serde takes a default from a free function, which cannot see the `impl` block's generics.
fn defaults(function: &Function, errors: &mut Errors) {
    let generic_names = &function.generic_names;
    for (argument, ty) in function.arguments() {
        if let Some(DefaultValue::Given(value)) = &argument.default
            && (mentions(value, generic_names) || mentions(ty, generic_names))
        {
            errors.add(value, "a default cannot depend on `Self` or a generic parameter; name the type, or take an `Option`");
        }
    }
}

fn tool_name(name: &LitStr, errors: &mut Errors) {
    let text = name.value();
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if !(1..=128).contains(&text.len()) || !text.chars().all(allowed) {
        errors.add(
            name,
            "a tool name has 1 to 128 characters out of A-Z, a-z, 0-9, `_`, `-` and `.`",
        );
    }
}

fn argument(kind: Kind, argument: &Argument, earlier: &[&Argument], errors: &mut Errors) {
    let has_same_name = |other: &&Argument| !other.flatten && other.name == argument.name;
    if !argument.flatten && argument.name.is_empty() {
        errors.add(&argument.pattern, "an argument needs a name; write `name: Type`, or `#[arg(flatten)]` to use the type's fields");
    } else if !argument.flatten && earlier.iter().any(has_same_name) {
        errors.add(
            &argument.pattern,
            format!("two arguments are named `{}`; rename one", argument.name),
        );
    }
    if let (Kind::Tool, Some(complete)) = (kind, &argument.complete) {
        errors.add(
            complete,
            "the protocol completes arguments of prompts and resources only; remove `complete`",
        );
    }
    let Some(header) = &argument.header else {
        return;
    };
    let name = header.value();
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    let taken = earlier
        .iter()
        .filter_map(|other| other.header.as_ref())
        .any(|other| other.value().eq_ignore_ascii_case(&name));
    if kind != Kind::Tool {
        errors.add(
            header,
            "only arguments of tools are mirrored in headers; remove `header`",
        );
    } else if name.is_empty() || !name.chars().all(is_token) {
        errors.add(header, "not a header name; use letters, digits and `-`");
    } else if taken {
        errors.add(
            header,
            "another argument has this header, and case does not count; rename one",
        );
    }
    if let Some(alias) = argument.aliases.last() {
        errors.add(
            alias,
            "a value sent under an alias would bypass its header; remove `alias` or `header`",
        );
    }
}

fn resource(function: &Function, arguments: &[&Argument], errors: &mut Errors) {
    let (Some(uri), Some(template)) = (&function.options.uri, &function.template) else {
        return;
    };
    if let (Some(list), true) = (&function.options.list, template.variables.is_empty()) {
        errors.add(list, "a fixed URI lists itself; remove `list`");
    }
    if arguments.iter().any(|argument| argument.flatten) {
        return;
    }
    let mut unmatched = arguments.to_vec();
    unmatched.retain(|it| !template.variables.contains(&it.name));
    let spare = Vec::from_iter(unmatched.iter().map(|it| it.name.as_str()));
    let is_missing = |name: &&String| arguments.iter().all(|it| it.name != **name);
    let missing = Vec::from_iter(template.variables.iter().filter(is_missing));
    for name in &missing {
        let fix = if spare.is_empty() {
            format!("add `{name}: String`")
        } else {
            suggestion(name, &spare)
        };
        errors.add(
            uri,
            format!("no parameter takes the variable `{name}`; {fix}"),
        );
    }
    if missing.is_empty() {
        for argument in unmatched {
            errors.add(
                &argument.pattern,
                format!(
                    "nothing supplies this parameter; add `{{{}}}` to the URI",
                    argument.name
                ),
            );
        }
    }
}
