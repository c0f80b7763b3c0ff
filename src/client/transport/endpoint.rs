//! A server's URL, with the headers and credentials that go to it and nowhere else.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use reqwest::Url;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};

use crate::client::error::{ClientError, Result};
use crate::client::oauth::account::Account;
use crate::client::oauth::settings::OAuth;
use crate::client::web;
use crate::util::sync::lock;

/// How often one request is sent again with new credentials.
const MAX_REFUSALS: u32 = 3;

/// A server on Streamable HTTP. A bad URL or header is reported on connecting.
#[must_use]
pub struct Http {
    url: String,
    headers: Vec<(String, String)>,
    oauth: Option<OAuth>,
}

impl Http {
    /// The server at this URL.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            headers: Vec::new(),
            oauth: None,
        }
    }

    /// Sends a header with every request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends a bearer token with every request.
    pub fn bearer(self, token: &str) -> Self {
        self.header(header::AUTHORIZATION.as_str(), format!("Bearer {token}"))
    }

    /// Gets and renews tokens when the server asks for them.
    pub fn oauth(mut self, oauth: OAuth) -> Self {
        self.oauth = Some(oauth);
        self
    }

    pub(super) fn into_endpoint(self) -> Result<Arc<Endpoint>> {
        let invalid =
            |reason: &str| ClientError::Usage(format!("the server's URL is invalid: {reason}"));
        let mut url = Url::parse(&self.url).map_err(|error| invalid(&error.to_string()))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid("it must start with http:// or https://"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(invalid("give credentials in a header, not in the URL"));
        }
        url.set_fragment(None);
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let (name, value) = header_entry(name, value)?;
            headers.append(name, value);
        }
        let accept = HeaderValue::from_static("application/json, text/event-stream");
        headers.entry(header::ACCEPT).or_insert(accept);
        let agent = HeaderValue::from_static(web::USER_AGENT);
        headers.entry(header::USER_AGENT).or_insert(agent);
        let account = self.oauth.map(|oauth| Account::new(oauth, &url));
        let account = account.transpose()?;
        let token = account.as_ref().and_then(Account::token);
        let endpoint = Endpoint {
            url,
            headers: Mutex::new(headers),
            credentials_id: AtomicU64::new(0),
            account: account.map(tokio::sync::Mutex::new),
        };
        if let Some(token) = token {
            endpoint.set_bearer(&token)?;
        }
        Ok(Arc::new(endpoint))
    }
}

/// The error never quotes the value, which may be a secret.
pub(super) fn header_entry(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let name = HeaderName::try_from(name)
        .map_err(|_| ClientError::Usage("a header's name is not valid in HTTP".into()))?;
    let mut value = HeaderValue::try_from(value).map_err(|_| {
        ClientError::Usage(format!(
            "the value of the header {name} is not valid in HTTP"
        ))
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}

pub(super) struct Endpoint {
    pub url: Url,
    headers: Mutex<HeaderMap>,
    credentials_id: AtomicU64,
    /// Its lock lets requests that are refused together share one login.
    account: Option<tokio::sync::Mutex<Account>>,
}

impl Endpoint {
    pub fn credentials_id(&self) -> u64 {
        self.credentials_id.load(Ordering::Acquire)
    }

    pub fn set_bearer(&self, token: &str) -> Result<()> {
        let (name, value) =
            header_entry(header::AUTHORIZATION.as_str(), &format!("Bearer {token}"))?;
        let mut headers = lock(&self.headers);
        headers.insert(name, value);
        self.credentials_id.fetch_add(1, Ordering::AcqRel);
        Ok(())
    }

    pub(super) fn headers(&self) -> HeaderMap {
        lock(&self.headers).clone()
    }

    /// Replaces the credentials with which a request was refused, unless another request already has.
    /// `retries` counts how often this request has been given new ones.
    pub async fn authorize(
        &self,
        refusal: ClientError,
        credentials_id: u64,
        retries: u32,
    ) -> Result<()> {
        let (Some(account), ClientError::Unauthorized { status, challenge }) =
            (&self.account, &refusal)
        else {
            return Err(refusal);
        };
        if retries >= MAX_REFUSALS {
            return Err(refusal);
        }
        let mut account = account.lock().await;
        if self.credentials_id() != credentials_id {
            return Ok(());
        }
        match account.renew(*status, challenge, retries > 0).await? {
            Some(token) => self.set_bearer(&token),
            None => Err(refusal),
        }
    }
}
