//! Where sealing keys come from.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use sha2::{Digest, Sha256};

use crate::util::lines::trim;
use crate::util::random;

pub(super) const VARIABLE: &str = "MCP_STATE_KEYS";
const MIN_SECRET_CHARS: usize = 32;

/// A short hash that is safe in a URL or a file name.
pub(crate) fn digest(text: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(&Sha256::digest(text)[..18])
}

pub(super) struct Key {
    /// Stored in each sealed value, so that a replica without the key can say so.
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
        let derive = |label: &str| Sha256::digest([label, secret].concat());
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
            list.split(',').map(|it| it.trim().into()).collect(),
        ),
        (None, Err(env::VarError::NotPresent)) => return Ok(None),
        (None, Err(env::VarError::NotUnicode(_))) => {
            return Err(format!("{VARIABLE} is not UTF-8"));
        }
    };
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    let keys: Result<Vec<_>, _> = secrets.map(|secret| Key::from_secret(secret)).collect();
    let keys = keys.map_err(|cause| format!("{source}: {cause}"))?;
    if keys.is_empty() {
        return Err(format!(
            "{source} holds no secret; set one, or leave it out"
        ));
    }
    Ok(Some(keys))
}

/// This server's key from a file on this machine, which is created on first use.
pub(super) fn stored(server: &str) -> Key {
    let kept = key_file(server).and_then(|path| {
        read_or_create(&path)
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
    let folder = dirs::state_dir().or_else(dirs::data_local_dir);
    let folder = folder.ok_or("the user has no home folder")?;
    let name = format!("state-{}.key", digest(server));
    Ok(folder.join("mcp-lathe").join(name))
}

fn read_or_create(path: &Path) -> io::Result<String> {
    if !path.try_exists()? {
        create_key_file(path)?;
    }
    Ok(String::from_utf8_lossy(trim(&fs::read(path)?)).into_owned())
}

/// Writes a temporary file and links it into place, so two servers that race get the same key.
fn create_key_file(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let temporary = path.with_extension(random::id());
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(&temporary)?;
    let linked = writeln!(file, "{}{}", random::id(), random::id())
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::hard_link(&temporary, path));
    fs::remove_file(&temporary)?;
    match linked {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}
