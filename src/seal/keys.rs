//! Where sealing keys come from.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use sha2::{Digest, Sha256};

use super::digest;
use crate::util::lines::trim;
use crate::util::random;

pub(super) const VARIABLE: &str = "MCP_STATE_KEYS";
const MIN_SECRET_CHARS: usize = 32;

pub(super) struct Key {
    /// Travels with each seal, so that a replica without the key can say so.
    pub id: [u8; 4],
    pub cipher: XChaCha20Poly1305,
}

impl Key {
    fn from_secret(secret: &str) -> Result<Self, String> {
        if secret.chars().count() < MIN_SECRET_CHARS {
            return Err(format!(
                "each secret needs {MIN_SECRET_CHARS} characters or more; `openssl rand -hex 32` makes one"
            ));
        }
        let derive = |label: &str| {
            Sha256::new()
                .chain_update(label)
                .chain_update(secret)
                .finalize()
        };
        let id = derive("mcp-lathe key id 1\0");
        Ok(Self {
            id: [id[0], id[1], id[2], id[3]],
            cipher: XChaCha20Poly1305::new(&derive("mcp-lathe key 1\0")),
        })
    }
}

/// The keys that were given to the builder, or else in the environment.
pub(super) fn configured(secrets: Option<Vec<String>>) -> Result<Option<Vec<Key>>, String> {
    let (source, secrets) = match (secrets, env::var(VARIABLE)) {
        (Some(secrets), _) => ("`state_keys`", secrets),
        (None, Ok(list)) => (
            VARIABLE,
            list.split(',')
                .map(|secret| secret.trim().to_owned())
                .collect(),
        ),
        (None, Err(env::VarError::NotPresent)) => return Ok(None),
        (None, Err(env::VarError::NotUnicode(_))) => {
            return Err(format!("{VARIABLE} is not UTF-8"));
        }
    };
    let keys: Result<Vec<_>, _> = secrets
        .iter()
        .filter(|secret| !secret.is_empty())
        .map(|secret| Key::from_secret(secret))
        .collect();
    match keys {
        Ok(keys) if keys.is_empty() => Err(format!(
            "{source} holds no secret; set one, or leave it out"
        )),
        keys => keys.map(Some).map_err(|cause| format!("{source}: {cause}")),
    }
}

/// This server's key on this machine, drawn on first use.
pub(super) fn stored(server: &str) -> Key {
    let kept = key_file(server).and_then(|path| {
        read_or_draw(&path)
            .and_then(|secret| Key::from_secret(&secret).map_err(io::Error::other))
            .map_err(|error| format!("{}: {error}", path.display()))
    });
    kept.or_else(|cause| {
        tracing::warn!(
            "handles will not outlive this process, as no key can be kept ({cause}); set {VARIABLE}"
        );
        Key::from_secret(&random::id())
    })
    .expect("a random id is long enough")
}

fn key_file(server: &str) -> Result<PathBuf, String> {
    let folder = dirs::state_dir()
        .or_else(dirs::data_local_dir)
        .ok_or("the user has no home folder")?;
    Ok(folder
        .join("mcp-lathe")
        .join(format!("state-{}.key", digest(server))))
}

fn read_or_draw(path: &Path) -> io::Result<String> {
    if !path.try_exists()? {
        draw(path)?;
    }
    Ok(String::from_utf8_lossy(trim(&fs::read(path)?)).into_owned())
}

/// Links a finished file into place, so that of two servers that start together both read the same key.
fn draw(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let draft = path.with_extension(random::id());
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(&draft)?;
    let linked = writeln!(file, "{}{}", random::id(), random::id())
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::hard_link(&draft, path));
    fs::remove_file(&draft)?;
    match linked {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}
