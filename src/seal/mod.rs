//! Values that clients carry but can neither read nor change.
//!
//! Format 1 is base64url of: version (1 byte), key id (4), nonce (24), then XChaCha20-Poly1305 of
//! the expiry in Unix milliseconds (8, big-endian) and the value as JSON.

mod keys;

use std::fmt;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chacha20poly1305::aead::{Aead, Payload};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::keys::digest;
use self::keys::{Key, VARIABLE};
use crate::Caller;
use crate::util::random;
use crate::wire::json::JsonBuffer;

const VERSION: u8 = 1;

/// The context that a value is sealed for. It opens only in an equal context.
pub(crate) struct Binding<'a> {
    pub purpose: &'static str,
    pub subject: String,
    pub caller: Option<&'a Caller>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Invalid,
    UnknownKey,
    Expired,
    Outdated,
}

/// Completes "the handle …".
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid => {
                f.write_str("was altered, or belongs to another caller, server or use")
            }
            Self::UnknownKey => write!(
                f,
                "was sealed with a key that this server lacks (replicas must share {VARIABLE})"
            ),
            Self::Expired => f.write_str("has expired"),
            Self::Outdated => f.write_str("comes from another version of this server"),
        }
    }
}

pub(crate) struct Sealer {
    server: String,
    /// The first key seals new values, and any of them opens a value.
    keys: OnceLock<Vec<Key>>,
}

impl Sealer {
    /// With no secrets given or in the environment, a key is kept in a file from its first use on.
    pub fn new(server: &str, secrets: Option<Vec<String>>) -> Result<Self, String> {
        let keys = keys::configured(secrets)?;
        Ok(Self {
            server: server.to_owned(),
            keys: keys.map(OnceLock::from).unwrap_or_default(),
        })
    }

    /// The ids of the configured keys. Call it before the first seal, which may load a local key.
    pub fn shared_key_ids(&self) -> Option<Vec<String>> {
        let id = |key: &Key| format!("{:08x}", u32::from_be_bytes(key.id));
        Some(self.keys.get()?.iter().map(id).collect())
    }

    fn keys(&self) -> &[Key] {
        self.keys.get_or_init(|| vec![keys::stored(&self.server)])
    }

    fn associated_data(&self, binding: &Binding) -> Vec<u8> {
        let caller = Caller::identity(binding.caller);
        let mut data = Vec::with_capacity(512);
        data.extend([b'[', b'0' + VERSION]);
        for part in [&self.server, binding.purpose, &binding.subject, &caller] {
            data.put(",").put_string(part);
        }
        data.put("]");
        data
    }

    pub fn seal(
        &self,
        value: &impl Serialize,
        binding: &Binding,
        lifetime: Duration,
    ) -> serde_json::Result<String> {
        let expiry = u64::try_from(now().saturating_add(lifetime).as_millis()).unwrap_or(u64::MAX);
        let mut plain = Vec::with_capacity(256);
        plain.extend(expiry.to_be_bytes());
        serde_json::to_writer(&mut plain, value)?;
        Ok(self.encrypt(&plain, binding))
    }

    pub fn open<T: DeserializeOwned>(&self, sealed: &str, binding: &Binding) -> Result<T, Refusal> {
        let plain = self.decrypt(sealed, binding)?;
        let (expiry, json) = plain.split_first_chunk().ok_or(Refusal::Invalid)?;
        if now().as_millis() >= u64::from_be_bytes(*expiry).into() {
            return Err(Refusal::Expired);
        }
        serde_json::from_slice(json).map_err(|_| Refusal::Outdated)
    }

    fn encrypt(&self, msg: &[u8], binding: &Binding) -> String {
        let (key, nonce) = (&self.keys()[0], random::bytes::<24>());
        let aad = &self.associated_data(binding);
        let cipher = key.cipher.encrypt(&nonce.into(), Payload { msg, aad });
        let cipher = cipher.expect("the cipher takes far more than fits in memory");
        BASE64_URL_SAFE_NO_PAD.encode([&[VERSION][..], &key.id, &nonce, &cipher].concat())
    }

    fn decrypt(&self, sealed: &str, binding: &Binding) -> Result<Vec<u8>, Refusal> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed.trim());
        let bytes = bytes.map_err(|_| Refusal::Invalid)?;
        let rest = bytes.strip_prefix(&[VERSION]).ok_or(Refusal::Invalid)?;
        let (id, rest) = rest.split_first_chunk::<4>().ok_or(Refusal::Invalid)?;
        let (nonce, msg) = rest.split_first_chunk::<24>().ok_or(Refusal::Invalid)?;
        let key = self.keys().iter().find(|key| key.id == *id);
        let key = key.ok_or(Refusal::UnknownKey)?;
        let aad = &self.associated_data(binding);
        let plain = key.cipher.decrypt(&(*nonce).into(), Payload { msg, aad });
        plain.map_err(|_| Refusal::Invalid)
    }
}

pub(crate) fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "an old secret of at least 32 characters";
    const NEW: &str = "a new secret of at least 32 characters";
    const DAY: Duration = Duration::from_secs(86_400);

    fn sealer(server: &str, secrets: &[&str]) -> Sealer {
        let secrets = secrets.iter().map(|&secret| secret.into()).collect();
        Sealer::new(server, Some(secrets)).unwrap()
    }

    fn binding<'a>(subject: &str, caller: Option<&'a Caller>) -> Binding<'a> {
        Binding {
            purpose: "handle",
            subject: subject.into(),
            caller,
        }
    }

    #[test]
    fn a_seal_opens_only_for_its_server_subject_and_caller() {
        let (ann, bob) = (Caller::new("issuer", "ann"), Caller::new("issuer", "bob"));
        let sealed = sealer("shop", &[OLD])
            .seal(&7, &binding("Cart", Some(&ann)), DAY)
            .unwrap();
        let open = |server, subject, caller| {
            sealer(server, &[OLD]).open::<u8>(&sealed, &binding(subject, caller))
        };
        assert_eq!(open("shop", "Cart", Some(&ann)), Ok(7));
        for refused in [
            open("bank", "Cart", Some(&ann)),
            open("shop", "Page", Some(&ann)),
            open("shop", "Cart", Some(&bob)),
            open("shop", "Cart", None),
        ] {
            assert_eq!(refused, Err(Refusal::Invalid));
        }
    }

    #[test]
    fn format_1_binds_a_json_array() {
        let ann = Caller::new("issuer", "ann");
        let data = sealer("a \"shop\"", &[OLD]).associated_data(&binding("Cart", Some(&ann)));
        let expected = r#"[1,"a \"shop\"","handle","Cart","[\"issuer\",\"ann\"]"]"#;
        assert_eq!(data.as_json(), expected);
    }

    #[test]
    fn any_changed_character_and_a_lapsed_expiry_are_refused() {
        let (sealer, binding) = (sealer("shop", &[OLD]), binding("Cart", None));
        let sealed = sealer.seal(&7, &binding, DAY).unwrap();
        for index in 0..sealed.len() {
            let mut altered = sealed.clone();
            let is_a = &sealed[index..=index] == "A";
            altered.replace_range(index..=index, if is_a { "B" } else { "A" });
            assert!(sealer.open::<u8>(&altered, &binding).is_err());
        }
        let lapsed = sealer.seal(&7, &binding, Duration::ZERO).unwrap();
        assert_eq!(sealer.open::<u8>(&lapsed, &binding), Err(Refusal::Expired));
    }

    #[test]
    fn neighbouring_steps_of_a_rotation_open_each_others_seals() {
        let steps =
            [&[OLD][..], &[OLD, NEW], &[NEW, OLD], &[NEW]].map(|secrets| sealer("shop", secrets));
        let binding = binding("Cart", None);
        let pass = |from: &Sealer, to: &Sealer| {
            to.open::<u8>(&from.seal(&7, &binding, DAY).unwrap(), &binding)
        };
        for pair in steps.windows(2) {
            assert_eq!(
                (pass(&pair[0], &pair[1]), pass(&pair[1], &pair[0])),
                (Ok(7), Ok(7))
            );
        }
        assert_eq!(pass(&steps[0], &steps[3]), Err(Refusal::UnknownKey));
    }
}
