//! How an extension takes part in the core's requests. Its own methods are items in the catalogue.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::Revision;
use crate::call::Call;
use crate::call::item::Entry;
use crate::util::BoxFuture;
use crate::wire::RpcError;
use crate::wire::params::Members;

/// What an extension adds to the acknowledged filter, and the future that sends its notifications.
pub(crate) type Subscription = (Map<String, Value>, BoxFuture<'static, ()>);

pub(crate) trait Extension: Send + Sync {
    /// Its id and settings, if the server offers it to a client of this revision.
    fn capability(&self, revision: Revision) -> Option<(&'static str, Value)>;

    /// Sees each call of an item before it starts, and may refuse it.
    fn prepare(self: Arc<Self>, call: &mut Call, entry: &Entry) -> Result<(), RpcError>;

    /// Reads its part of the filter of `subscriptions/listen`. `None` if it has no part in that stream.
    fn subscribe(
        self: Arc<Self>,
        call: &Arc<Call>,
        filter: &Members,
    ) -> Result<Option<BoxFuture<'static, Result<Subscription, RpcError>>>, RpcError>;
}
