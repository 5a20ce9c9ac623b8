//! Files that probably hold credentials.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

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
/// How much of a file shows whether it is a private key.
pub(crate) const KEY_START_BYTES: usize = 64;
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

/// The same names as patterns, for git.
pub(crate) fn patterns() -> impl Iterator<Item = String> {
    let names = NAMES.iter().map(|name| (*name).to_owned());
    let extensions = EXTENSIONS.iter().map(|extension| format!("*.{extension}"));
    let prefixes = PREFIXES.iter().map(|prefix| format!("{prefix}*"));
    let folders = FOLDERS.iter().map(|folder| format!("**/{folder}/**"));
    names.chain(extensions).chain(prefixes).chain(folders).map(|pattern| in_any_case(&pattern))
}

/// The exceptions to those patterns.
pub(crate) fn harmless_patterns() -> impl Iterator<Item = String> {
    HARMLESS_EXTENSIONS.iter().map(|extension| in_any_case(&format!("*.{extension}")))
}

fn in_any_case(pattern: &str) -> String {
    let either = |c: char| if c.is_ascii_lowercase() { format!("[{c}{}]", c.to_ascii_uppercase()) } else { c.into() };
    pattern.chars().map(either).collect()
}

/// Whether the file begins as a private key does. Keys go by any name, and mostly with no extension.
pub(crate) fn holds_private_key(real: &Path) -> bool {
    let mut start = Vec::new();
    let was_read = real.is_file()
        && File::open(real).and_then(|file| file.take(KEY_START_BYTES as u64).read_to_end(&mut start)).is_ok();
    was_read && starts_private_key(&start)
}

pub(crate) fn starts_private_key(start: &[u8]) -> bool {
    start.trim_ascii_start().starts_with(b"-----BEGIN ") && start.contains_str("PRIVATE KEY")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_key_is_known_under_any_name() {
        let (private, public) = ("-----BEGIN OPENSSH PRIVATE KEY-----\n", "-----BEGIN CERTIFICATE-----\n");
        let folder = zizou_testkit::Folder::with(&[("deploy", private), ("site", public)]);
        assert!(holds_private_key(&folder.join("deploy")) && !holds_private_key(&folder.join("site")));
    }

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
