//! The code in `support/`, on which generated types rely to read and write themselves.

use super::emit::{file, indent};

const WIRE: [&str; 5] = [
    include_str!("../../support/read.rs"),
    include_str!("../../support/constant.rs"),
    include_str!("../../support/object.rs"),
    include_str!("../../support/union.rs"),
    include_str!("../../support/write.rs"),
];

/// The items that a standalone module carries. Its `wire` module is private to the crate.
pub fn embedded() -> Vec<String> {
    sections("pub(crate)", &WIRE.join("\n"))
}

/// A file that several modules import. Its `wire` macros are exported, so other crates can too.
pub fn shared() -> String {
    let export = "#[doc(hidden)]\n#[macro_export]\nmacro_rules! __wire_";
    let wire = WIRE.join("\n").replace("macro_rules! __wire_", export);
    let wire = wire.replace("pub(crate) use", "pub use");
    file(&sections("#[doc(hidden)]\npub", &wire))
}

fn sections(visibility: &str, wire: &str) -> Vec<String> {
    let wire = indent(wire);
    vec![
        include_str!("../../support/rpc.rs").to_owned(),
        include_str!("../../support/json.rs").to_owned(),
        format!("#[allow(unused_imports, unused_macros)]\n{visibility} mod wire {{\n{wire}}}\n"),
        include_str!("../../support/doubles.rs").to_owned(),
    ]
}
