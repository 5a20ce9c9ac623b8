//! Keeps private files out of what git prints. The sandbox hides a file, and not its copies in the history.

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use zizou_journal::regular_file;

use super::limits::{Limits, Mask};
use crate::rules::FileUse;
use crate::territory::Territory;
use crate::{Confinement, secrets};

/// The user's settings without which git would refuse a repository, or see changes that are none.
const CARRIED_OVER: &str = r"^(safe\.directory|core\.(attributesfile|autocrlf|eol|excludesfile)|filter\.lfs\..*)$";
/// Git prints no shorter hash, and a shorter word may be one by chance.
const MIN_HASH_LENGTH: usize = 7;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A little of the user's own git configuration. The rest may hold tokens, and a read-only command cannot read it.
#[derive(Debug, Default)]
pub(super) struct UserSettings {
    pub(super) values: Vec<(String, String)>,
    pub(super) ignore_file: Option<PathBuf>,
    attributes_file: Option<PathBuf>,
}

impl UserSettings {
    pub(super) fn read(territory: &Territory) -> Self {
        let around = &territory.around;
        let mut git = Command::new("git");
        git.args(["config", "--global", "--includes", "--type=path", "--null", "--get-regexp", CARRIED_OVER]);
        git.current_dir("/").env_clear().envs(&around.variables).stdin(Stdio::null());
        // This git runs outside the sandbox, so it must not be one that the project supplies.
        let output = git.env("PATH", std::env::join_paths(territory.foreign_path()).unwrap_or_default()).output();
        let text = output.ok().and_then(|output| String::from_utf8(output.stdout).ok()).unwrap_or_default();
        let pairs = text.split('\0').filter_map(|entry| entry.split_once('\n'));
        let values: Vec<_> = pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();

        let named = around.variables.get(OsStr::new("XDG_CONFIG_HOME")).map(PathBuf::from);
        let folder = named.or_else(|| Some(around.home.as_ref()?.join(".config")));
        let file = |key: &str, usual: &str| {
            let set = values.iter().rfind(|(name, _)| name == key).map(|(_, path)| PathBuf::from(path));
            set.or_else(|| Some(folder.as_ref()?.join(usual)))?.canonicalize().ok().filter(|path| path.is_file())
        };
        let ignore_file = file("core.excludesfile", "git/ignore");
        let attributes_file = file("core.attributesfile", "git/attributes");
        Self { values, ignore_file, attributes_file }
    }

    /// The user's attributes, and then `added`.
    pub(super) fn attributes_with(&self, added: &str) -> Vec<u8> {
        let own = self.attributes_file.as_deref().map(contents).unwrap_or_default();
        [&own, added.as_bytes()].concat()
    }
}

fn contents(file: &Path) -> Vec<u8> {
    regular_file::read(file, MAX_FILE_BYTES).unwrap_or_default()
}

/// The attributes that make git take every private file for binary, and show none of it.
pub(super) fn hiding_attributes(territory: &Territory, limits: &Limits) -> String {
    let mut text = "\n".to_owned();
    let mut add = |pattern: &str, attribute: &str| {
        let quoted = pattern.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let _ = writeln!(text, "\"{quoted}\" {attribute}");
    };
    let top = &territory.areas[0];
    let mut rules: Vec<_> = territory.denied.about(FileUse::Read).collect();
    if limits.confinement == Confinement::ReadOnly {
        secrets::patterns().for_each(|pattern| add(&pattern, "-diff"));
        secrets::harmless_patterns().for_each(|pattern| add(&pattern, "!diff"));
        rules.extend(territory.asked.about(FileUse::Read));
    }
    let by_rule = rules.into_iter().filter_map(|rule| pattern(top, &rule.base, rule.rest()));
    for pattern in by_rule.chain(limits.masks.iter().filter_map(|mask| pattern(top, &mask.path, None))) {
        add(&pattern, "-diff");
        add(&format!("{pattern}/**"), "-diff");
    }
    text
}

/// Shows git a copy of its `info` folder, made at `copy`, with `attributes` added. Only there do they outrank a
/// `.gitattributes` file, whose line `*.py diff=python` would otherwise uncover a denied Python file.
pub(super) fn mask_for_info(territory: &Territory, attributes: &str, copy: PathBuf) -> io::Result<Option<Mask>> {
    let shared = territory.repository.as_ref().and_then(|repository| repository.data.last());
    let is_folder = |info: &PathBuf| info.is_dir() && !info.is_symlink();
    let Some(info) = shared.map(|data| data.join("info")).filter(is_folder) else { return Ok(None) };
    fs::create_dir(&copy)?;
    for (name, added) in [("attributes", attributes), ("exclude", ""), ("sparse-checkout", "")] {
        // A link could lead to a file that the command must not read.
        let original = Some(info.join(name)).filter(|file| !file.is_symlink());
        let own = original.as_deref().map(contents).unwrap_or_default();
        if !own.is_empty() || !added.is_empty() {
            fs::write(copy.join(name), [&own, added.as_bytes()].concat())?;
        }
    }
    Ok(Some(Mask { path: info, stand_in: Some(copy) }))
}

/// A pattern from the top of the repository.
fn pattern(top: &Path, base: &Path, rest: Option<&str>) -> Option<String> {
    let start = globset::escape(base.strip_prefix(top).ok()?.to_str()?);
    Some(Path::new("/").join(start).join(rest.unwrap_or_default()).to_str()?.trim_end_matches('/').to_owned())
}

/// The settings that make git use `attributes`, and take a stand-in for the file that it stands for.
pub(super) fn settings(attributes: &Path, limits: &Limits) -> Vec<(String, String)> {
    let mut settings = vec![("core.attributesFile", attributes.to_string_lossy()), ("core.fsmonitor", "false".into())];
    if !limits.masks.is_empty() {
        settings.extend([("core.checkStat", "minimal".into()), ("core.trustctime", "false".into())]);
    }
    settings.into_iter().map(|(key, value)| (key.to_owned(), value.into_owned())).collect()
}

/// A line that succeeds if `line` gives git the hash of a file or a folder, which has no name to judge it by.
pub(super) fn test_for_nameless_objects(line: &str) -> Option<String> {
    let words = || line.split(|c: char| !c.is_ascii_alphanumeric() && c != ':');
    let question = |word: &str| {
        let (hash, kind) = word.split_once(':').map_or((word, "blob"), |(hash, _)| (hash, "tree"));
        let is_hash = hash.len() >= MIN_HASH_LENGTH && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| format!("'{hash} {kind}'"))
    };
    let questions: Vec<_> = words().filter_map(question).collect();
    let is_needed = !questions.is_empty() && words().any(|word| word == "git");
    let answer = "git cat-file --batch-check='%(objecttype) %(rest)' | grep -qxE 'blob blob|tree tree'";
    is_needed.then(|| format!("printf '%s\\n' {} | {answer}", questions.join(" ")))
}
