//! Pin files, which tie each generated module to the exact bytes of its schema.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::generate::{protocol, support};
use crate::spec::Specs;
use crate::{Error, Generator, files};

const FORMAT: u64 = 1;
const SPECIFICATION: &str =
    "https://raw.githubusercontent.com/modelcontextprotocol/modelcontextprotocol";

/// The contents of a pin file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pins {
    format: u64,
    /// Where to write which revision has each method and member, relative to the pin file.
    #[serde(skip_serializing_if = "Option::is_none")]
    protocol: Option<String>,
    /// Where to write the support code once, beside the modules. Without it each has a copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    support: Option<String>,
    /// The pins, by the name of their revision or extension.
    pub pins: BTreeMap<String, Pin>,
}

/// Where one schema comes from, and where its bindings go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The address of the schema.
    pub url: String,
    /// The upstream commit, where there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The schema's SHA-256 hash, in hexadecimal.
    pub sha256: String,
    /// The generated file, relative to the pin file.
    pub out: String,
    /// Makes the rustdoc link to this address in place of quoting the schema's prose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// Another pin, whose module is a sibling of this one and supplies the types that they share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extends: Option<String>,
}

/// What a pin should point at.
///
/// With neither address nor commit, an existing pin stays and a new one is the official pin.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The address of the schema.
    pub url: Option<String>,
    /// A commit of the repository that the pin, or else the specification, lives in.
    pub commit: Option<String>,
    /// The hash that the schema must have.
    pub sha256: Option<String>,
}

impl Default for Pins {
    fn default() -> Self {
        Self {
            format: FORMAT,
            protocol: None,
            support: None,
            pins: BTreeMap::new(),
        }
    }
}

impl Pins {
    /// The official schemas that this release knows.
    pub fn official() -> Self {
        serde_json::from_str(mcp_lathe_schema::PINS).expect("the built-in pin file is well formed")
    }

    /// Reads a pin file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let json = files::read_json(path)?;
        if let Some(format) = json["format"].as_u64().filter(|format| *format != FORMAT) {
            let reason = format!("it has format {format}, and this release reads format {FORMAT}");
            return Err(files::unreadable(path, reason));
        }
        serde_json::from_value(json)
            .map_err(|error| files::unreadable(path, format!("it is not a pin file: {error}")))
    }

    /// Adds a pin or moves it. A new one takes its folder and docs from the latest revision's.
    pub fn set(
        &mut self,
        name: &str,
        source: Source,
        out: Option<String>,
        specs: &Specs,
    ) -> Result<(), Error> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if name.is_empty() || !name.chars().all(is_plain) {
            let reason = "must be named with letters, digits, `-` and `_` only";
            return Err(pin_error(name, reason));
        }
        let old = self.pins.get(name).cloned();
        let mut pin = old.clone().unwrap_or_else(|| self.blank(name));
        let official = Self::official().pins;
        let known = official.get(name);
        let mut hash = source.sha256;
        match (source.url, source.commit) {
            (Some(url), commit) => (pin.url, pin.commit) = (url, commit),
            (None, Some(commit)) => {
                pin.url = url_at(name, &commit, old.as_ref().or(known))?;
                pin.commit = Some(commit);
            }
            (None, None) => {
                let reason = "is not an official one; give its --commit or --url";
                let current = old
                    .as_ref()
                    .or(known)
                    .ok_or_else(|| pin_error(name, reason))?;
                (pin.url, pin.commit) = (current.url.clone(), current.commit.clone());
                hash = hash.or_else(|| Some(current.sha256.clone()));
            }
        }
        pin.sha256 = match hash {
            Some(hash) => hash.to_ascii_lowercase(),
            None => specs.hash_of(&pin.url)?,
        };
        if let (Some(link), Some(from), Some(to)) =
            (&mut pin.link, old.and_then(|it| it.commit), &pin.commit)
        {
            *link = link.replace(&from, to);
        }
        pin.out = out.unwrap_or(pin.out);
        self.pins.insert(name.to_owned(), pin);
        Ok(())
    }

    fn blank(&self, name: &str) -> Pin {
        let latest = self.pins.iter().rfind(|(name, _)| is_revision(name));
        let folder = latest.map_or("src", |(_, pin)| {
            pin.out.rsplit_once('/').map_or(".", |it| it.0)
        });
        let prefix = if is_revision(name) { "v" } else { "" };
        Pin {
            url: String::new(),
            commit: None,
            sha256: String::new(),
            out: format!("{folder}/{prefix}{}.rs", name.replace('-', "_")),
            link: latest.and_then(|(other, pin)| Some(pin.link.as_ref()?.replace(other, name))),
            extends: None,
        }
    }

    /// Generates the modules that belong to no one pin. Each comes with its path from the pin file.
    pub fn generate_shared(&self, specs: &Specs) -> Result<Vec<(String, String)>, Error> {
        let mut files = Vec::from_iter(self.support.clone().map(|out| (out, support::shared())));
        let Some(out) = &self.protocol else {
            return Ok(files);
        };
        let (mut revisions, mut extensions) = (Vec::new(), Vec::new());
        for (name, pin) in &self.pins {
            if is_revision(name) {
                revisions.push((name.as_str(), specs.pinned(name, pin)?));
            } else if pin.extends.is_some() {
                extensions.push(specs.pinned(name, pin)?);
            }
        }
        files.push((out.clone(), protocol::generate(&revisions, &extensions)?));
        Ok(files)
    }

    /// Generates the module of one pin, from a schema that has the pinned hash.
    pub fn generate(&self, name: &str, specs: &Specs) -> Result<String, Error> {
        let find = |name| {
            self.pins
                .get(name)
                .ok_or_else(|| pin_error(name, "is not in the pin file"))
        };
        let pin = find(name)?;
        let out = Path::new(&pin.out);
        if out.extension().is_none_or(|it| it != "rs") {
            return Err(pin_error(name, "must have an `out` that ends in .rs"));
        }
        let outs = self.pins.values().map(|it| &it.out);
        let outs = outs.chain(&self.protocol).chain(&self.support);
        if outs.filter(|it| Path::new(it) == out).count() > 1 {
            return Err(pin_error(name, "has the same `out` as another"));
        }
        let mut generator = Generator::new();
        if let Some(link) = &pin.link {
            generator = generator.link_docs(link);
        }
        if let Some(support) = &self.support {
            if Path::new(support).parent() != out.parent() {
                return Err(pin_error(name, "must have its `out` beside `support`"));
            }
            generator = generator.import_support(&module_name(support));
        }
        if let Some(other) = &pin.extends {
            let base = find(other)?;
            if base.extends.is_some() {
                return Err(pin_error(name, "extends a pin that extends another"));
            }
            generator = generator.extend(&module_name(&base.out), specs.pinned(other, base)?);
        }
        generator.generate(&specs.pinned(name, pin)?)
    }
}

fn module_name(file: &str) -> Cow<'_, str> {
    let stem = Path::new(file).file_stem().unwrap_or_default();
    stem.to_string_lossy()
}

fn is_revision(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
}

/// The address of a schema at another commit.
fn url_at(name: &str, commit: &str, known: Option<&Pin>) -> Result<String, Error> {
    if commit.len() != 40 || !commit.chars().all(|c| c.is_ascii_hexdigit()) {
        let reason = "needs a whole commit hash, since a branch or tag can move";
        return Err(pin_error(name, reason));
    }
    match known.map(|pin| (&pin.url, &pin.commit)) {
        None => Ok(format!(
            "{SPECIFICATION}/{commit}/schema/{name}/schema.json"
        )),
        Some((url, Some(old))) if url.contains(old) => Ok(url.replace(old, commit)),
        Some(_) => Err(pin_error(
            name,
            "has no commit in its address; give its --url",
        )),
    }
}

fn pin_error(name: &str, reason: &str) -> Error {
    Error::Pin {
        name: name.to_owned(),
        reason: reason.to_owned(),
    }
}

/// The SHA-256 hash of some bytes, as a pin states it.
#[doc(hidden)]
pub fn sha256(bytes: &[u8]) -> String {
    let hash = Sha256::digest(bytes);
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}
