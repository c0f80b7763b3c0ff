//! Finds the schema of a revision: in a folder, in the user's cache, or at its pinned address.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::pins::{Pin, Pins, sha256};
use crate::{Error, download, files};

/// The places in which schemas are looked for.
#[derive(Clone, Debug)]
pub struct Specs {
    folder: Option<PathBuf>,
    cache: Option<PathBuf>,
}

impl Specs {
    /// Looks in `folder`, or else in `MCP_SPEC_DIR`, before the cache and the network.
    ///
    /// The folder holds `NAME/schema.json` or `extensions/NAME/schema.json`. The cache is
    /// `MCP_CACHE_DIR`, or else `mcp-codegen` in the user's cache folder.
    pub fn new(folder: Option<PathBuf>) -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        Self {
            folder: folder.or_else(|| variable("MCP_SPEC_DIR").map(PathBuf::from)),
            cache: variable("MCP_CACHE_DIR")
                .map(PathBuf::from)
                .or_else(|| Some(dirs::cache_dir()?.join("mcp-codegen"))),
        }
    }

    /// Reads a JSON file if `name` is the path of one, and a revision otherwise.
    pub fn resolve(&self, name: &str) -> Result<Value, Error> {
        let path = Path::new(name);
        if path.is_file() || name.contains(['/', '\\']) || name.ends_with(".json") {
            files::read_json(path)
        } else {
            self.revision(name)
        }
    }

    /// Reads the schema of a revision such as `2026-07-28`, or of an extension such as `tasks`.
    ///
    /// A file in the folder is taken as it is. A download must have its pinned hash.
    pub fn revision(&self, name: &str) -> Result<Value, Error> {
        if let Some(path) = self.local_file(name) {
            return files::read_json(&path);
        }
        let official = Pins::official().pins;
        match official.get(name) {
            Some(pin) => self.pinned(name, pin),
            None => Err(Error::UnknownRevision {
                name: name.to_owned(),
                known: official.into_keys().collect(),
            }),
        }
    }

    /// Reads the schema that a pin names, and no other: its hash is checked wherever it is from.
    pub fn pinned(&self, name: &str, pin: &Pin) -> Result<Value, Error> {
        let pinned = pin.sha256.to_ascii_lowercase();
        let mut local = None;
        if let Some(path) = self.local_file(name) {
            local = Some((path.display().to_string(), as_published(&path, &pinned)?));
        }
        let (origin, bytes) = match (local, self.cached(&pinned)) {
            // The cache comes first, since the folder's copy may be older than the pin.
            (_, Some(cached)) => (pin.url.clone(), cached),
            (Some(local), None) => local,
            (None, None) => (pin.url.clone(), self.download(&pin.url)?),
        };
        let found = sha256(&bytes);
        if found != pinned {
            return Err(Error::HashMismatch {
                origin,
                pinned,
                found,
            });
        }
        files::parse_json(&bytes).map_err(|reason| files::unreadable(origin.as_ref(), reason))
    }

    /// Downloads a schema into the cache, and gives its hash.
    pub(crate) fn hash_of(&self, url: &str) -> Result<String, Error> {
        Ok(sha256(&self.download(url)?))
    }

    fn download(&self, url: &str) -> Result<Vec<u8>, Error> {
        let bytes = download::get(url)?;
        if let Some(path) = self.cache_file(&sha256(&bytes)) {
            // A cache that cannot be written only costs another download.
            let _ = files::write_atomic(&path, &bytes);
        }
        Ok(bytes)
    }

    fn local_file(&self, name: &str) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        [folder.join(name), folder.join("extensions").join(name)]
            .into_iter()
            .map(|folder| folder.join("schema.json"))
            .find(|path| path.is_file())
    }

    fn cached(&self, hash: &str) -> Option<Vec<u8>> {
        let bytes = files::read_bytes(&self.cache_file(hash)?).ok()?;
        (sha256(&bytes) == hash).then_some(bytes)
    }

    fn cache_file(&self, hash: &str) -> Option<PathBuf> {
        Some(self.cache.as_ref()?.join(format!("{hash}.json")))
    }
}

/// A file's bytes, without the byte order mark and line endings that a checkout may have added.
fn as_published(path: &Path, hash: &str) -> Result<Vec<u8>, Error> {
    match files::read_bytes(path)? {
        bytes if sha256(&bytes) == hash => Ok(bytes),
        _ => Ok(files::read_text(path)?.replace("\r\n", "\n").into_bytes()),
    }
}
