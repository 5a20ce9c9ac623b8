//! Hook definitions, in the form that Claude Code and Codex share.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;
use zizou_providers::named;

use super::part::{Body, Kind, Part};
use super::reader::{Origin, Owner, Reader};
use super::rules::{self, Anchors, Target};
use super::text::{MAX_BYTES, entries, seconds, strings};
use super::trust::Consent;

const SCRIPT_EXTENSIONS: [&str; 10] = ["bash", "cjs", "js", "mjs", "php", "pl", "py", "rb", "sh", "ts"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    Notification,
    PostToolUse,
    PostToolUseFailure,
    SubagentStart,
    SubagentStop,
    Stop,
    PreCompact,
    PostCompact,
    SessionEnd,
}
named!(HookEvent {
    SessionStart => "SessionStart", UserPromptSubmit => "UserPromptSubmit", PreToolUse => "PreToolUse",
    PermissionRequest => "PermissionRequest", Notification => "Notification", PostToolUse => "PostToolUse",
    PostToolUseFailure => "PostToolUseFailure", SubagentStart => "SubagentStart", SubagentStop => "SubagentStop",
    Stop => "Stop", PreCompact => "PreCompact", PostCompact => "PostCompact", SessionEnd => "SessionEnd",
});

impl HookEvent {
    fn default_timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::UserPromptSubmit => 30,
            Self::SessionEnd => 2,
            _ => 600,
        })
    }
}

/// When a script is in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Span {
    Session,
    /// For the rest of a turn in which the page in this file is used.
    Page(PathBuf),
    /// While the subagent of this name works.
    Subagent(String),
}

/// A command to run at an event.
pub(crate) struct Script {
    pub(crate) event: HookEvent,
    pub(crate) span: Span,
    matcher: Matcher,
    /// What a call must be about, beyond its tool's name.
    pub(crate) condition: Option<Target>,
    command: String,
    /// With arguments, the command is a program, and no shell reads it.
    arguments: Option<Vec<String>>,
    /// Where it runs, unless that is the workspace.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) plugin_root: Option<PathBuf>,
    pub(crate) timeout: Duration,
    /// Whether the session goes on without waiting for it.
    pub(crate) is_async: bool,
    /// The project's scripts that it names, as they were when the set-up was read.
    pinned: Vec<PinnedFile>,
}

enum Matcher {
    All,
    Names(Vec<String>),
    Pattern(Regex),
}

/// A file below a project folder, and the hash of its contents.
pub(super) struct PinnedFile {
    name: PathBuf,
    hash: blake3::Hash,
}

impl Script {
    /// Whether its matcher takes one of these names. An event that has no name matches always.
    pub(crate) fn matches(&self, names: &[String]) -> bool {
        let takes = |name: &String| match &self.matcher {
            Matcher::All => true,
            Matcher::Names(wanted) => wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(name)),
            Matcher::Pattern(pattern) => pattern.is_match(name),
        };
        names.is_empty() || names.iter().any(takes)
    }

    /// The program and its arguments. Where no shell would, this fills in the variables for these folders.
    pub(crate) fn words(&self, folders: &[(&str, &Path)]) -> Vec<String> {
        let Some(arguments) = &self.arguments else { return ["bash", "-c", &self.command].map(str::to_owned).into() };
        let fill =
            |word: String, (name, path): &(&str, &Path)| word.replace(&format!("${{{name}}}"), &path.to_string_lossy());
        [&self.command].into_iter().chain(arguments).map(|word| folders.iter().fold(word.clone(), fill)).collect()
    }

    /// The first of its pinned files, below `folder`, that is no longer what the user trusted.
    pub(crate) fn changed_file(&self, folder: &Path) -> Option<&Path> {
        let changed = self.pinned.iter().find(|file| hash_of(&folder.join(&file.name)) != Some(file.hash));
        changed.map(|file| file.name.as_path())
    }

    /// What tells it from another script at the same event.
    pub(super) fn identity(&self) -> String {
        format!("{} {:?} {:?} {:?}", self.command, self.arguments, self.condition, self.plugin_root)
    }
}

impl Matcher {
    fn parse(written: &str) -> Result<Self, regex::Error> {
        if matches!(written, "" | "*") {
            return Ok(Self::All);
        }
        if written.chars().all(|c| c.is_alphanumeric() || "_-|, ".contains(c)) {
            return Ok(Self::Names(written.split(['|', ',']).map(|name| name.trim().to_owned()).collect()));
        }
        Regex::new(written).map(Self::Pattern)
    }
}

fn hash_of(path: &Path) -> Option<blake3::Hash> {
    path.metadata().ok().filter(|found| found.is_file() && found.len() <= 64 * MAX_BYTES)?;
    Some(blake3::hash(&fs::read(path).ok()?))
}

/// The scripts in a project's `folder` that these words name. Trust in a command is worth nothing if they can change.
pub(super) fn pin(words: &[String], folder: &Path) -> Vec<PinnedFile> {
    let is_script = |path: &Path| {
        let has_extension = SCRIPT_EXTENSIONS.iter().any(|known| path.extension().is_some_and(|given| given == *known));
        has_extension || path.metadata().is_ok_and(|found| found.permissions().mode() & 0o111 != 0)
    };
    let pinned = |word: String| {
        // The word may begin with any way to say "the project", such as a variable or a call to git.
        let after_variable = word.rsplit_once([')', '}']).map(|(_, rest)| rest);
        let after_variable = after_variable.or(word.strip_prefix('$').and_then(|rest| Some(rest.split_once('/')?.1)));
        let path = folder.join(after_variable.map_or(word.as_str(), |rest| rest.trim_start_matches('/')));
        let name = path.strip_prefix(folder).ok().filter(|_| is_script(&path))?.to_owned();
        Some(PinnedFile { hash: hash_of(&path)?, name })
    };
    let split = |word: &String| shlex::split(&word.replace([';', '|', '&', '<', '>'], " ")).unwrap_or_default();
    let mut all: Vec<_> = words.iter().flat_map(|word| split(word).into_iter().chain([word.clone()])).collect();
    all.dedup();
    all.into_iter().filter_map(pinned).collect()
}

/// These files as they enter a fingerprint in `trust.toml`. Any change to this text voids the trust that users gave.
pub(super) fn fingerprint_text(pinned: &[PinnedFile]) -> String {
    pinned.iter().map(|file| format!("\0{}\0{}", file.name.display(), file.hash.to_hex())).collect()
}

/// Reads a table of events, each with its groups of a matcher and hooks.
pub(super) fn read(reader: &mut Reader<'_>, events: &Value, path: &Path, origin: &Origin) {
    read_table(reader, events, &Span::Session, &origin.qualified(""), path, origin);
}

/// Reads the table of events in the file of the page or the subagent `name`.
pub(super) fn read_own(reader: &mut Reader<'_>, events: &Value, span: &Span, name: &str, path: &Path, origin: &Origin) {
    read_table(reader, events, span, &format!("{name}:"), path, origin);
}

/// `prefix` goes before the name of each part.
fn read_table(reader: &mut Reader<'_>, events: &Value, span: &Span, prefix: &str, path: &Path, origin: &Origin) {
    if reader.hooks_off.contains(&origin.owner) {
        return;
    }
    // Codex keeps its own record of trust in the same table.
    for (event, groups) in entries(events).filter(|(event, _)| *event != "state") {
        let Some(groups) = groups.as_array() else {
            reader.broken(Kind::Hook, event, path, "an event takes a list of groups, each with `hooks`");
            continue;
        };
        for group in groups {
            let matcher = group["matcher"].as_str().unwrap_or_default().trim();
            let name =
                if matcher.is_empty() { format!("{prefix}{event}") } else { format!("{prefix}{event}({matcher})") };
            let Some(hooks) = group["hooks"].as_array() else {
                reader.broken(Kind::Hook, &name, path, "a group needs a list called `hooks`");
                continue;
            };
            for hook in hooks {
                add(reader, &Definition { name: &name, event, span, matcher, hook, path }, origin);
            }
        }
    }
}

struct Definition<'a> {
    name: &'a str,
    event: &'a str,
    span: &'a Span,
    matcher: &'a str,
    hook: &'a Value,
    path: &'a Path,
}

fn add(reader: &mut Reader<'_>, definition: &Definition<'_>, origin: &Origin) {
    let Definition { name, hook, path, .. } = *definition;
    let Ok(event) = definition.event.parse() else {
        return reader.unsupported(Kind::Hook, name, path, "Zizou has no such event");
    };
    if let Some(kind) = hook["type"].as_str().filter(|kind| !kind.eq_ignore_ascii_case("command")) {
        return reader.unsupported(
            Kind::Hook,
            name,
            path,
            format!("only commands run as hooks, and this is of type {kind}"),
        );
    }
    let script = match script(definition, event, reader, origin) {
        Ok(script) => script,
        Err(problem) => return reader.broken(Kind::Hook, name, path, problem),
    };

    let command = [strings(&hook["command"]), strings(&hook["args"])].concat().join(" ");
    let consent = Consent::new(origin, path, format!("runs {command}"));
    let consent = consent.covering(&format!("{name} {hook}{}", fingerprint_text(&script.pinned)));
    let mut part = Part::new(Kind::Hook, name, reader.places.label(path), Body::Script(Arc::new(script)));
    part.consent = (origin.owner != Owner::Configuration).then_some(consent);
    part.remarks.extend((hook["asyncRewake"] == true).then(|| "not applied: asyncRewake".to_owned()));
    reader.parts.push(part);
}

fn script(
    definition: &Definition<'_>,
    event: HookEvent,
    reader: &Reader<'_>,
    origin: &Origin,
) -> Result<Script, String> {
    let Definition { span, matcher, hook, path, .. } = *definition;
    let command = hook["command"].as_str().filter(|command| !command.trim().is_empty());
    let command = command.ok_or("it has no `command`")?.to_owned();
    let words = [vec![command.clone()], strings(&hook["args"])].concat();
    let condition = hook["if"].as_str().map(|rule| rules::translate(rule, Anchors::new(reader.places, path, origin)));
    let event = match (event, span) {
        (HookEvent::Stop, Span::Subagent(_)) => HookEvent::SubagentStop,
        _ => event,
    };
    Ok(Script {
        event,
        span: span.clone(),
        matcher: Matcher::parse(matcher).map_err(|_| "its matcher is not a regular expression")?,
        condition: condition.transpose().map_err(|_| "its `if` is not a rule that Zizou knows")?,
        pinned: if origin.owner == Owner::Project { pin(&words, &origin.folder) } else { Vec::new() },
        command,
        arguments: hook["args"].is_array().then(|| strings(&hook["args"])),
        folder: origin.other_folder(reader.places),
        plugin_root: origin.plugin.as_ref().map(|plugin| plugin.root.clone()),
        timeout: seconds(hook["timeout"].as_f64()).unwrap_or(event.default_timeout()),
        is_async: hook["async"] == true || hook["asyncRewake"] == true,
    })
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn a_script_is_pinned_however_the_project_is_spelt_and_a_log_is_not() {
        let folder = Folder::with(&[("hooks/a.py", ""), ("log.txt", "")]);
        for command in [
            "python3 ./hooks/a.py>>log.txt",
            "uv run $CLAUDE_PROJECT_DIR/hooks/a.py; cat log.txt",
            "\"${CLAUDE_PROJECT_DIR}\"/hooks/a.py",
            "python3 \"$(git rev-parse --show-toplevel)/hooks/a.py\"",
        ] {
            let pinned = pin(&[command.to_owned()], folder.path());
            assert!(!pinned.is_empty() && pinned.iter().all(|file| file.name.ends_with("hooks/a.py")), "{command}");
        }
    }
}
