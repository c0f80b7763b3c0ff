//! Grants on disk, by the URL of their server, in a file that only its owner can read.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::grant::Grant;
use super::settings::failed;
use crate::client::error::Result;
use crate::util::lines::trim;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Contents<G> {
    version: u32,
    grants: G,
}

pub(super) struct Store {
    path: PathBuf,
    server: String,
}

impl Store {
    pub fn new(path: PathBuf, server: &Url) -> Self {
        let server = server.to_string();
        Self { path, server }
    }

    pub fn load(&self) -> Result<Option<Grant>> {
        let grants = self
            .read()
            .map_err(|error| failed(format!("cannot read {}: {error}", self.path.display())));
        Ok(grants?.remove(&self.server))
    }

    pub fn save(&self, grant: &Grant) -> Result<()> {
        self.write(grant)
            .map_err(|error| failed(format!("cannot write {}: {error}", self.path.display())))
    }

    fn read(&self) -> io::Result<BTreeMap<String, Grant>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes?,
        };
        if trim(&bytes).is_empty() {
            return Ok(BTreeMap::new());
        }
        // The parser's own message could quote a token.
        let damaged = |error: serde_json::Error| {
            io::Error::other(format!(
                "it is damaged at line {}; delete it and log in again",
                error.line()
            ))
        };
        let contents: Contents<serde_json::Value> =
            serde_json::from_slice(trim(&bytes)).map_err(damaged)?;
        if contents.version != VERSION {
            return Err(io::Error::other(format!(
                "its format is version {}, not {VERSION}",
                contents.version
            )));
        }
        serde_json::from_value(contents.grants).map_err(damaged)
    }

    fn write(&self, grant: &Grant) -> io::Result<()> {
        let path = std::path::absolute(&self.path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        // Other processes add their servers to the same file.
        let lock_file = File::create(path.with_added_extension("lock"))?;
        lock_file.lock()?;
        let mut grants = self.read()?;
        grants.insert(self.server.clone(), grant.clone());
        // A temporary file starts out readable by its owner alone.
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec_pretty(&Contents {
            version: VERSION,
            grants,
        })?)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    }
}
