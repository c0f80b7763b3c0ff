//! The revisions of the protocol, and what each has.

use std::fmt;
use std::str::FromStr;

use mcp_lathe_schema::protocol::REVISIONS;

use super::{Member, method};

const _: () = assert!(
    Revision::ALL.len() == REVISIONS.len(),
    "each pinned revision needs a variant of `Revision`"
);

/// A revision of the protocol. Later revisions compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Revision {
    /// 2024-11-05.
    V2024_11_05,
    /// 2025-03-26, the only one with batches.
    V2025_03_26,
    /// 2025-06-18.
    V2025_06_18,
    /// 2025-11-25, the last one that opens with `initialize`.
    V2025_11_25,
    /// 2026-07-28, the first stateless one.
    V2026_07_28,
}

impl Revision {
    /// Every revision, newest first.
    pub const ALL: [Self; 5] = [
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
        Self::V2024_11_05,
    ];
    /// The newest revision.
    pub const LATEST: Self = Self::V2026_07_28;
    /// The newest revision that opens with `initialize`.
    pub const LATEST_LEGACY: Self = Self::V2025_11_25;

    /// The name that messages carry.
    pub const fn as_str(self) -> &'static str {
        REVISIONS[self as usize]
    }

    pub(crate) fn has(self, member: Member) -> bool {
        member.revisions & (1 << self as u32) != 0
    }

    /// Whether the method is one that only other revisions have.
    pub(crate) fn lacks_method(self, name: &str) -> bool {
        method::find(name).is_some_and(|(_, revisions)| revisions & (1 << self as u32) == 0)
    }

    /// Whether each request describes itself, with no `initialize`.
    pub fn is_modern(self) -> bool {
        self > Self::LATEST_LEGACY
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(name: &str) -> Result<Self, UnknownRevision> {
        Self::ALL
            .into_iter()
            .find(|revision| revision.as_str() == name)
            .ok_or_else(|| UnknownRevision(name.to_owned()))
    }
}

/// A name that is no [`Revision`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownRevision(String);

impl fmt::Display for UnknownRevision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = Revision::ALL.map(Revision::as_str).join(", ");
        write!(f, "unknown revision {:?}; known are {known}", self.0)
    }
}

impl std::error::Error for UnknownRevision {}
