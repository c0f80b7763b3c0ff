//! Keywords for what a server must know of a Rust type and JSON Schema cannot say.
//!
//! The macros and the rewrite put them in the enforced schema. None is published.

pub(super) const PREFIX: &str = "x-lathe-";

/// On a property: the other keys that serde takes for it.
pub const KEY_ALIASES: &str = "x-lathe-key-aliases";
/// On a string enum: the variant that each alias stands for.
pub const VARIANT_ALIASES: &str = "x-lathe-variant-aliases";
/// On an optional property: null means something else than leaving it out.
pub const NULL_DIFFERS: &str = "x-lathe-null-differs";
/// On a closed object: serde itself would skip a key that it does not know.
pub const IGNORES_OTHER_KEYS: &str = "x-lathe-ignores-other-keys";
/// Beside a translated `pattern`: what the author wrote.
pub const PATTERN: &str = "x-lathe-pattern";
/// At the root: the members that each flattened parameter takes.
pub const FLATTENED: &str = "x-lathe-flattened";
