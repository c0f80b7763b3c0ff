//! Finds and downloads an issuer's public keys.

use std::sync::OnceLock;

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::util::web;

const DOCUMENT_BYTES: usize = 1 << 20;

/// Parses a URL that tokens or keys depend on. It must be https, or on loopback.
pub(super) fn secure_url(what: &str, text: &str) -> Result<Url, String> {
    let url =
        Url::parse(text).map_err(|error| format!("the {what} {text:?} is no URL: {error}"))?;
    if url.password().is_some() || url.fragment().is_some() {
        return Err(format!("the {what} may have no password or fragment"));
    }
    match url.scheme() {
        "https" => Ok(url),
        "http" if web::is_loopback(&url) => Ok(url),
        _ => Err(format!(
            "the {what} {text:?} needs https, unless it is on loopback"
        )),
    }
}

pub(super) struct KeySource {
    url: Url,
    jwks: Option<Url>,
    /// Where the issuer's metadata was found.
    pub metadata: OnceLock<Url>,
}

impl KeySource {
    pub fn new(issuer: &str, jwks: Option<&str>) -> Result<Self, String> {
        Ok(Self {
            url: secure_url("issuer", issuer)?,
            jwks: jwks.map(|url| secure_url("key set", url)).transpose()?,
            metadata: OnceLock::new(),
        })
    }

    /// The members of its key set. The metadata is read each time, since the set can move.
    pub async fn download(&self, issuer: &str) -> anyhow::Result<Vec<Value>> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }
        let url = match &self.jwks {
            Some(url) => url.clone(),
            None => self.discover(issuer).await?,
        };
        Ok(get::<KeySet>(&url).await?.keys)
    }

    async fn discover(&self, issuer: &str) -> anyhow::Result<Url> {
        let mut failures = Vec::new();
        for url in web::issuer_metadata_urls(&self.url) {
            let url = Url::parse(&url)?;
            match jwks_url_from(&url, issuer).await {
                Ok(keys) => {
                    let _ = self.metadata.set(url);
                    return Ok(keys);
                }
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        bail!("{}", failures.join("; "))
    }
}

async fn jwks_url_from(url: &Url, issuer: &str) -> anyhow::Result<Url> {
    #[derive(Deserialize)]
    struct Metadata {
        issuer: String,
        jwks_uri: String,
    }
    let metadata: Metadata = get(url).await?;
    let named = metadata.issuer;
    ensure!(
        named == issuer,
        "{url} spells the issuer {named:?}, and the two must be the same"
    );
    let keys = secure_url("key set", &metadata.jwks_uri).map_err(|cause| anyhow!(cause))?;
    ensure!(
        keys.scheme() == "https" || url.scheme() == "http",
        "{url} names a key set without https"
    );
    Ok(keys)
}

async fn get<T: DeserializeOwned>(url: &Url) -> anyhow::Result<T> {
    let read = async {
        let mut response = web::client_for(url)?.get(url.clone()).send().await?;
        ensure!(response.status().is_success(), "HTTP {}", response.status());
        let body = web::body(&mut response, DOCUMENT_BYTES).await?;
        let body = body.with_context(|| format!("over {DOCUMENT_BYTES} bytes"))?;
        Ok(serde_json::from_slice(&body)?)
    };
    read.await.with_context(|| web::shown(url))
}
