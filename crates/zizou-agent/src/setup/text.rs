//! Reading a set-up's files, however they were saved.

use std::fmt;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(super) const MAX_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 6;
/// Links can make a walk endless, so it ends after this many entries.
const MAX_ENTRIES: usize = 10_000;

/// Why a file cannot be used.
#[derive(Debug, PartialEq)]
pub(super) struct Flaw {
    line: Option<usize>,
    problem: String,
}

impl Flaw {
    pub(super) fn new(problem: impl fmt::Display) -> Self {
        Self { line: None, problem: problem.to_string() }
    }

    pub(super) fn at(line: usize, problem: impl fmt::Display) -> Self {
        Self { line: Some(line), problem: problem.to_string() }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.problem),
            None => f.write_str(&self.problem),
        }
    }
}

/// The file's text with plain line ends and no byte order mark, if there is such a file.
pub(super) fn read(path: &Path, max_bytes: u64) -> Result<Option<String>, Flaw> {
    let found = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.map_err(Flaw::new)?,
    };
    if !found.is_file() {
        return Err(Flaw::new("it is not a regular file"));
    }
    if found.len() > max_bytes {
        return Err(Flaw::new(format!("it is over the limit of {} MB; shorten it", max_bytes >> 20)));
    }
    decode(fs::read(path).map_err(Flaw::new)?).map(Some)
}

fn decode(bytes: Vec<u8>) -> Result<String, Flaw> {
    let from_utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let mut text = match bytes[..] {
        [0xff, 0xfe, ..] => from_utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => from_utf16(u16::from_be_bytes),
        _ => String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    };
    if text.contains('\0') {
        return Err(Flaw::new("it is not text; save it as UTF-8"));
    }
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n") } else { text })
}

/// JSON, with comments and trailing commas.
pub(super) fn json<T: DeserializeOwned>(text: &str) -> Result<T, Flaw> {
    let mut plain = text.as_bytes().to_vec();
    // What cannot be stripped is left for the parser to find.
    let _ = json_strip_comments::strip_slice(&mut plain);
    serde_json::from_slice(&plain).map_err(|error| {
        let message = error.to_string();
        Flaw::at(error.line(), message.split(" at line ").next().unwrap_or_default())
    })
}

pub(super) fn toml(text: &str) -> Result<Value, Flaw> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        Flaw::at(before.matches('\n').count() + 1, error.message())
    })
}

/// The strings of a list, or one string alone.
pub(super) fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(scalar).collect(),
        other => scalar(other).into_iter().collect(),
    }
}

/// A string, a number or a truth value, as text.
pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A positive number of seconds.
pub(super) fn seconds(count: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(count?).ok().filter(|time| !time.is_zero())
}

/// The keys and values of an object. Any other value has none.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// What a folder holds, by name, without what is hidden.
pub(super) fn list(folder: &Path) -> Vec<DirEntry> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES);
    let mut entries: Vec<_> = all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).collect();
    entries.sort_by_cached_key(DirEntry::file_name);
    entries
}

/// Visits what is below `folder`, through links. `visit` says whether to go into the path that it is given.
pub(super) fn walk(folder: &Path, mut visit: impl FnMut(&Path, bool) -> bool) {
    let mut waiting = vec![(folder.to_owned(), 0)];
    let mut visits = 0;
    while let Some((folder, depth)) = waiting.pop().filter(|_| visits < MAX_ENTRIES) {
        let mut below = Vec::new();
        for entry in list(&folder) {
            visits += 1;
            let path = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && path.is_dir()));
            if visit(&path, is_folder) && is_folder && depth < MAX_DEPTH {
                below.push((path, depth + 1));
            }
        }
        waiting.extend(below.into_iter().rev());
    }
}

/// The files below `folder` that have this extension, in any letter case.
pub(super) fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    walk(folder, |path, is_folder| {
        let is_wanted = !is_folder && path.extension().is_some_and(|given| given.eq_ignore_ascii_case(extension));
        // A README tells people about the folder, and is not one of its pages.
        if is_wanted && !path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme")) {
            found.push(path.to_owned());
        }
        true
    });
    found
}

/// The file `name` in `folder`, as written or in another usual letter case.
pub(super) fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let lower = name.to_lowercase();
    let capitalised = name[..1].to_owned() + &lower[1..];
    let spellings = [name.to_owned(), lower, capitalised, name.to_uppercase()];
    spellings.into_iter().map(|spelling| folder.join(spelling)).find(|path| path.exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_line_ends_and_utf16_read_like_a_clean_file() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["\u{feff}é\r\nb".as_bytes().to_vec(), utf16] {
            assert_eq!(decode(bytes).unwrap(), "é\nb");
        }
        assert!(decode(vec![b'a', 0]).is_err());
    }

    #[test]
    fn a_fault_has_its_line() {
        assert_eq!(json::<Value>("{\n// note\n\"a\": 1,\n}").unwrap()["a"], 1);
        assert_eq!(json::<Value>("{\n\"a\": ]\n}").unwrap_err().line, Some(2));
        assert_eq!(toml("a = 1\n\nb = = 2\n").unwrap_err().line, Some(3));
    }
}
