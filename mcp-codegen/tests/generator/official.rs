//! The checked-in bindings, against the official schemas and examples.

use std::path::{Path, PathBuf};

use heck::ToUpperCamelCase;
use mcp_codegen::pins::Pins;
use mcp_codegen::spec::Specs;
use mcp_codegen::{Generator, files};

use crate::scratch::Scratch;
use crate::{exact, spec_dir};

fn schema_crate() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../schema")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
}

#[test]
fn the_checked_in_bindings_are_current() {
    let Some(folder) = spec_dir() else { return };
    let (pins, specs) = (Pins::official(), Specs::new(Some(folder)));
    let mut modules = pins.generate_shared(&specs).unwrap();
    for (name, pin) in &pins.pins {
        modules.push((pin.out.clone(), pins.generate(name, &specs).unwrap()));
    }
    for (out, source) in modules {
        let is_current = files::holds(&schema_crate().join(&out), &source);
        assert!(
            is_current,
            "{out} is stale: run `cargo run -p mcp-codegen -- update`"
        );
    }
}

#[test]
fn every_revision_is_exact() {
    let Some(folder) = spec_dir() else { return };
    let specs = Specs::new(Some(folder.clone()));
    let support = schema_crate().join("src/generated/support.rs");
    let mut declarations = format!("#[path = {support:?}] mod support;\n");
    let (mut modules, mut types) = (Vec::new(), Vec::new());
    for (name, pin) in Pins::official().pins {
        let file = schema_crate().join(&pin.out);
        let module = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let schema = specs.pinned(&name, &pin).unwrap();
        declarations += &format!("#[path = {file:?}] mod {module};\n");
        types.extend(exact::types(&module, &schema).into_iter().map(|it| it.1));
        modules.push((module, schema));
    }
    let scratch = Scratch::new("official");
    scratch.write_probe(&declarations, &types);
    for (module, schema) in &modules {
        assert!(exact::check(&scratch, module, schema, 20) > 0.99);
    }
    check_examples(&scratch, &folder.join("2026-07-28/examples"));
}

fn check_examples(scratch: &Scratch, folder: &Path) {
    let mut examples = Vec::new();
    for folder in entries(folder) {
        let name = folder
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .to_upper_camel_case();
        for file in entries(&folder) {
            examples.push((
                format!("v2026_07_28::{name}"),
                files::read_json(&file).unwrap(),
                file,
            ));
        }
    }
    let questions: Vec<_> = examples.iter().map(|it| (it.0.as_str(), &it.1)).collect();
    for ((_, example, file), answer) in examples.iter().zip(scratch.echo(&questions)) {
        // This one lacks the cache hints that its own schema requires.
        if file.ends_with("read-resource-result-response.json") {
            assert!(
                answer
                    .unwrap_err()
                    .starts_with("at /result/cacheScope: missing")
            );
        } else {
            assert_eq!(answer.as_ref(), Ok(example), "{}", file.display());
        }
    }
    assert_eq!(examples.len(), 129);
}

#[test]
fn bindings_that_quote_the_specification_are_clean() {
    let Some(folder) = spec_dir() else { return };
    let (specs, scratch) = (Specs::new(Some(folder)), Scratch::new("quoting"));
    let mut library = "//! Bindings.\n".to_owned();
    for (name, module) in [
        ("2026-07-28", "core"),
        ("2025-03-26", "old"),
        ("tasks", "tasks"),
        ("apps", "apps"),
    ] {
        let source = Generator::new()
            .generate(&specs.revision(name).unwrap())
            .unwrap();
        assert!(!source.contains("{@link"));
        scratch.write(&format!("src/mcp_{module}.rs"), &source);
        library += &format!("/// A module.\npub mod mcp_{module};\n");
    }
    scratch.write("src/lib.rs", &library);
    scratch.assert_clean();
}
