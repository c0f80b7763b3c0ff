//! What to do about a refusal: take a newer stored token, refresh, or log in with more scopes.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::Url;

use super::discovery::{self, Authority, Challenge};
use super::grant::{self, Grant};
use super::redirect::Return;
use super::registration::{self, Identity};
use super::store::Store;
use super::{Agent, OAuth};
use crate::client::error::Result;
use crate::util::sync::lock;

/// A client's standing with one server.
pub(in crate::client) struct Account {
    settings: OAuth,
    server: Url,
    store: Option<Store>,
    grant: Mutex<Option<Grant>>,
    /// The token came from the store, so it may have expired before we had it.
    is_adopted: AtomicBool,
}

impl Account {
    pub fn new(settings: OAuth, server: &Url) -> Result<Self> {
        let store = settings.store.clone().map(|path| Store::new(path, server));
        let grant = store.as_ref().map(Store::load).transpose()?.flatten();
        Ok(Self {
            settings,
            server: server.clone(),
            store,
            grant: Mutex::new(grant),
            is_adopted: AtomicBool::new(false),
        })
    }

    pub fn token(&self) -> Option<String> {
        lock(&self.grant)
            .as_ref()
            .map(|grant| grant.access_token.clone())
    }

    /// A token that may overcome the refusal, if there is a way to one. `again` is a request that
    /// has already been given a new token.
    pub async fn renew(&self, status: u16, challenge: &str, again: bool) -> Result<Option<String>> {
        let challenge = Challenge::parse(challenge);
        if status == 403 && !challenge.insufficient_scope {
            return Ok(None);
        }
        let held = lock(&self.grant).clone();
        // Another process may have spent the refresh token, and left its successor.
        if let Some(stored) = self.store.as_ref().map(Store::load).transpose()?.flatten()
            && held
                .as_ref()
                .is_none_or(|held| held.access_token != stored.access_token)
        {
            *lock(&self.grant) = Some(stored);
            self.is_adopted.store(true, Ordering::Relaxed);
            return Ok(self.token());
        }
        let again = !self.is_adopted.swap(false, Ordering::Relaxed) && again;
        let attended = !matches!(self.settings.agent, Agent::None);
        if !attended && held.is_none() {
            return Ok(None);
        }

        let authority = discovery::authority(&self.server, &challenge, &self.settings).await?;
        // Nothing from one issuer is ever shown to another.
        let held = held.filter(|grant| grant.issuer == authority.issuer.issuer);
        let covered = held
            .as_ref()
            .is_some_and(|grant| challenge.scopes.is_subset(&grant.scopes));
        // With nobody to grant more scopes, a fresh token for the old ones is the best to be had.
        let may_refresh = status == 401 && (covered || !attended) && !again;
        if let Some(held) = held.as_ref().filter(|_| may_refresh)
            && let Some(refreshed) = grant::refresh(&authority, held).await?
        {
            return self.keep(refreshed);
        }
        let futile = again
            && covered
            && held
                .as_ref()
                .is_some_and(|grant| grant.redirect_uri.is_some() || status == 403);
        if !attended || futile {
            return Ok(None);
        }
        let scopes = self.scopes(&authority, challenge, held.as_ref());
        self.keep(self.log_in(&authority, scopes, held).await?)
    }

    fn scopes(
        &self,
        authority: &Authority,
        challenge: Challenge,
        held: Option<&Grant>,
    ) -> BTreeSet<String> {
        const OFFLINE: &str = "offline_access";
        let mut scopes = challenge.scopes;
        if scopes.is_empty() {
            scopes.extend(authority.scopes.iter().cloned());
        }
        scopes.extend(self.settings.scopes.iter().cloned());
        scopes.extend(
            held.into_iter()
                .flat_map(|grant| grant.scopes.iter().cloned()),
        );
        // On its own, it would replace the issuer's default scopes.
        if !scopes.is_empty()
            && authority
                .issuer
                .scopes_supported
                .iter()
                .flatten()
                .any(|scope| scope == OFFLINE)
        {
            scopes.insert(OFFLINE.to_owned());
        }
        scopes
    }

    async fn log_in(
        &self,
        authority: &Authority,
        scopes: BTreeSet<String>,
        held: Option<Grant>,
    ) -> Result<Grant> {
        let known = held.and_then(|grant| Some((grant.redirect_uri?, grant.identity)));
        let way_back =
            Return::prepare(&self.settings, known.as_ref().map(|(uri, _)| uri.as_str())).await?;
        let identity: Identity = match known {
            Some((uri, identity)) if uri == way_back.uri => identity,
            _ => registration::identify(&self.settings, authority, &way_back.uri).await?,
        };
        grant::authorize(authority, identity, scopes, way_back).await
    }

    fn keep(&self, grant: Grant) -> Result<Option<String>> {
        if let Some(store) = &self.store {
            store.save(&grant)?;
        }
        *lock(&self.grant) = Some(grant);
        Ok(self.token())
    }
}
