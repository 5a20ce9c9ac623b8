//! One server's tokens, in a file that only the owner can read.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use reqwest::Url;
use rmcp::transport::auth::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use zizou_journal::{private_folder, save_atomically};

const FORMAT: u64 = 1;

pub(super) struct LoginFile {
    folder: PathBuf,
    path: PathBuf,
    client_secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Login {
    format: u64,
    /// Some servers issue one even to a client that asks for none.
    pub(super) client_secret: Option<String>,
    pub(super) tokens: StoredCredentials,
}

impl LoginFile {
    pub(super) fn new(folder: &Path, address: &Url) -> Self {
        let name = format!("{:.32}.json", blake3::hash(address.as_str().as_bytes()).to_hex().as_str());
        Self { folder: folder.to_owned(), path: folder.join(name), client_secret: None }
    }

    pub(super) fn with_secret(self, client_secret: Option<String>) -> Self {
        Self { client_secret, ..self }
    }

    /// A damaged file counts as no login, since logging in again mends it.
    pub(super) fn read(&self) -> Result<Option<Login>, AuthError> {
        let stored: Value = match fs::read(&self.path) {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(self.failed(error)),
        };
        if stored["format"].as_u64() > Some(FORMAT) {
            return Err(self.failed("a newer Zizou wrote it, so upgrade this one"));
        }
        Ok(serde_json::from_value(stored).ok())
    }

    pub(super) fn remove(&self) -> Result<bool, AuthError> {
        match fs::remove_file(&self.path) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(self.failed(error)),
        }
    }

    fn write(&self, login: &Login) -> io::Result<()> {
        private_folder(&self.folder)?;
        save_atomically(&self.path, &serde_json::to_vec(login)?)
    }

    fn failed(&self, error: impl Display) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {error}", self.path.display()))
    }
}

#[async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read()?.map(|login| login.tokens))
    }

    async fn save(&self, tokens: StoredCredentials) -> Result<(), AuthError> {
        // Reading first fails on a file in a newer format, which must not be overwritten.
        self.read()?;
        let login = Login { format: FORMAT, client_secret: self.client_secret.clone(), tokens };
        self.write(&login).map_err(|error| self.failed(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove().map(drop)
    }

    /// A refresh token may work only once, so two sessions take turns.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.path.with_extension("lock");
        let locking =
            tokio::task::spawn_blocking(move || File::create(path).and_then(|file| file.lock().map(|()| file)));
        let lock = locking.await.map_err(|error| self.failed(error))?.map_err(|error| self.failed(error))?;
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tokens are in the MCP library's own form, which an upgrade could change and so log everyone out.
    #[test]
    fn a_login_of_format_1_is_read_and_written_as_it_was() {
        let stored = serde_json::json!({"format": 1, "client_secret": "secret", "tokens": {
            "client_id": "zizou",
            "token_response": {"access_token": "a", "token_type": "bearer", "expires_in": 3600, "refresh_token": "r"},
            "granted_scopes": ["read"],
            "token_received_at": 1_798_755_228,
            "issuer": "https://example.com",
        }});
        let login: Login = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(serde_json::to_value(login).unwrap(), stored);
    }
}
