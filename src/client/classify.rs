//! Finding out what an incoming message is, without parsing all of it.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Debug, PartialEq)]
pub(super) enum Incoming {
    /// A response, with its id if that could be one of ours.
    Reply(Option<u64>),
    /// A request or a notification.
    Message,
    Junk,
}

/// Reads only as far as it takes to route a message, which is usually a few bytes.
pub(super) fn classify(text: &str) -> Incoming {
    let mut kind = Incoming::Junk;
    // The parser reports stopping early as an error. Real errors are found when the message is read.
    let _ = serde_json::Deserializer::from_str(text).deserialize_map(Classifier(&mut kind));
    kind
}

struct Classifier<'a>(&'a mut Incoming);

impl<'de> Visitor<'de> for Classifier<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "lowercase")]
        enum Key {
            Id,
            Method,
            Result,
            Error,
            #[serde(other)]
            Other,
        }

        let (mut id, mut is_reply) = (None, false);
        while let Some(key) = map.next_key()? {
            is_reply |= matches!(key, Key::Result | Key::Error);
            match key {
                Key::Method => {
                    *self.0 = Incoming::Message;
                    return Ok(());
                }
                Key::Id => id = Some(map.next_value::<Value>()?.as_u64()),
                _ if is_reply && id.is_some() => {}
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
            if is_reply && id.is_some() {
                break;
            }
        }
        if is_reply {
            *self.0 = Incoming::Reply(id.flatten());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_told_apart_in_any_key_order() {
        use Incoming::{Junk, Message, Reply};
        for (text, kind) in [
            (r#"{"jsonrpc":"2.0","id":7,"result":{}}"#, Reply(Some(7))),
            (r#"{"result":{"id":1,"method":"x"},"id":7}"#, Reply(Some(7))),
            (r#"{ "error" : {}, "id" : null }"#, Reply(None)),
            (r#"{"error":{}}"#, Reply(None)),
            (r#"{"id":7,"params":{"result":1},"method":"ping"}"#, Message),
            (r#"{"level":"info","id":7}"#, Junk),
            ("Listening…", Junk),
        ] {
            assert_eq!(classify(text), kind, "{text}");
        }
    }
}
