//! Lossless Model Context Protocol types, and operations on JSON Schemas.

pub mod canonical;
pub mod contract;
pub mod diff;
#[doc(hidden)]
pub mod formats;
mod generated;
#[doc(hidden)]
pub mod keywords;
pub mod lint;
#[doc(hidden)]
pub mod pattern;
pub mod portable;
pub mod resolve;

#[allow(unused_imports, reason = "each revision is behind a feature")]
pub use generated::*;

/// The pin file that names the source of each revision's bindings, as JSON text.
#[doc(hidden)]
pub const PINS: &str = include_str!("../mcp-pins.json");
