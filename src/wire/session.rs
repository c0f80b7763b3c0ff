//! What the sender of a request speaks and can do, and the session id that carries it.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::capabilities::Capabilities;
use crate::{Caller, Revision};

/// The space in which a client's request ids are unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SessionKey(pub u128);

impl SessionKey {
    /// A server serves one line-delimited connection at most.
    pub const CONNECTION: Self = Self(0);

    /// The same session id means another session to each caller, so a leaked one opens nothing.
    pub fn of_caller(self, caller: &Caller) -> Self {
        // Hashed together, so that no choice of id leads from one caller's session to another's.
        let digest = Sha256::new()
            .chain_update(self.0.to_le_bytes())
            .chain_update(Caller::identity(Some(caller)))
            .finalize();
        Self(u128::from_le_bytes(std::array::from_fn(|index| {
            digest[index]
        })))
    }
}

/// How to speak to the sender of one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClientProfile {
    pub revision: Revision,
    pub capabilities: Capabilities,
    /// `None` where no later message can refer to this one.
    pub session: Option<SessionKey>,
}

impl ClientProfile {
    /// Stands in where no request has said who is asking.
    pub const UNKNOWN: Self = Self {
        revision: Revision::LATEST,
        capabilities: Capabilities(0),
        session: None,
    };

    /// Reads what [`Display`](fmt::Display) wrote: any replica can, so none keeps a table of clients.
    pub fn from_session_id(id: &[u8]) -> Option<Self> {
        let mut parts = str::from_utf8(id).ok()?.split('.');
        let (Some("1"), Some(revision), Some(capabilities), Some(key), None) = (
            parts.next(),
            parts.next(),
            parts.next(),
            parts.next(),
            parts.next(),
        ) else {
            return None;
        };
        Some(Self {
            revision: revision
                .parse()
                .ok()
                .filter(|revision: &Revision| !revision.is_modern())?,
            capabilities: Capabilities(u8::from_str_radix(capabilities, 16).ok()?),
            session: Some(SessionKey(u128::from_str_radix(key, 16).ok()?)),
        })
    }
}

/// The session id: format version, revision, capabilities and a random part.
impl fmt::Display for ClientProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SessionKey(key) = self.session.unwrap_or(SessionKey::CONNECTION);
        write!(
            f,
            "1.{}.{:02x}.{key:032x}",
            self.revision, self.capabilities.0
        )
    }
}
