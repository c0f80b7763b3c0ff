//! Streams of change notifications: `subscriptions/listen`, and an older client's session stream.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::Engine;
use super::admission::Permit;
use super::call::Call;
use super::dispatch::{Received, Request};
use super::events::{Cancellable, Event, RequestKey, Watched};
use super::params::{Member, Object};
use super::peer::{Client, Peer, SessionKey};
use super::reply::{Fault, notification};
use crate::Change;
use crate::item::definition::Kind;
use crate::protocol::{meta_keys, uri};
use crate::sync::read;
use crate::tasks::Feed;
use crate::types::SubscriptionFilter;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Filter<'a> {
    tools_list_changed: Option<bool>,
    prompts_list_changed: Option<bool>,
    resources_list_changed: Option<bool>,
    resource_subscriptions: Member<'a>,
    task_ids: Member<'a>,
}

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
    /// What it watches comes in requests of their own.
    Session(SessionKey),
}

/// How a subscription is acknowledged. Which of the tasks are the caller's has to be looked up first.
struct Greeting {
    honoured: SubscriptionFilter,
    tasks: Option<BTreeSet<String>>,
}

impl Engine {
    fn admit_stream(&self) -> Result<Permit, Fault> {
        self.streams
            .admit(self.limits.streams, "open streams", "streams")
    }

    /// The lists among those wanted that this server has.
    fn offered_lists(&self, [tools, prompts, resources]: [bool; 3]) -> Vec<Change> {
        let catalog = read(&self.catalog);
        let lists = [
            (tools, Kind::Tool, Change::Tools),
            (prompts, Kind::Prompt, Change::Prompts),
            (resources, Kind::Resource, Change::Resources),
        ];
        lists
            .into_iter()
            .filter(|(wanted, kind, _)| *wanted && catalog.offers(*kind))
            .map(|(.., change)| change)
            .collect()
    }

    /// Sends an older client every change from now on. This ends its earlier stream, as each message may take only one.
    pub fn open_session_stream(
        self: &Arc<Self>,
        peer: &Arc<Peer>,
        client: Client,
    ) -> Result<(), Fault> {
        let session = client.session.ok_or_else(|| {
            Fault::invalid_request("a stream needs the session id from initialize")
        })?;
        let permit = self.admit_stream()?;
        let call = Arc::new(Call::bare(self.clone(), peer.clone(), client));
        let key = RequestKey::of_stream(session, peer);
        self.publish(Event::Cancel(key.clone()));
        let registration = Cancellable::new(key, call.clone());
        Stream {
            call,
            lists: self.offered_lists([true; 3]),
            audience: Audience::Session(session),
        }
        .spawn(permit, Some(registration), None);
        Ok(())
    }
}

impl Request<'_> {
    pub(super) fn listen(&self) -> Result<Received, Fault> {
        let Object::<Filter>(wanted) = self.params.notifications.required("notifications")?;
        let has_resources = read(&self.engine.catalog).offers(Kind::Resource);
        let (name, limit) = (
            "notifications.resourceSubscriptions",
            self.engine.limits.watched_resources,
        );
        let uris = wanted
            .resource_subscriptions
            .strings(name, limit, || self.too_many_watched())?;
        let uris = uris.filter(|_| has_resources);
        uris.iter()
            .flatten()
            .try_for_each(|uri| self.check_watchable(uri))?;
        let tasks = self.wanted_tasks(wanted.task_ids)?;
        let permit = self.engine.admit_stream()?;
        let flags = [
            wanted.tools_list_changed,
            wanted.prompts_list_changed,
            wanted.resources_list_changed,
        ];
        let lists = self
            .engine
            .offered_lists(flags.map(|flag| flag == Some(true)));
        let honoured = SubscriptionFilter {
            tools_list_changed: lists.contains(&Change::Tools).then_some(true),
            prompts_list_changed: lists.contains(&Change::Prompts).then_some(true),
            resources_list_changed: lists.contains(&Change::Resources).then_some(true),
            resource_subscriptions: uris.clone(),
            ..SubscriptionFilter::default()
        };
        let id = serde_json::from_str(self.id).map_err(Fault::invalid_request)?;
        let audience = Audience::Subscription {
            id,
            watched: uris
                .into_iter()
                .flatten()
                .map(|uri| (uri::key(&uri), uri))
                .collect(),
        };
        let stream = Stream {
            call: Arc::new(Call::new(self, false)?),
            lists,
            audience,
        };
        let registration = Cancellable::by_id(&stream.call);
        stream.spawn(permit, registration, Some(Greeting { honoured, tasks }));
        Ok(Received::Deferred)
    }
}

impl Stream {
    /// Subscribes before the greeting, so that no change after it is missed.
    fn spawn(self, permit: Permit, registration: Option<Cancellable>, greeting: Option<Greeting>) {
        let mut changes = self.call.engine.switchboard.changes.subscribe();
        let with_tasks = greeting.and_then(|Greeting { honoured, tasks }| {
            if tasks.is_none() {
                self.acknowledge(&honoured);
            }
            Some((honoured, tasks?))
        });
        tokio::spawn(async move {
            let _held = (permit, registration);
            let call = &self.call;
            let forward = async {
                loop {
                    call.peer.outlet.has_room().await;
                    match changes.recv().await {
                        Ok(change) => self
                            .as_wanted(change)
                            .iter()
                            .for_each(|it| self.announce(it)),
                        Err(RecvError::Lagged(_)) => self.announce(&Change::Missed),
                        Err(RecvError::Closed) => return,
                    }
                }
            };
            let forward = async {
                let Some((mut honoured, tasks)) = with_tasks else {
                    return forward.await;
                };
                match Box::pin(Feed::open(call.clone(), tasks)).await {
                    Ok(feed) => {
                        honoured.extra.insert("taskIds".into(), feed.ids().into());
                        self.acknowledge(&honoured);
                        tokio::join!(forward, Box::pin(feed.run()));
                    }
                    Err(fault) => call.finish(Some(fault.reply(Some(&call.id)))),
                }
            };
            tokio::select! {
                biased;
                _ = call.cancelled.wait() => {}
                _ = call.peer.outlet.closed.wait() => {}
                () = call.peer.expired() => self.end("the caller's credentials have expired"),
                () = forward => {}
                _ = call.engine.stopping.wait() => self.end("the server is stopping"),
            }
        });
    }

    fn acknowledge(&self, honoured: &SubscriptionFilter) {
        self.send(
            "notifications/subscriptions/acknowledged",
            json!({"notifications": honoured}),
        );
    }

    /// The change if the client wants it, with a resource's URI as the client spelt it.
    fn as_wanted(&self, change: Change) -> Option<Change> {
        match (&change, &self.audience) {
            (Change::Resource(uri), Audience::Subscription { watched, .. }) => {
                watched.get(&uri::key(uri)).cloned().map(Change::Resource)
            }
            (Change::Resource(uri), Audience::Session(session)) => self
                .call
                .engine
                .switchboard
                .watched_as(*session, uri)
                .map(Change::Resource),
            (Change::Missed, _) => Some(change),
            (list, _) => self.lists.contains(list).then_some(change),
        }
    }

    fn everything(&self) -> impl Iterator<Item = Change> {
        let watched = match &self.audience {
            Audience::Subscription { watched, .. } => watched.clone(),
            Audience::Session(session) => self.call.engine.switchboard.watched(*session),
        };
        self.lists
            .iter()
            .cloned()
            .chain(watched.into_values().map(Change::Resource))
    }

    fn announce(&self, change: &Change) {
        match change {
            Change::Missed => self.everything().for_each(|change| self.announce(&change)),
            Change::Tools => self.send("notifications/tools/list_changed", json!({})),
            Change::Prompts => self.send("notifications/prompts/list_changed", json!({})),
            Change::Resources => self.send("notifications/resources/list_changed", json!({})),
            Change::Resource(uri) => {
                self.send("notifications/resources/updated", json!({"uri": uri}))
            }
        }
    }

    fn send(&self, method: &str, mut params: Value) {
        if let Audience::Subscription { id, .. } = &self.audience {
            params["_meta"] = json!({meta_keys::SUBSCRIPTION_ID: id});
        }
        self.call
            .unless_over(|outlet| outlet.send(&notification(method, &params)));
    }

    /// Ends the stream in good order, so that the client knows to open another.
    fn end(&self, reason: &str) {
        let call = &self.call;
        let Audience::Subscription { id, .. } = &self.audience else {
            return call.finish(None);
        };
        call.answer(json!({"_meta": {meta_keys::SUBSCRIPTION_ID: id}}));
        // Over HTTP the reply has ended the stream, and this goes nowhere.
        let params =
            json!({"requestId": id, "reason": reason, "_meta": {meta_keys::SUBSCRIPTION_ID: id}});
        call.peer
            .outlet
            .send(&notification("notifications/cancelled", &params));
    }
}
