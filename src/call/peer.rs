//! What the transport knows about the other end.

use std::sync::{Arc, Mutex};

use super::outgoing::{Framing, OutgoingQueue};
use crate::Caller;
use crate::util::sync::lock;
use crate::wire::RpcError;
use crate::wire::session::ClientProfile;

/// One line-delimited connection, or one HTTP request.
pub(crate) struct Peer {
    pub outgoing: OutgoingQueue,
    /// What `initialize` settled. Over HTTP it goes out as the session id.
    session: Mutex<Option<ClientProfile>>,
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
            outgoing: OutgoingQueue::new(framing),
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
            let headers = request.headers.iter();
            let named = headers.filter(|(key, _)| key.as_str().eq_ignore_ascii_case(name));
            let mut values = named.map(|(_, value)| value);
            return match (values.next(), values.next()) {
                (first, None) => Ok(first.map(|value| value.as_bytes().trim_ascii())),
                _ => Err(format!("the header {name} is repeated")),
            };
        }
        Ok(None)
    }

    pub fn session(&self) -> Option<ClientProfile> {
        *lock(&self.session)
    }

    pub fn set_session(&self, client: ClientProfile) {
        *lock(&self.session) = Some(client);
    }

    /// Resolves when the caller's credentials run out.
    pub async fn expired(&self) {
        match self.caller.as_ref().and_then(|caller| caller.time_left()) {
            Some(left) => tokio::time::sleep(left).await,
            None => std::future::pending().await,
        }
    }

    pub fn check_scopes(&self, scopes: &[String]) -> Result<(), RpcError> {
        if self.may_use(scopes) {
            return Ok(());
        }
        Err(RpcError::lacks_scopes(scopes))
    }

    /// Scopes do not guard standard input: whoever can start the process has its credentials already.
    pub fn may_use(&self, scopes: &[String]) -> bool {
        match &self.caller {
            Some(caller) => scopes.iter().all(|scope| caller.has_scope(scope)),
            None => !self.is_http() || scopes.is_empty(),
        }
    }
}
