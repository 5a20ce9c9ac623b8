//! Takes out of a command's output what the sandbox could not keep from the command.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::Confinement;
use crate::territory::Territory;

/// A longer line is passed on in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;
const HIDDEN_CHANGES: &[u8] = b"[the changes to this file are hidden]\n";

/// A password or a token in a URL, such as the address of a git remote.
static PASSWORD_IN_URL: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)(https?://)([^\s/@:]*:[^\s/@]+|\w{20,})@"));
static KEY_TEXT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)[A-Za-z0-9+/=]{32,}"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[derive(Debug)]
pub(super) struct Censor {
    territory: Arc<Territory>,
    hides_secrets: bool,
    /// The line that has not ended yet.
    pending: Vec<u8>,
    section: Section,
}

/// What the output is in the middle of.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Section {
    Plain,
    PrivateKey,
    PrivateDiffHeader,
    PrivateDiffBody,
}

impl Censor {
    pub(super) fn new(territory: Arc<Territory>, confinement: Confinement) -> Self {
        let hides_secrets = confinement == Confinement::ReadOnly;
        Self { territory, hides_secrets, pending: Vec::new(), section: Section::Plain }
    }

    /// What can be shown of the output so far.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut shown = Vec::with_capacity(bytes.len());
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.pending.extend(piece);
            if piece.ends_with(b"\n") || self.pending.len() > MAX_LINE_BYTES {
                self.flush(&mut shown);
            }
        }
        shown
    }

    /// Adds what can be shown of the line that has not ended.
    pub(super) fn flush(&mut self, shown: &mut Vec<u8>) {
        let mut line = std::mem::take(&mut self.pending);
        shown.extend(&*self.shown(&line));
        line.clear();
        self.pending = line;
    }

    fn shown<'l>(&mut self, line: &'l [u8]) -> Cow<'l, [u8]> {
        let plain = if line.contains(&0x1b) { strip_ansi_escapes::strip(line).into() } else { Cow::from(line) };
        // `git log --graph` draws in the margin.
        let start = plain.trim_start_with(|c| "|* ".contains(c));
        let is_key_mark = |mark: &str| line.contains_str(mark) && line.contains_str("PRIVATE KEY");
        match self.section {
            _ if start.starts_with(b"diff --") => {
                let is_private = self.names_private_file(&start.to_str_lossy());
                self.section = if is_private { Section::PrivateDiffHeader } else { Section::Plain };
            }
            Section::PrivateDiffHeader if start.starts_with(b"@@") || start.starts_with(b"GIT binary patch") => {
                self.section = Section::PrivateDiffBody;
                return HIDDEN_CHANGES.into();
            }
            Section::PrivateDiffHeader if start.starts_with(b"Binary files") => self.section = Section::Plain,
            Section::PrivateDiffBody if plain.starts_with(b"commit ") => self.section = Section::Plain,
            Section::PrivateDiffBody => return Cow::default(),
            Section::Plain if self.hides_secrets && is_key_mark("-----BEGIN ") => self.section = Section::PrivateKey,
            _ => {}
        }
        if self.section == Section::PrivateKey {
            if is_key_mark("-----END ") {
                self.section = Section::Plain;
            }
            return KEY_TEXT.replace_all(line, b"[hidden]");
        }
        if self.hides_secrets && line.contains(&b'@') {
            PASSWORD_IN_URL.replace_all(line, b"$1[hidden]@")
        } else {
            line.into()
        }
    }

    /// A header's names may be quoted, hold spaces or lack their prefixes, so each way to read them is tried.
    fn names_private_file(&self, header: &str) -> bool {
        let header = header.trim_end().replace('"', "");
        let names = header.splitn(3, ' ').nth(2).unwrap_or_default();
        let mut readings = names.split(" b/").chain(names.split(' ')).flat_map(|name| {
            let without_prefix = name.split_once('/').map(|(_, rest)| rest);
            without_prefix.into_iter().chain([name])
        });
        readings.any(|name| {
            [&self.territory.areas[0], &self.territory.root].iter().any(|folder| match self.hides_secrets {
                true => self.territory.is_private_by_name(&folder.join(name)),
                false => self.territory.is_denied(&folder.join(name)),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Surroundings;

    fn censored(output: &str, piece_length: usize) -> String {
        let territory = Territory::new("/project".as_ref(), Surroundings::default());
        let mut censor = Censor::new(Arc::new(territory), Confinement::ReadOnly);
        let mut shown: Vec<_> = output.as_bytes().chunks(piece_length).flat_map(|piece| censor.push(piece)).collect();
        censor.flush(&mut shown);
        String::from_utf8(shown).unwrap()
    }

    #[test]
    fn a_secret_s_part_of_a_diff_goes_however_the_output_is_cut() {
        let secret = "diff --git a/my app/.env b/my app/.env\n";
        let rest = "diff --git a/a.py b/a.py\n@@ -1 +1 @@\n+x = 1";
        for piece_length in [1, 7, 1000] {
            assert_eq!(
                censored(&format!("{secret}@@ -1 +1 @@ A=1\n+TOKEN=hunter2\n{rest}"), piece_length),
                format!("{secret}[the changes to this file are hidden]\n{rest}")
            );
        }
    }

    #[test]
    fn keys_and_passwords_go_and_their_neighbours_stay() {
        let text = "A".repeat(64);
        let key = |text: &str| format!("-----BEGIN PRIVATE KEY-----\n{text}\n-----END PRIVATE KEY-----\n");
        assert_eq!(censored(&(key(&text) + &text), 9), key("[hidden]") + &text);
        assert_eq!(
            censored("https://me:hunter2@example.com ssh://git@example.com", 9),
            "https://[hidden]@example.com ssh://git@example.com"
        );
    }
}
