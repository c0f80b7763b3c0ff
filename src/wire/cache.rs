//! Cache hints.

use std::time::Duration;

use crate::types::CacheScope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CacheHint {
    pub ttl_ms: u64,
    pub public: bool,
}

impl CacheHint {
    pub const LISTS: Self = Self {
        ttl_ms: 5 * 60 * 1000,
        public: false,
    };
    pub const READS: Self = Self {
        ttl_ms: 0,
        public: false,
    };

    pub fn new(ttl: Duration, scope: CacheScope) -> Self {
        Self {
            ttl_ms: ttl.as_millis().try_into().unwrap_or(u64::MAX),
            public: scope == CacheScope::Public,
        }
    }

    /// The hint that both allow.
    pub fn and(self, other: Self) -> Self {
        Self {
            ttl_ms: self.ttl_ms.min(other.ttl_ms),
            public: self.public && other.public,
        }
    }

    pub fn private_if(self, is_personal: bool) -> Self {
        Self {
            public: self.public && !is_personal,
            ..self
        }
    }

    pub fn scope(self) -> CacheScope {
        if self.public {
            CacheScope::Public
        } else {
            CacheScope::Private
        }
    }
}
