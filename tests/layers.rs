//! Each module imports only those that are declared before it, in `lib.rs` and in the client.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

type ModulePath = Vec<String>;

/// The modules whose children are layers. The empty one is the crate.
const ORDERED: [&[&str]; 4] = [
    &[],
    &["client"],
    &["client", "transport"],
    &["client", "oauth"],
];

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The text of a module without its unit tests.
fn source(module: &[String]) -> String {
    let path = source_folder().join(module.join("/"));
    let files = [
        path.join("lib.rs"),
        path.join("mod.rs"),
        path.with_extension("rs"),
    ];
    let text = files
        .iter()
        .find_map(|file| std::fs::read_to_string(file).ok());
    let text = text.unwrap_or_else(|| panic!("no file for {module:?}"));
    text.split("\n#[cfg(test)]").next().unwrap().to_owned()
}

/// The modules that `module` declares in files of their own, in order.
fn children(module: &[String]) -> Vec<String> {
    let declared = |line: &str| Some(line.strip_suffix(';')?.split_once("mod ")?.1.to_owned());
    source(module)
        .lines()
        .filter(|line| !line.starts_with(['/', ' ']))
        .filter_map(declared)
        .collect()
}

fn descendants(module: ModulePath) -> Vec<ModulePath> {
    let child = |name| descendants([&module[..], &[name]].concat());
    children(&module)
        .into_iter()
        .flat_map(child)
        .chain([module.clone()])
        .collect()
}

/// Adds each path that goes on from `base` with these tokens. Braces make several.
fn expand(mut base: ModulePath, tokens: &[TokenTree], paths: &mut Vec<ModulePath>) {
    match tokens {
        [TokenTree::Group(group), ..] => {
            let tokens = Vec::from_iter(group.stream());
            let items = tokens.split(|token| token.to_string() == ",");
            return items.for_each(|item| expand(base.clone(), item, paths));
        }
        [TokenTree::Ident(name), ..] if name == "crate" => base.clear(),
        [TokenTree::Ident(name), ..] if name == "super" => drop(base.pop()),
        [TokenTree::Ident(name), ..] if name != "self" => base.push(name.to_string()),
        _ => {}
    }
    match tokens {
        [_, a, b, rest @ ..] if format!("{a}{b}") == "::" => expand(base, rest, paths),
        _ => paths.push(base),
    }
}

/// The paths in `code` that start with one of `roots`, as seen from `module`.
fn paths(code: TokenStream, module: &[String], roots: &[&str]) -> Vec<ModulePath> {
    let (tokens, mut found) = (Vec::from_iter(code), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let before = index
            .checked_sub(1)
            .map(|it| tokens[it].to_string())
            .unwrap_or_default();
        match token {
            TokenTree::Group(group) if before != "pub" => {
                found.extend(paths(group.stream(), module, roots))
            }
            // `$crate` is in the output of a macro.
            TokenTree::Ident(name)
                if roots.iter().any(|root| name == root) && before != ":" && before != "$" =>
            {
                expand(module.to_vec(), &tokens[index..], &mut found);
            }
            _ => {}
        }
    }
    found
}

/// Each import of the crate, with the names that `lib.rs` re-exports traced to their modules.
fn imports() -> Vec<(ModulePath, ModulePath)> {
    let layers = children(&[]);
    let roots = Vec::from_iter(layers.iter().map(String::as_str));
    let exported = paths(source(&[]).parse().unwrap(), &[], &roots).into_iter();
    let exported: HashMap<_, _> = exported
        .map(|path| (path[path.len() - 1].clone(), path))
        .collect();
    let mut imports = Vec::new();
    for module in descendants(Vec::new())
        .into_iter()
        .filter(|it| !it.is_empty())
    {
        for path in paths(
            source(&module).parse().unwrap(),
            &module,
            &["crate", "super"],
        ) {
            let original = path
                .first()
                .filter(|it| !layers.contains(it))
                .and_then(|it| exported.get(it));
            imports.push((module.clone(), original.cloned().unwrap_or(path)));
        }
    }
    assert!(imports.len() > 1000);
    imports
}

#[test]
fn imports_run_one_way() {
    let (imports, mut wrong) = (imports(), Vec::new());
    for parent in ORDERED.map(|it| Vec::from_iter(it.iter().map(ToString::to_string))) {
        let order = children(&parent);
        let child = |path: &[String]| path.strip_prefix(&parent[..])?.first().cloned();
        let rank = |name: &String| order.iter().position(|it| it == name);
        for (from, to) in &imports {
            let (Some(own), Some(other)) = (child(from), child(to)) else {
                continue;
            };
            // At the root, the rest is other crates. Elsewhere it is a re-export, which hides its layer.
            if rank(&other).map_or(!parent.is_empty(), |other| Some(other) > rank(&own)) {
                wrong.push(format!("{} imports {}", from.join("::"), to.join("::")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn only_its_in_memory_transport_ties_the_client_to_the_server() {
    let allowed = ["client", "types", "util", "validate", "wire"];
    for (from, to) in imports().iter().filter(|(from, _)| from[0] == "client") {
        let is_in_memory = from.last().is_some_and(|name| name.contains("memory"));
        assert!(
            is_in_memory || allowed.contains(&&*to[0]),
            "{from:?} imports {to:?}"
        );
    }
}

/// A method that a later layer adds to a type could be called from below with no import.
#[test]
fn a_type_has_all_its_own_methods_in_its_layer() {
    for layer in children(&[]) {
        let text = String::from_iter(descendants(vec![layer.clone()]).iter().map(|it| source(it)));
        let headers = text.lines().filter(|line| {
            line.starts_with("impl") && line.ends_with('{') && !line.contains(" for ")
        });
        for header in headers {
            let name = header.split(['<', ' ', ':']).find(|word| {
                ["struct", "enum"]
                    .iter()
                    .any(|it| word.len() > 1 && text.contains(&format!("{it} {word}")))
            });
            assert!(
                name.is_some(),
                "{layer} has `{header}` for a type of another layer"
            );
        }
    }
}
