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
    /// Pairs of a broad scope and a narrow one that it implies.
    implied: Vec<(String, String)>,
}

impl Scopes {
    pub fn new(auth: &Auth) -> Result<Self, String> {
        auth.required.iter().try_for_each(|it| check_scope(it))?;
        Ok(Self {
            required: auth.required.clone(),
            steps_up: auth.steps_up,
            implied: auth.implied.clone(),
        })
    }

    pub fn add_implied(&self, mut caller: Caller) -> Caller {
        let is_new = |caller: &Caller, (broad, narrow): &(String, String)| {
            caller.has_scope(broad) && !caller.has_scope(narrow)
        };
        while let Some((_, narrow)) = self.implied.iter().find(|pair| is_new(&caller, pair)) {
            caller.scopes.insert(narrow.clone());
        }
        caller
    }

    /// Every scope that the server checks, except `offline_access`, which is the client's choice.
    fn in_use(&self, server: &ServerState) -> BTreeSet<String> {
        let catalog = read(&server.catalog);
        let scopes = catalog.scopes().chain(&self.required);
        let distinct = BTreeSet::from_iter(scopes.filter(|scope| *scope != "offline_access"));
        distinct.into_iter().cloned().collect()
    }

    /// The scopes to request at sign-in. Without step-up that is all, as no more are asked later.
    pub fn initial(&self, server: &ServerState) -> BTreeSet<String> {
        let mut scopes = self.in_use(server);
        scopes.retain(|scope| !self.steps_up || self.required.contains(scope));
        scopes
    }

    /// The scopes to request along with a missing one. Clients before 2026-07-28 request only those in
    /// the challenge, and would lose the rest.
    pub fn kept(&self, server: &ServerState, caller: &Caller) -> BTreeSet<String> {
        let mut scopes = self.in_use(server);
        scopes.retain(|scope| caller.has_scope(scope) || self.required.contains(scope));
        scopes
    }
}
