//! Chooses a server's backend: memory, Redis or the author's own.

use super::Settings;
use crate::ServeError;
use crate::backend::{Backend, MemoryBackend};
use crate::seal::Sealer;

/// It may hold a password, so it is never shown.
#[cfg(feature = "redis")]
pub(crate) struct RedisUrl(String);

#[cfg(feature = "redis")]
impl std::fmt::Debug for RedisUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("RedisUrl(..)")
    }
}

#[cfg(feature = "redis")]
impl super::Server {
    /// Shares tasks and notifications with the other replicas of this server, through Redis or Valkey.
    ///
    /// The URL is `redis://`, `rediss://` or `unix://`. The replicas must share `MCP_STATE_KEYS` too.
    pub fn redis(mut self, url: impl Into<String>) -> Self {
        self.settings.redis = Some(RedisUrl(url.into()));
        self
    }
}

#[cfg(feature = "redis")]
impl super::ServeOptions {
    /// As [`Server::redis`](crate::Server::redis).
    pub fn redis(mut self, url: impl Into<String>) -> Self {
        self.redis = Some(RedisUrl(url.into()));
        self
    }
}

impl Settings {
    pub(super) fn take_backend(&mut self, sealer: &Sealer) -> Result<Box<dyn Backend>, String> {
        let key_ids = || {
            sealer.shared_key_ids().ok_or(
                "replicas that share Redis or another store must share their sealing secrets too: \
             set MCP_STATE_KEYS to the same value on each (`openssl rand -hex 32` makes one)",
            )
        };
        #[cfg(feature = "redis")]
        if let Some(RedisUrl(url)) = &self.redis {
            if self.backend.is_some() {
                return Err(
                    "the server has a backend of its own, so it cannot use Redis too".into(),
                );
            }
            let redis = crate::backend::redis::Redis::new(
                url,
                &self.info.name,
                &key_ids()?,
                self.limits.replica_lease,
            )?;
            return Ok(Box::new(redis));
        }
        match self.backend.take() {
            Some(backend) if backend.is_shared() => Ok(key_ids().map(|_| backend)?),
            Some(backend) => Ok(backend),
            None => Ok(Box::new(MemoryBackend::new(self.limits.task_bytes))),
        }
    }
}

impl super::Server {
    /// Takes the URL from the environment unless it was given. A replica that ignored it would lose tasks.
    pub(crate) fn with_redis_from_environment(self) -> Result<Self, ServeError> {
        const VARIABLE: &str = "MCP_REDIS_URL";
        match std::env::var_os(VARIABLE).filter(|url| !url.is_empty()) {
            #[cfg(feature = "redis")]
            Some(url) if self.settings.redis.is_none() => Ok(self.redis(url.to_string_lossy())),
            #[cfg(not(feature = "redis"))]
            Some(_) => Err(ServeError::Setup(format!(
                "{VARIABLE} needs the `redis` feature of mcp-lathe"
            ))),
            _ => Ok(self),
        }
    }
}
