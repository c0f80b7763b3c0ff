//! The output of `mcp-codegen update`, one module for each pin in `mcp-pins.json`.

/// The MCP Apps extension.
#[cfg(feature = "apps")]
pub mod apps;

/// Which revision has each method and member.
#[doc(hidden)]
#[cfg(feature = "v2026-07-28")]
pub mod protocol;

mod support;

/// The tasks extension. What it shares with revision 2026-07-28 is re-exported from there.
#[cfg(feature = "tasks")]
pub mod tasks;

/// Revision 2024-11-05.
#[cfg(feature = "v2024-11-05")]
pub mod v2024_11_05;

/// Revision 2025-03-26.
#[cfg(feature = "v2025-03-26")]
pub mod v2025_03_26;

/// Revision 2025-06-18.
#[cfg(feature = "v2025-06-18")]
pub mod v2025_06_18;

/// Revision 2025-11-25.
#[cfg(feature = "v2025-11-25")]
pub mod v2025_11_25;

/// Revision 2026-07-28.
#[cfg(feature = "v2026-07-28")]
pub mod v2026_07_28;
