//! One issuer's keys over time: when they are fetched, and how long they are trusted.

use std::sync::{Arc, RwLock};
use std::time::Duration;

use anyhow::Context;
use tokio::sync::SetOnce;
use tokio::time::{Instant, timeout};

use super::discovery::KeySource;
use super::jwt::KeySet;
use crate::util::sync::{read, write};

pub(super) const DEFAULT_REFRESH: Duration = Duration::from_secs(300);
/// The least time between fetches, whatever tokens come.
pub(super) const FETCH_INTERVAL: Duration = Duration::from_secs(5);
/// How long keys stay in use past their refresh time while the issuer is down.
const GRACE: Duration = Duration::from_secs(3600);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Issuer {
    pub name: String,
    pub source: KeySource,
    refresh: Duration,
    state: RwLock<State>,
}

#[derive(Default)]
struct State {
    /// The keys, and when they were fetched.
    keys: Option<(Arc<KeySet>, Instant)>,
    /// The latest fetch. It is set to the time at which that fetch ended.
    fetch: Option<Arc<SetOnce<Instant>>>,
    is_down: bool,
}

impl State {
    fn may_fetch(&self) -> bool {
        let is_over = |fetch: &Arc<SetOnce<Instant>>| {
            fetch
                .get()
                .is_some_and(|end| end.elapsed() >= FETCH_INTERVAL)
        };
        self.fetch.as_ref().is_none_or(is_over)
    }
}

/// Marks a fetch as ended even if its runtime shuts down, since waiters may be on another runtime.
struct EndOnDrop(Arc<SetOnce<Instant>>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        let _ = self.0.set(Instant::now());
    }
}

impl Issuer {
    pub fn new(name: &str, jwks: Option<&str>, refresh: Duration) -> Result<Arc<Self>, String> {
        Ok(Arc::new(Self {
            name: name.to_owned(),
            source: KeySource::new(name, jwks)?,
            refresh: refresh.max(2 * FETCH_INTERVAL),
            state: RwLock::default(),
        }))
    }

    pub fn is_down(&self) -> bool {
        read(&self.state).is_down
    }

    /// The keys, unless a fetch has to come first. Ageing ones are renewed in the background.
    pub fn keys(self: &Arc<Self>) -> Option<Arc<KeySet>> {
        let state = read(&self.state);
        let (keys, fetched) = state.keys.as_ref()?;
        let age = fetched.elapsed();
        let grace = if state.is_down { GRACE } else { Duration::ZERO };
        if age > self.refresh.saturating_add(grace) {
            return None;
        }
        let (keys, is_due) = (keys.clone(), age > self.refresh / 2 && state.may_fetch());
        drop(state);
        if is_due {
            self.start_fetch();
        }
        Some(keys)
    }

    /// The keys after a fetch, or after the last one if that was a moment ago.
    pub async fn latest_keys(self: &Arc<Self>) -> Option<Arc<KeySet>> {
        self.start_fetch()?.wait().await;
        self.keys()
    }

    /// Starts a fetch unless one is running or has just ended. It continues if its waiters leave.
    pub fn start_fetch(self: &Arc<Self>) -> Option<Arc<SetOnce<Instant>>> {
        let mut state = write(&self.state);
        if state.may_fetch() {
            let (issuer, end) = (self.clone(), Arc::new(SetOnce::new()));
            state.fetch = Some(end.clone());
            let end = EndOnDrop(end);
            tokio::spawn(async move {
                issuer.fetch().await;
                drop(end);
            });
        }
        state.fetch.clone()
    }

    async fn fetch(&self) {
        let fetched = timeout(FETCH_TIMEOUT, self.source.download(&self.name))
            .await
            .with_context(|| format!("no answer in {FETCH_TIMEOUT:?}"))
            .flatten()
            .map(|members| KeySet::new(&members));
        let issuer = &self.name;
        match &fetched {
            Ok(keys) if keys.is_empty() => tracing::warn!(
                issuer,
                "the issuer publishes no public key that can check a signature"
            ),
            Ok(_) => {}
            Err(error) => {
                let cause = format!("{error:#}");
                tracing::warn!(issuer, cause, "could not fetch the issuer's keys");
            }
        }
        let mut state = write(&self.state);
        state.is_down = fetched.is_err();
        if let Ok(keys) = fetched {
            // If the keys are unchanged, keep the old set, and with it the cache of verified tokens.
            let keys = match state.keys.take() {
                Some((old, _)) if *old == keys => old,
                _ => Arc::new(keys),
            };
            state.keys = Some((keys, Instant::now()));
        }
    }
}
