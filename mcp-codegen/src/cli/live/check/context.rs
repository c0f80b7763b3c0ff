//! What every rule is given: the responses that rules share, and a way to send more requests.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use mcp_lathe::Revision;
use mcp_lathe::client::{
    ClientBuilder, ClientError, ListKind, RawConnection, RawRequest, Transport,
};
use mcp_lathe_schema::keywords::elements;
use mcp_lathe_schema::protocol::method;
use serde_json::{Value, json};

use super::exchange::Exchange;
use crate::cli::live::catalogue::Catalogue;
use crate::cli::live::runner::Runner;
use crate::cli::live::target::{Target, with_help};

/// Shorter than the timeout for connecting, because the server has already started once.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_PAGES: usize = 10_000;

/// One list, through all its pages.
pub struct Listing {
    pub kind: ListKind,
    pub items: Vec<Value>,
    pub pages: Vec<Exchange>,
}

pub fn listing(lists: &[Listing], kind: ListKind) -> Option<&Listing> {
    lists.iter().find(|listing| listing.kind == kind)
}

/// Talks to the server, on one connection at a time: a stdio server may hold a lock or a port.
struct ProbeClient {
    transport: Transport,
    settings: ClientBuilder,
    timeout: Duration,
    over_http: bool,
    connection: RefCell<Option<RawConnection>>,
    stray_output: RefCell<Vec<String>>,
    runner: Runner,
}

pub struct CheckContext {
    client: ProbeClient,
    /// What the server lists to an ordinary client of any revision, if that could connect.
    pub catalogue: Option<Catalogue>,
    /// The first request on a new connection.
    pub cold: Exchange,
    pub discover: Exchange,
    /// The lists on each of three connections, or processes.
    pub connections: Vec<Vec<Listing>>,
    /// The lists on the last connection, fetched again after other requests.
    pub repeated: Vec<Listing>,
    /// A read of the first resource.
    pub read: Option<Exchange>,
    serves_legacy: OnceCell<bool>,
}

impl CheckContext {
    pub fn collect(target: &Target) -> Result<Self> {
        let client = ProbeClient {
            transport: target.transport()?,
            settings: target.access.settings(),
            timeout: target.access.timeout.unwrap_or(PROBE_TIMEOUT),
            over_http: target.url.is_some(),
            connection: RefCell::default(),
            stray_output: RefCell::default(),
            runner: Runner::new()?,
        };
        let catalogue = match client.catalogue()? {
            // A wrong answer is left for the rules to report. Any other error ends the check.
            Err(error)
                if !matches!(
                    error.downcast_ref(),
                    Some(ClientError::Rpc(_) | ClientError::Http { .. } | ClientError::Protocol(_))
                ) =>
            {
                return Err(with_help(error));
            }
            catalogue => catalogue,
        };
        let offered = |kind: &ListKind| {
            catalogue.as_ref().map_or(true, |catalogue| {
                !catalogue.capabilities[kind.capability()].is_null()
            })
        };
        let kinds = Vec::from_iter(ListKind::ALL.into_iter().filter(offered));
        let first_method = kinds
            .first()
            .map_or(method::SERVER_DISCOVER, |kind| kind.method());

        let cold = client.send(request(first_method))?;
        let discover = client.send(request(method::SERVER_DISCOVER))?;
        let is_json_rpc = |exchange: &Exchange| exchange.message().get("jsonrpc").is_some();
        let catalogue = match catalogue {
            Err(error) if !is_json_rpc(&cold) && !is_json_rpc(&discover) => return Err(error),
            catalogue => catalogue.ok(),
        };
        let mut context = Self {
            client,
            catalogue,
            cold,
            discover,
            connections: Vec::new(),
            repeated: Vec::new(),
            read: None,
            serves_legacy: OnceCell::new(),
        };
        if context.cold.result().is_some() || context.discover.result().is_some() {
            context.list_on_each_connection(&kinds)?;
        }
        Ok(context)
    }

    fn list_on_each_connection(&mut self, kinds: &[ListKind]) -> Result<()> {
        self.connections.push(self.client.lists(kinds)?);
        for _ in 0..2 {
            self.client.disconnect()?;
            // Some servers list nothing before discovery. `cold-request` reports that.
            if self.cold.result().is_none() {
                self.client.send(request(method::SERVER_DISCOVER))?;
            }
            self.connections.push(self.client.lists(kinds)?);
        }
        let resources = listing(&self.connections[0], ListKind::Resources);
        if let Some(resource) = resources.and_then(|listing| listing.items.first()) {
            let params = json!({"uri": resource["uri"]});
            self.read = Some(self.send(RawRequest::modern(method::RESOURCES_READ, params))?);
        }
        self.repeated = self.client.lists(kinds)?;
        Ok(())
    }

    pub fn over_http(&self) -> bool {
        self.client.over_http
    }

    /// Whether anything of the latest revision was answered at all.
    pub fn is_answered(&self) -> bool {
        self.results().next().is_some()
    }

    /// A request that the server is known to answer.
    pub fn valid_request(&self) -> RawRequest {
        let answered = self.results().next().map(|(exchange, _)| exchange);
        answered.unwrap_or(&self.cold).request.clone()
    }

    /// One successful exchange of each kind, with its result.
    pub fn results(&self) -> impl Iterator<Item = (&Exchange, &Value)> {
        let lists = self.connections.first().into_iter().flatten();
        let pages = lists.flat_map(|listing| &listing.pages);
        let all = pages.chain([&self.discover]).chain(&self.read);
        all.filter_map(|exchange| Some((exchange, exchange.result()?)))
    }

    pub fn send(&self, request: RawRequest) -> Result<Exchange> {
        self.client.send(request)
    }

    /// Whether the server also takes `initialize`.
    pub fn serves_legacy(&self) -> Result<bool> {
        if let Some(known) = self.serves_legacy.get() {
            return Ok(*known);
        }
        let settings = self.client.settings.clone();
        let settings = settings.revision(Revision::LATEST_LEGACY);
        let serves = self.client.runner.wait(async {
            let client = settings.connect(self.client.transport.clone()).await;
            if let Ok(client) = &client {
                client.close().await;
            }
            client.is_ok()
        })?;
        Ok(*self.serves_legacy.get_or_init(|| serves))
    }

    /// Stops the server, and returns the lines on its stdout that were not JSON-RPC messages.
    pub fn stray_output(&self) -> Result<Vec<String>> {
        self.client.disconnect()?;
        Ok(self.client.stray_output.borrow().clone())
    }

    pub fn close(self) -> Result<()> {
        self.client.disconnect()
    }
}

fn request(method: &str) -> RawRequest {
    RawRequest::modern(method, json!({}))
}

impl ProbeClient {
    /// The outer error means that a signal interrupted the command.
    fn catalogue(&self) -> Result<Result<Catalogue>> {
        self.runner.wait(async {
            let settings = self.settings.clone();
            let client = settings.connect(self.transport.clone()).await?;
            let catalogue = Catalogue::of(&client).await;
            client.close().await;
            catalogue
        })
    }

    fn send(&self, mut request: RawRequest) -> Result<Exchange> {
        let kept = self.connection.take();
        let (connection, response) = self.runner.wait(async {
            let connection = kept.map_or_else(
                || RawConnection::open(self.transport.clone(), self.timeout),
                Ok,
            )?;
            let response = connection.send(&mut request).await;
            anyhow::Ok((connection, response))
        })??;
        self.connection.replace(Some(connection));
        if response.is_err() {
            self.disconnect()?;
        }
        Ok(Exchange {
            request,
            response: response.map_err(|error| error.to_string()),
            over_http: self.over_http,
        })
    }

    fn disconnect(&self) -> Result<()> {
        if let Some(connection) = self.connection.take() {
            self.runner.wait(connection.close())?;
            self.stray_output.borrow_mut().extend(connection.junk());
        }
        Ok(())
    }

    /// A list that fails or never ends is left out.
    fn lists(&self, kinds: &[ListKind]) -> Result<Vec<Listing>> {
        kinds
            .iter()
            .filter_map(|kind| self.list(*kind).transpose())
            .collect()
    }

    fn list(&self, kind: ListKind) -> Result<Option<Listing>> {
        let (mut items, mut pages, mut cursors) = (Vec::new(), Vec::new(), HashSet::new());
        let mut params = json!({});
        while pages.len() < MAX_PAGES && cursors.insert(params.to_string()) {
            let page = self.send(RawRequest::modern(kind.method(), params))?;
            let Some(result) = page.result() else { break };
            items.extend(elements(&result[kind.member()]).cloned());
            params = json!({"cursor": result["nextCursor"]});
            pages.push(page);
            if !params["cursor"].is_string() {
                return Ok(Some(Listing { kind, items, pages }));
            }
        }
        Ok(None)
    }
}
