//! Files that probably hold credentials.

use std::path::Path;

const NAMES: &[&str] = &[
    ".env",
    ".envrc",
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    "credentials",
    "credentials.json",
    "credentials.toml",
];
const EXTENSIONS: &[&str] = &["env", "jks", "key", "keystore", "p12", "pem", "pfx", "ppk"];
const PREFIXES: &[&str] = &[".env.", ".env-", ".env_", "id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
const HARMLESS_EXTENSIONS: &[&str] = &["dist", "example", "pub", "sample", "template"];
const FOLDERS: &[&str] = &[".aws", ".gnupg", ".ssh"];

/// Whether the file's name suggests keys or passwords, such as `.env` or a private key.
pub fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_named_so = NAMES.contains(&name.as_str())
        || EXTENSIONS.contains(&extension)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let is_kept_so = path.iter().any(|part| FOLDERS.iter().any(|folder| part == *folder));
    (is_named_so || is_kept_so) && !HARMLESS_EXTENSIONS.contains(&extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_their_neighbours() {
        for name in [".env", "api/.ENV.local", "prod.env", "tls/server.key", "id_ed25519", ".ssh/config"] {
            assert!(is_secret(name.as_ref()), "{name}");
        }
        for name in [".env.example", "id_rsa.pub", "src/env.rs", "keyboard.py", "environment.yml"] {
            assert!(!is_secret(name.as_ref()), "{name}");
        }
    }
}
