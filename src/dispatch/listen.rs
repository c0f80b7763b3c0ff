//! Streams of change notifications: `subscriptions/listen`, and an older client's session stream.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::route::Request;
use super::{Dispatcher, Subscription};
use crate::Change;
use crate::backend::message::{Event, RequestKey};
use crate::call::admission::Permit;
use crate::call::events::{Cancellable, Watched};
use crate::call::item::definition::ItemKind;
use crate::call::peer::Peer;
use crate::call::{Call, ServerState};
use crate::types::{self, SubscriptionFilter, SubscriptionsAcknowledgedNotificationParams};
use crate::util::BoxFuture;
use crate::util::sync::read;
use crate::wire::object::{
    self, notification_meta_object, notification_params, subscription_filter as filter,
};
use crate::wire::reply::{Received, notification};
use crate::wire::session::{ClientProfile, SessionKey};
use crate::wire::{Member, RpcError, uri};

struct Stream {
    call: Arc<Call>,
    lists: Vec<Change>,
    audience: Audience,
}

enum Audience {
    Subscription {
        id: Value,
        watched: Watched,
    },
    /// An older client, which names the resources to watch in `resources/subscribe` requests.
    Session(SessionKey),
}

/// What a stream has to acknowledge, and the parts that extensions have yet to look up.
type Acknowledgement = (
    SubscriptionFilter,
    Vec<BoxFuture<'static, Result<Subscription, RpcError>>>,
);

fn admit_stream(server: &ServerState) -> Result<Permit, RpcError> {
    let limit = server.limits.streams;
    server.streams.admit(limit, "open streams", "streams")
}

/// The lists that this server has, with the members of a filter that ask for them.
fn offered_lists(server: &ServerState) -> Vec<(Member, Change)> {
    use filter::{PROMPTS_LIST_CHANGED, RESOURCES_LIST_CHANGED, TOOLS_LIST_CHANGED};
    let catalog = read(&server.catalog);
    let offered = |kind, member, change| catalog.offers(kind).then_some((member, change));
    let lists = [
        offered(ItemKind::Tool, TOOLS_LIST_CHANGED, Change::Tools),
        offered(ItemKind::Prompt, PROMPTS_LIST_CHANGED, Change::Prompts),
        offered(
            ItemKind::Resource,
            RESOURCES_LIST_CHANGED,
            Change::Resources,
        ),
    ];
    lists.into_iter().flatten().collect()
}

impl Dispatcher {
    /// Sends an older client every change from now on. This ends its earlier stream, as each message may take only one.
    pub fn open_session_stream(
        &self,
        peer: &Arc<Peer>,
        client: ClientProfile,
    ) -> Result<(), RpcError> {
        let no_session =
            || RpcError::invalid_request("a stream needs the session id from initialize");
        let session = client.session.ok_or_else(no_session)?;
        let permit = admit_stream(&self.server)?;
        let call = Arc::new(Call::new(self.server.clone(), peer.clone(), client));
        let key = RequestKey::of_stream(session, peer.caller.as_deref());
        self.server.publish(Event::Cancel(key.clone()));
        let registration = Cancellable::new(key, call.clone());
        let offered = offered_lists(&self.server);
        let stream = Stream {
            call,
            lists: offered.into_iter().map(|(_, list)| list).collect(),
            audience: Audience::Session(session),
        };
        stream.spawn(permit, Some(registration), None);
        Ok(())
    }
}

impl Request<'_> {
    pub(super) fn listen(&self) -> Result<Received, RpcError> {
        let wanted = self
            .params
            .get(object::subscriptions_listen_request_params::NOTIFICATIONS)
            .required_object()?;
        let limit = self.server.limits.watched_resources;
        let uris = wanted
            .get(filter::RESOURCE_SUBSCRIPTIONS)
            .strings(limit, &self.too_many_watched())?;
        let uris = uris.filter(|_| read(&self.server.catalog).offers(ItemKind::Resource));
        uris.iter()
            .flatten()
            .try_for_each(|uri| self.check_watchable(uri))?;
        let (call, mut lists, mut extended) = (Arc::new(self.call(false)?), Vec::new(), Vec::new());
        for (member, list) in offered_lists(self.server) {
            lists.extend((wanted.get(member).optional()? == Some(true)).then_some(list));
        }
        for extension in &self.dispatcher.extensions {
            extended.extend(extension.clone().subscribe(&call, &wanted)?);
        }
        let permit = admit_stream(self.server)?;
        let honoured = SubscriptionFilter {
            tools_list_changed: lists.contains(&Change::Tools).then_some(true),
            prompts_list_changed: lists.contains(&Change::Prompts).then_some(true),
            resources_list_changed: lists.contains(&Change::Resources).then_some(true),
            resource_subscriptions: uris.clone(),
            ..SubscriptionFilter::default()
        };
        let uris = uris.into_iter().flatten();
        let audience = Audience::Subscription {
            id: serde_json::from_str(self.id).map_err(RpcError::invalid_request)?,
            watched: uris.map(|uri| (uri::key(&uri), uri)).collect(),
        };
        let registration = Cancellable::by_id(&call);
        Stream {
            call,
            lists,
            audience,
        }
        .spawn(permit, registration, Some((honoured, extended)));
        Ok(Received::Deferred)
    }
}

impl Stream {
    /// Subscribes before it acknowledges, so that no later change is missed.
    fn spawn(
        self,
        permit: Permit,
        registration: Option<Cancellable>,
        mut pending: Option<Acknowledgement>,
    ) {
        let changes = self.call.server.events.changes.subscribe();
        if let Some((honoured, _)) = pending.take_if(|(_, extended)| extended.is_empty()) {
            self.acknowledge(honoured);
        }
        tokio::spawn(async move {
            let (_held, call) = ((permit, registration), &self.call);
            tokio::select! {
                biased;
                _ = call.cancelled.wait() => {}
                _ = call.peer.outgoing.closed.wait() => {}
                () = call.peer.expired() => self.end("the caller's credentials have expired"),
                Err(error) = self.forward(changes, pending) => call.finish(Some(error.reply(Some(&call.id)))),
                _ = call.server.stopping.wait() => self.end("the server is stopping"),
            }
        });
    }

    async fn forward(
        &self,
        mut changes: Receiver<Change>,
        pending: Option<Acknowledgement>,
    ) -> Result<(), RpcError> {
        let mut senders = tokio::task::JoinSet::new();
        if let Some((mut honoured, extended)) = pending {
            let mut opened = Vec::new();
            for subscription in extended {
                let (members, sender) = subscription.await?;
                honoured.extra.extend(members);
                opened.push(sender);
            }
            self.acknowledge(honoured);
            senders.extend(opened);
        }
        loop {
            self.call.peer.outgoing.has_room().await;
            match changes.recv().await {
                Ok(change) => self
                    .as_wanted(change)
                    .iter()
                    .for_each(|it| self.announce(it)),
                Err(RecvError::Lagged(_)) => self.announce(&Change::Missed),
                Err(RecvError::Closed) => return Ok(()),
            }
        }
    }

    fn acknowledge(&self, honoured: SubscriptionFilter) {
        let params = SubscriptionsAcknowledgedNotificationParams::new(honoured);
        let method = types::SubscriptionsAcknowledgedNotification::METHOD;
        self.send(method, json!(params));
    }

    /// The change if the client wants it, with a resource's URI as the client spelt it.
    fn as_wanted(&self, change: Change) -> Option<Change> {
        match (&change, &self.audience) {
            (Change::Resource(uri), Audience::Subscription { watched, .. }) => {
                watched.get(&uri::key(uri)).cloned().map(Change::Resource)
            }
            (Change::Resource(uri), Audience::Session(session)) => {
                let events = &self.call.server.events;
                events.watched_as(*session, uri).map(Change::Resource)
            }
            (Change::Missed, _) => Some(change),
            (list, _) => self.lists.contains(list).then_some(change),
        }
    }

    fn everything(&self) -> impl Iterator<Item = Change> {
        let watched = match &self.audience {
            Audience::Subscription { watched, .. } => watched.clone(),
            Audience::Session(session) => self.call.server.events.watched(*session),
        };
        let resources = watched.into_values().map(Change::Resource);
        self.lists.iter().cloned().chain(resources)
    }

    fn announce(&self, change: &Change) {
        match (change, change.method()) {
            (_, None) => self.everything().for_each(|change| self.announce(&change)),
            (Change::Resource(uri), Some(method)) => self.send(
                method,
                json!(types::ResourceUpdatedNotificationParams::new(uri)),
            ),
            (_, Some(method)) => self.send(method, json!({})),
        }
    }

    fn with_id(&self, mut object: Value) -> Value {
        if let Audience::Subscription { id, .. } = &self.audience {
            object[notification_params::META.name]
                [notification_meta_object::SUBSCRIPTION_ID.name] = id.clone();
        }
        object
    }

    fn send(&self, method: &str, params: Value) {
        let message = notification(method, self.with_id(params), self.call.client.revision);
        self.call.send_before_reply(|queue| queue.send(&message));
    }

    /// Ends the stream with a result, so that the client knows to open another.
    fn end(&self, reason: &str) {
        let (call, Audience::Subscription { id, .. }) = (&self.call, &self.audience) else {
            return self.call.finish(None);
        };
        let definition = &object::subscriptions_listen_result::DEFINITION;
        call.answer(self.with_id(json!({})), definition);
        // Over HTTP the reply has ended the stream, and this goes nowhere.
        use object::cancelled_notification_params::{REASON, REQUEST_ID};
        let params = self.with_id(json!({REQUEST_ID.name: id, REASON.name: reason}));
        let method = types::CancelledNotification::METHOD;
        let message = notification(method, params, call.client.revision);
        call.peer.outgoing.send(&message);
    }
}
