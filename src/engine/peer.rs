//! What the transport knows about the other end, and what the protocol adds for one request.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::capabilities::{Capabilities, Capability};
use super::outlet::{Framing, Outlet};
use super::reply::Fault;
use crate::sync::lock;
use crate::{Caller, Revision};

/// One line-delimited connection, or one HTTP request.
pub(crate) struct Peer {
    pub outlet: Outlet,
    /// What `initialize` settled. Over HTTP it goes out as the session id.
    session: Mutex<Option<Client>>,
    pub caller: Option<Arc<Caller>>,
    /// Whether lists show what the caller may not use yet.
    pub sees_everything: bool,
    /// Whether messages can come before the reply.
    pub accepts_stream: bool,
    #[cfg(feature = "http")]
    pub http: Option<axum::http::request::Parts>,
}

impl Peer {
    pub fn new(framing: Framing) -> Self {
        Self {
            outlet: Outlet::new(framing),
            session: Mutex::new(None),
            caller: None,
            sees_everything: false,
            accepts_stream: true,
            #[cfg(feature = "http")]
            http: None,
        }
    }

    pub fn is_http(&self) -> bool {
        #[cfg(feature = "http")]
        return self.http.is_some();
        #[cfg(not(feature = "http"))]
        false
    }

    /// The value of a header. A repeated one is an error, as intermediaries may read the other.
    #[cfg_attr(not(feature = "http"), allow(unused_variables))]
    pub fn header(&self, name: &str) -> Result<Option<&[u8]>, String> {
        #[cfg(feature = "http")]
        if let Some(request) = &self.http {
            // Among a request's few headers, this is quicker than parsing and hashing the name.
            let named = request
                .headers
                .iter()
                .filter(|(key, _)| key.as_str().eq_ignore_ascii_case(name));
            let mut values = named.map(|(_, value)| value);
            return match (values.next(), values.next()) {
                (first, None) => Ok(first.map(|value| value.as_bytes().trim_ascii())),
                _ => Err(format!("the header {name} is repeated")),
            };
        }
        Ok(None)
    }

    pub fn session(&self) -> Option<Client> {
        *lock(&self.session)
    }

    pub fn set_session(&self, client: Client) {
        *lock(&self.session) = Some(client);
    }

    /// Resolves when the caller's credentials run out.
    pub async fn expired(&self) {
        match self.caller.as_ref().and_then(|caller| caller.time_left()) {
            Some(left) => tokio::time::sleep(left).await,
            None => std::future::pending().await,
        }
    }

    pub fn check_scopes(&self, scopes: &[String]) -> Result<(), Fault> {
        if self.may_use(scopes) {
            return Ok(());
        }
        Err(Fault::lacks_scopes(scopes))
    }

    /// Scopes do not guard standard input: whoever can start the process has its credentials already.
    pub fn may_use(&self, scopes: &[String]) -> bool {
        (!self.is_http() && self.caller.is_none())
            || scopes.iter().all(|scope| {
                self.caller
                    .as_ref()
                    .is_some_and(|caller| caller.has_scope(scope))
            })
    }
}

/// The space in which a client's request ids are unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SessionKey(pub u128);

impl SessionKey {
    /// An engine serves one line-delimited connection at most.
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
pub(crate) struct Client {
    pub revision: Revision,
    pub capabilities: Capabilities,
    /// `None` where no later message can refer to this one.
    pub session: Option<SessionKey>,
}

impl Client {
    /// Stands in where no request has said who is asking.
    pub const UNKNOWN: Self = Self {
        revision: Revision::LATEST,
        capabilities: Capabilities(0),
        session: None,
    };

    pub fn takes_tasks(&self) -> bool {
        self.capabilities.has(Capability::Tasks) && self.revision.is_modern()
    }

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
impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SessionKey(key) = self.session.unwrap_or(SessionKey::CONNECTION);
        write!(
            f,
            "1.{}.{:02x}.{key:032x}",
            self.revision, self.capabilities.0
        )
    }
}
