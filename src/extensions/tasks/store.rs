//! Reads and changes records, so that of two replicas that write at once neither is lost.

use std::time::Duration;

use tokio::time::sleep;

use super::Tasks;
use super::record::Record;
use crate::backend::{Owner, Part, StoreError, Write, decode, encode};
use crate::util::random;
use crate::wire::{RpcError, codes};

const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writer {
    /// The replica that runs the function, or is about to.
    Runner,
    /// Any replica, for a client. The runner has to hear of it.
    Client,
}

pub(super) fn unavailable(error: StoreError) -> RpcError {
    let message = format!("Tasks are unavailable: {error}; try again");
    RpcError::new(codes::BUSY, message)
}

/// Tries until the backend is back.
pub(super) async fn retry_until_stored<T, F: Future<Output = Result<T, StoreError>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T, StoreError> {
    loop {
        match attempt().await {
            Err(error) if error != StoreError::Unreadable => sleep(RETRY_PAUSE).await,
            settled => return settled,
        }
    }
}

impl Tasks {
    pub(super) async fn read_task(&self, id: &str) -> Result<Option<Record>, StoreError> {
        let text = self.server.backend.read(id, Part::Record).await?;
        text.as_deref().map(decode).transpose()
    }

    /// Stores a record in place of the one that it was read as. Returns false if that has changed since.
    pub(super) async fn write_task(
        &self,
        record: &mut Record,
        writer: Writer,
        request: Option<&str>,
    ) -> Result<bool, StoreError> {
        let owner = match (&record.ending, writer, record.run) {
            (Some(_), ..) => Owner::Ended,
            (None, Writer::Client, _) => Owner::Unchanged,
            (None, Writer::Runner, Some(_)) => Owner::Mine,
            (None, Writer::Runner, None) => Owner::Anyone,
        };
        // A task that runs out of time is failed, so its record has to outlast that moment.
        let margin = match owner {
            Owner::Ended => Duration::ZERO,
            _ => self.server.limits.task_retention,
        };
        let stamp = random::number();
        let replaces = record.stamp.replace(stamp);
        let write = Write {
            id: &record.id,
            replaces,
            stamp,
            record: encode(record),
            request,
            owner,
            keep_for: record.time_left() + margin,
            notifies: record.is_followed || writer == Writer::Client,
        };
        self.server.backend.write(write).await
    }

    /// Applies `change`, which returns whether it changed anything, to the record as it is stored.
    ///
    /// `guess` spares a read if it is current. The result is the record as it now stands, if there is one.
    pub(super) async fn change_task(
        &self,
        id: &str,
        mut guess: Option<Record>,
        writer: Writer,
        change: impl Fn(&mut Record) -> bool,
    ) -> Result<Option<Record>, StoreError> {
        loop {
            if guess.is_none() {
                guess = self.read_task(id).await?;
            }
            let Some(mut record) = guess.take() else {
                return Ok(None);
            };
            if !change(&mut record) || self.write_task(&mut record, writer, None).await? {
                return Ok(Some(record));
            }
        }
    }
}
