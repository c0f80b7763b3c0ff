//! How a server presents itself, to either era, and what older clients can set for their session.

use serde_json::{Value, json};

use super::capabilities::Declared;
use super::dispatch::{Received, Request};
use super::events::{Event, Preference};
use super::params::{Object, Text, missing};
use super::peer::{Client, SessionKey};
use super::reply::Fault;
use crate::item::definition::Kind;
use crate::server::CacheHint;
use crate::sync::read;
use crate::types::{DiscoverResult, LoggingLevel, ResultMetaObject, ServerCapabilities};
use crate::{Revision, seal};

impl Request<'_> {
    fn capabilities(&self) -> ServerCapabilities {
        let engine = self.engine;
        let catalog = read(&engine.catalog);
        let mut extensions = engine.extensions.clone();
        if catalog.has_tasks && self.client.revision.is_modern() {
            extensions.insert(crate::tasks::EXTENSION.into(), json!({}));
        }
        let offered = [
            (
                "tools",
                catalog.offers(Kind::Tool),
                json!({"listChanged": true}),
            ),
            (
                "prompts",
                catalog.offers(Kind::Prompt),
                json!({"listChanged": true}),
            ),
            (
                "resources",
                catalog.offers(Kind::Resource),
                json!({"listChanged": true, "subscribe": true}),
            ),
            (
                "completions",
                catalog.offers(Kind::Prompt) || catalog.offers(Kind::Resource),
                json!({}),
            ),
            ("logging", engine.client_logging, json!({})),
            ("extensions", !extensions.is_empty(), json!(extensions)),
        ];
        let extra = offered
            .into_iter()
            .filter(|(_, is, _)| *is)
            .map(|(name, _, settings)| (name.to_owned(), settings))
            .collect();
        ServerCapabilities {
            extra,
            ..ServerCapabilities::default()
        }
    }

    pub(super) fn discover(&self, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let engine = self.engine;
        let hint = engine.layer.list_cache.unwrap_or(CacheHint::LISTS);
        let revisions = engine.revisions().into_iter().map(str::to_owned).collect();
        let result = DiscoverResult {
            instructions: engine.instructions.clone(),
            meta: Some(ResultMetaObject {
                server_info: Some(engine.info.clone()),
                ..ResultMetaObject::default()
            }),
            ..DiscoverResult::new(hint.scope(), self.capabilities(), revisions, hint.ttl_ms)
        };
        self.answer(json!(result), out)
    }

    pub(super) fn initialize(&self, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let engine = self.engine;
        let version: Text = self.params.protocol_version.required("protocolVersion")?;
        let declared: Option<Object<Declared>> =
            self.params.capabilities.optional("capabilities")?;
        if engine.modern_only {
            return Err(engine.unsupported(&version));
        }
        let revision = version
            .parse()
            .ok()
            .filter(|revision: &Revision| !revision.is_modern());
        let revision = revision.unwrap_or(Revision::LATEST_LEGACY);
        let key = if self.peer.is_http() {
            SessionKey(u128::from_le_bytes(seal::random()))
        } else {
            SessionKey::CONNECTION
        };
        let client = Client {
            revision,
            capabilities: declared.unwrap_or_default().in_revision(revision),
            session: Some(key),
        };
        self.peer.set_session(client);
        let mut result = json!({"protocolVersion": revision.as_str(), "capabilities": self.capabilities(), "serverInfo": engine.info});
        if let Some(instructions) = &engine.instructions {
            result["instructions"] = instructions.as_str().into();
        }
        Request { client, ..*self }.answer(result, out)
    }

    pub(super) fn set_log_level(&self, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let level: LoggingLevel = self.params.level.small("level")?.required("level")?;
        self.prefer(Preference::LogLevel(level), out)
    }

    pub(super) fn watch(&self, is_on: bool, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let uri = self.params.uri.as_deref().ok_or_else(|| missing("uri"))?;
        if is_on {
            let watched = self
                .client
                .session
                .map_or(0, |session| self.engine.switchboard.watched_count(session));
            if watched >= self.engine.limits.watched_resources {
                return Err(Fault::invalid_params(self.too_many_watched()));
            }
            self.check_watchable(uri)?;
        }
        self.prefer(
            Preference::Watch {
                uri: uri.to_owned(),
                is_on,
            },
            out,
        )
    }

    fn prefer(&self, preference: Preference, out: &mut Vec<u8>) -> Result<Received, Fault> {
        if let Some(session) = self.client.session {
            self.engine.publish(Event::Prefer {
                session,
                preference,
            });
        }
        self.answer(Value::Object(Default::default()), out)
    }
}
