//! How a server presents itself, to either era, and what older clients can set for their session.

use serde_json::json;

use super::route::Request;
use crate::Revision;
use crate::backend::message::{Event, Preference};
use crate::call::item::definition::ItemKind;
use crate::types::{self, DiscoverResult, ResultMetaObject, ServerCapabilities};
use crate::util::random;
use crate::util::sync::read;
use crate::wire::capabilities::Capabilities;
use crate::wire::object::{
    discover_result, initialize_request_params as params, initialize_result,
    set_level_request_params, subscribe_request_params,
};
use crate::wire::reply::Received;
use crate::wire::session::{ClientProfile, SessionKey};
use crate::wire::{CacheHint, RpcError, method};

impl Request<'_> {
    fn capabilities(&self) -> ServerCapabilities {
        let (dispatcher, revision) = (self.dispatcher, self.client.revision);
        let mut extensions = dispatcher.declared_extensions.clone();
        for extension in &dispatcher.extensions {
            let capability = extension.capability(revision);
            extensions.extend(capability.map(|(id, settings)| (id.into(), settings)));
        }
        let catalog = read(&self.server.catalog);
        let offers = |kind, method| catalog.offers(kind) && !revision.lacks_method(method);
        let completes = [ItemKind::Prompt, ItemKind::Resource]
            .map(|kind| offers(kind, method::COMPLETION_COMPLETE));
        let (list_changed, subscribe) = (Some(true), Some(true));
        ServerCapabilities {
            tools: offers(ItemKind::Tool, method::TOOLS_LIST).then(|| {
                types::ServerCapabilitiesTools {
                    list_changed,
                    ..Default::default()
                }
            }),
            prompts: offers(ItemKind::Prompt, method::PROMPTS_LIST).then(|| {
                types::ServerCapabilitiesPrompts {
                    list_changed,
                    ..Default::default()
                }
            }),
            resources: offers(ItemKind::Resource, method::RESOURCES_LIST).then(|| {
                types::ServerCapabilitiesResources {
                    list_changed,
                    subscribe,
                    ..Default::default()
                }
            }),
            completions: completes.contains(&true).then(Default::default),
            logging: self.server.client_logging.then(Default::default),
            extensions: serde_json::from_value(extensions.clone().into())
                .ok()
                .filter(|_| !extensions.is_empty()),
            ..ServerCapabilities::default()
        }
    }

    pub(super) fn discover(&self, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        let dispatcher = self.dispatcher;
        let settings = &self.server.item_settings;
        let hint = settings.list_cache.unwrap_or(CacheHint::LISTS);
        let revisions = Vec::from_iter(dispatcher.revisions().into_iter().map(str::to_owned));
        let result = DiscoverResult {
            instructions: dispatcher.instructions.clone(),
            meta: Some(ResultMetaObject {
                server_info: Some(dispatcher.info.clone()),
                ..ResultMetaObject::default()
            }),
            ..DiscoverResult::new(hint.scope(), self.capabilities(), revisions, hint.ttl_ms)
        };
        self.answer(json!(result), &discover_result::DEFINITION, out)
    }

    pub(super) fn initialize(&self, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        let dispatcher = self.dispatcher;
        let version: String = self.params.get(params::PROTOCOL_VERSION).required()?;
        if dispatcher.modern_only {
            return Err(dispatcher.unsupported(&version));
        }
        let revision = version.parse().ok().filter(|it: &Revision| !it.is_modern());
        let revision = revision.unwrap_or(Revision::LATEST_LEGACY);
        let client = ClientProfile {
            revision,
            capabilities: Capabilities::read(self.params.get(params::CAPABILITIES), revision)?,
            session: Some(match self.peer.is_http() {
                true => SessionKey(u128::from_le_bytes(random::bytes())),
                false => SessionKey::CONNECTION,
            }),
        };
        self.peer.set_session(client);
        let request = Request { client, ..*self };
        let mut result = json!({
            initialize_result::PROTOCOL_VERSION.name: revision.as_str(),
            initialize_result::CAPABILITIES.name: request.capabilities(),
            initialize_result::SERVER_INFO.name: dispatcher.info,
        });
        if let Some(instructions) = &dispatcher.instructions {
            result[initialize_result::INSTRUCTIONS.name] = instructions.as_str().into();
        }
        request.answer(result, &initialize_result::DEFINITION, out)
    }

    pub(super) fn set_log_level(&self, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        let level = self.params.get(set_level_request_params::LEVEL);
        self.prefer(Preference::LogLevel(level.required()?), out)
    }

    pub(super) fn watch(&self, is_on: bool, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        let uri = self.params.get(subscribe_request_params::URI);
        let uri = uri.required_text()?.into_owned();
        if is_on {
            let events = &self.server.events;
            let watched = self.client.session.map_or(0, |it| events.watched_count(it));
            if watched >= self.server.limits.watched_resources {
                return Err(RpcError::invalid_params(self.too_many_watched()));
            }
            self.check_watchable(&uri)?;
        }
        self.prefer(Preference::Watch { uri, is_on }, out)
    }

    fn prefer(&self, preference: Preference, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        if let Some(session) = self.client.session {
            self.server.publish(Event::Prefer {
                session,
                preference,
            });
        }
        self.acknowledge(out)
    }
}
