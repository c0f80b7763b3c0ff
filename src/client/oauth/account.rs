//! What to do about a refusal: take a newer stored token, refresh, or log in with more scopes.

use std::collections::BTreeSet;

use reqwest::Url;

use super::discovery::{self, Authority, Challenge};
use super::grant::{self, Grant};
use super::redirect::Redirect;
use super::registration;
use super::settings::{OAuth, UserAgent};
use super::store::Store;
use crate::client::error::Result;

/// The tokens for one server, and the means to renew them.
pub(in crate::client) struct Account {
    settings: OAuth,
    server: Url,
    store: Option<Store>,
    grant: Option<Grant>,
    /// The token came from the store, so it may have expired before we had it.
    is_from_store: bool,
}

impl Account {
    pub fn new(settings: OAuth, server: &Url) -> Result<Self> {
        let store = settings.store.clone().map(|path| Store::new(path, server));
        let grant = store.as_ref().map(Store::load).transpose()?.flatten();
        Ok(Self {
            settings,
            server: server.clone(),
            store,
            grant,
            is_from_store: false,
        })
    }

    pub fn token(&self) -> Option<String> {
        Some(self.grant.as_ref()?.access_token.clone())
    }

    /// A token that may overcome the refusal, if there is a way to one. `again` says that the
    /// request has already been retried with a new token.
    pub async fn renew(
        &mut self,
        status: u16,
        challenge: &str,
        again: bool,
    ) -> Result<Option<String>> {
        let challenge = Challenge::parse(challenge);
        if status == 403 && !challenge.insufficient_scope {
            return Ok(None);
        }
        // Another process may have used the refresh token, and stored a newer grant.
        if let Some(stored) = self.store.as_ref().map(Store::load).transpose()?.flatten()
            && self.token().as_ref() != Some(&stored.access_token)
        {
            self.grant = Some(stored);
            self.is_from_store = true;
            return Ok(self.token());
        }
        let again = !std::mem::take(&mut self.is_from_store) && again;
        let attended = !matches!(self.settings.agent, UserAgent::None);
        if !attended && self.grant.is_none() {
            return Ok(None);
        }

        let authority = discovery::authority(&self.server, &challenge, &self.settings).await?;
        // Tokens and credentials are never sent to another issuer than their own.
        let held = self.grant.as_ref();
        let held = held.filter(|grant| grant.issuer == authority.issuer.issuer);
        let covered = held.is_some_and(|grant| challenge.scopes.is_subset(&grant.scopes));
        // Without a user to grant more scopes, refreshing the old ones is the only option.
        let may_refresh = status == 401 && (covered || !attended) && !again;
        if let Some(held) = held.filter(|_| may_refresh)
            && let Some(refreshed) = grant::refresh(&authority, held).await?
        {
            return self.keep(refreshed);
        }
        let just_logged_in = held.is_some_and(|grant| grant.redirect_uri.is_some());
        let futile = again && covered && (just_logged_in || status == 403);
        if !attended || futile {
            return Ok(None);
        }
        let scopes = self.scopes(&authority, challenge, held);
        let grant = self.log_in(&authority, scopes, held.cloned()).await?;
        self.keep(grant)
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
        scopes.extend(held.iter().flat_map(|grant| grant.scopes.clone()));
        let supported = &authority.issuer.scopes_supported;
        // As the only scope, `offline_access` would replace the issuer's default scopes.
        if !scopes.is_empty() && supported.iter().flatten().any(|scope| scope == OFFLINE) {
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
        let redirect =
            Redirect::prepare(&self.settings, known.as_ref().map(|(uri, _)| uri.as_str())).await?;
        let identity = match known {
            Some((uri, identity)) if uri == redirect.uri => identity,
            _ => registration::identify(&self.settings, authority, &redirect.uri).await?,
        };
        grant::authorize(authority, identity, scopes, redirect).await
    }

    fn keep(&mut self, grant: Grant) -> Result<Option<String>> {
        if let Some(store) = &self.store {
            store.save(&grant)?;
        }
        self.grant = Some(grant);
        Ok(self.token())
    }
}
