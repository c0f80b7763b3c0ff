//! Verifies a JWT against a set of keys, which caches the tokens that it has verified.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use jsonwebtoken::AlgorithmFamily::{Ec, Ed, Hmac, Rsa};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header, Validation};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::crypto;
use super::token_error::{EXPIRED, TokenError};
use crate::Caller;

/// How far the issuer's clock may be ahead of ours. Expiry has no such allowance.
const CLOCK_SKEW_SECONDS: u64 = 60;
/// The total length of the tokens that one key set caches.
const CACHE_BYTES: u64 = 16 << 20;
const USUAL_TOKEN_BYTES: u64 = 1024;
/// A token without a key id is tried against each suitable key, up to this many.
const MAX_KEYS_TRIED: usize = 16;

/// A token's hash. It is the cache key, so that the cache holds no credential.
pub(super) type Fingerprint = [u8; 32];

pub(super) fn fingerprint(token: &str) -> Fingerprint {
    Sha256::digest(token).into()
}

/// The audiences and algorithms that a token may have.
pub(super) struct Rules {
    audiences: HashSet<String>,
    algorithms: Vec<Algorithm>,
}

impl Rules {
    pub fn new(audiences: HashSet<String>, names: Option<&[String]>) -> Result<Self, String> {
        let known = [Rsa, Ec, Ed].iter().flat_map(AlgorithmFamily::algorithms);
        let known = Vec::from_iter(known.copied());
        let named = |name: &String| {
            let algorithm = name.parse().ok().filter(|one| known.contains(one));
            algorithm.ok_or_else(|| {
                format!("the algorithm {name:?} is not one of {known:?}; other tokens need Auth::verify_with")
            })
        };
        let algorithms = match names {
            Some(names) => names.iter().map(named).collect::<Result<_, _>>()?,
            None => known,
        };
        Ok(Self {
            audiences,
            algorithms,
        })
    }
}

/// A JWT that is parsed but not verified.
pub(super) struct Jwt<'a> {
    text: &'a str,
    header: Header,
    pub issuer: String,
}

impl<'a> Jwt<'a> {
    /// `None` unless it names an issuer and a public-key algorithm.
    pub fn parse(text: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Origin {
            iss: String,
        }
        let read = jsonwebtoken::dangerous::insecure_decode::<Origin>(text).ok()?;
        (read.header.alg.family() != Hmac).then_some(Self {
            text,
            header: read.header,
            issuer: read.claims.iss,
        })
    }

    fn validation(&self, rules: &Rules) -> Validation {
        let mut validation = Validation::new(self.header.alg);
        validation.set_required_spec_claims(&["aud", "exp", "iss", "sub"]);
        validation.set_issuer(&[&self.issuer]);
        validation.aud = Some(rules.audiences.clone());
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW_SECONDS;
        validation
    }

    fn caller(&self, claims: Map<String, Value>) -> Result<Caller, TokenError> {
        if claims.contains_key("cnf") {
            let reason = "the token is bound to a key, so it is no bearer token";
            return Err(TokenError::Invalid(reason));
        }
        let claim = |name| claims.get(name).unwrap_or(&Value::Null);
        let subject = claim("sub").as_str().filter(|subject| !subject.is_empty());
        let subject = subject.ok_or(TokenError::Invalid("the token has an empty subject"))?;
        let scopes = [claim("scope"), claim("scp")]
            .into_iter()
            .flat_map(|claim| match claim {
                Value::Array(list) => list,
                one => std::slice::from_ref(one),
            })
            .filter_map(Value::as_str)
            .flat_map(str::split_ascii_whitespace);
        let expires_at = claim("exp")
            .as_f64()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since))
            .ok_or(TokenError::Invalid("the token's expiry is out of range"))?;
        let caller = Caller::new(&self.issuer, subject)
            .with_scopes(scopes)
            .with_expiry(expires_at);
        Ok(Caller { claims, ..caller })
    }
}

struct Key {
    jwk: Jwk,
    decoding: DecodingKey,
}

impl Key {
    /// `None` for a key that cannot verify, and for an HMAC secret, since anyone can read the key set.
    fn read(member: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(member).ok()?;
        let decoding = DecodingKey::from_jwk(&jwk).ok()?;
        let (purpose, operations) = (&jwk.common.public_key_use, &jwk.common.key_operations);
        let may_verify = |all: &Vec<_>| all.contains(&KeyOperations::Verify);
        let verifies = matches!(purpose, None | Some(PublicKeyUse::Signature))
            && operations.as_ref().is_none_or(may_verify);
        (verifies && decoding.family() != Hmac).then_some(Self { jwk, decoding })
    }

    fn fits(&self, header: &Header) -> bool {
        let key = &self.jwk.common;
        (header.kid.is_none() || key.key_id.is_none() || header.kid == key.key_id)
            && self.decoding.family() == header.alg.family()
            && key.key_algorithm.is_none_or(|it| it == header.alg.into())
    }
}

#[derive(Clone)]
struct ByTokenLength;

impl Weighter<Fingerprint, (Arc<Caller>, usize)> for ByTokenLength {
    fn weight(&self, _: &Fingerprint, (_, length): &(Arc<Caller>, usize)) -> u64 {
        *length as u64
    }
}

/// An issuer's keys and the tokens that they verified. Withdrawing a key thus empties the cache.
pub(super) struct KeySet {
    keys: Vec<Key>,
    verified: Cache<Fingerprint, (Arc<Caller>, usize), ByTokenLength>,
}

impl PartialEq for KeySet {
    fn eq(&self, other: &Self) -> bool {
        let jwks = |set| Vec::from_iter(<[Key]>::iter(set).map(|key| &key.jwk));
        jwks(&self.keys) == jwks(&other.keys)
    }
}

impl KeySet {
    pub fn new(members: &[Value]) -> Self {
        let tokens = (CACHE_BYTES / USUAL_TOKEN_BYTES) as usize;
        Self {
            keys: members.iter().filter_map(Key::read).collect(),
            verified: Cache::with_weighter(tokens, CACHE_BYTES, ByTokenLength),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn cached_caller(&self, token: &Fingerprint) -> Option<Arc<Caller>> {
        self.verified.get(token).map(|(caller, _)| caller)
    }

    pub fn cache_caller(&self, jwt: &Jwt, caller: &Arc<Caller>) {
        self.verified
            .insert(fingerprint(jwt.text), (caller.clone(), jwt.text.len()));
    }

    /// `Ok(None)` if none of these keys signed it.
    pub fn verify(&self, jwt: &Jwt, rules: &Rules) -> Result<Option<Caller>, TokenError> {
        if !rules.algorithms.contains(&jwt.header.alg) {
            return Err(TokenError::Invalid("the token's algorithm is not allowed"));
        }
        crypto::ensure_provider();
        let validation = jwt.validation(rules);
        let candidates = self.keys.iter().filter(|key| key.fits(&jwt.header));
        for key in candidates.take(MAX_KEYS_TRIED) {
            let error = match jsonwebtoken::decode(jwt.text, &key.decoding, &validation) {
                Ok(token) => return jwt.caller(token.claims).map(Some),
                Err(error) => error.into_kind(),
            };
            return Err(TokenError::Invalid(match error {
                ErrorKind::InvalidSignature => continue,
                ErrorKind::ExpiredSignature => return Err(EXPIRED),
                ErrorKind::ImmatureSignature => "the token is not valid yet",
                ErrorKind::InvalidAudience => "the token's audience is not this server",
                ErrorKind::MissingRequiredClaim(claim) => match claim.as_str() {
                    "aud" => "the token has no audience",
                    "exp" => "the token has no expiry",
                    _ => "the token has no subject",
                },
                _ => "the token is malformed",
            }));
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_memory_of_tokens_is_bounded() {
        let (keys, caller) = (KeySet::new(&[]), Arc::new(Caller::new("i", "s")));
        for number in 0..3 * CACHE_BYTES / 8192 {
            keys.verified
                .insert(fingerprint(&number.to_string()), (caller.clone(), 8192));
        }
        assert!((CACHE_BYTES / 2..=CACHE_BYTES).contains(&keys.verified.weight()));
    }
}
