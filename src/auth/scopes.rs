//! Which scopes a caller has, and which a client is told to ask for.

use std::collections::BTreeSet;

use super::Auth;
use crate::Caller;
use crate::call::ServerState;
use crate::util::sync::read;
use crate::wire::caller::check_scope;

pub(super) struct Scopes {
    /// What every request needs.
    pub required: Vec<String>,
    pub steps_up: bool,
    /// Broad, then narrow.
    implied: Vec<(String, String)>,
}

impl Scopes {
    pub fn new(auth: &Auth) -> Result<Self, String> {
        auth.required
            .iter()
            .try_for_each(|scope| check_scope(scope))?;
        Ok(Self {
            required: auth.required.clone(),
            steps_up: auth.steps_up,
            implied: auth.implied.clone(),
        })
    }

    pub fn widen(&self, mut caller: Caller) -> Caller {
        while let Some((_, narrow)) = self
            .implied
            .iter()
            .find(|(broad, narrow)| caller.has_scope(broad) && !caller.has_scope(narrow))
        {
            caller.scopes.insert(narrow.clone());
        }
        caller
    }

    /// All that the server has a use for. Whether to ask for a refresh token is the client's matter.
    fn in_use(&self, server: &ServerState) -> BTreeSet<String> {
        let catalog = read(&server.catalog);
        let scopes = catalog.scopes().chain(&self.required);
        let distinct = BTreeSet::from_iter(scopes.filter(|scope| *scope != "offline_access"));
        distinct.into_iter().cloned().collect()
    }

    /// What to ask for at sign-in. Unless all items are listed, a client could never learn of the rest.
    pub fn initial(&self, server: &ServerState) -> BTreeSet<String> {
        let mut scopes = self.in_use(server);
        scopes.retain(|scope| !self.steps_up || self.required.contains(scope));
        scopes
    }

    /// What to ask for again beside a missing scope. Clients before 2026-07-28 ask for the challenge's alone.
    pub fn kept(&self, server: &ServerState, caller: &Caller) -> BTreeSet<String> {
        let mut scopes = self.in_use(server);
        scopes.retain(|scope| caller.has_scope(scope) || self.required.contains(scope));
        scopes
    }
}
