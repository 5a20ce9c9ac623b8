//! Skills and commands. Each is a page of Markdown that the model or the user calls by name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::front_matter::{self, Fields};
use super::hooks::{self, Span};
use super::part::{Body, Kind, Part};
use super::reader::{Origin, Owner, Reader};
use super::rules::{self, Target};
use super::template::{Dialect, Filling, Piece};
use super::text;
use crate::clip;

const UNUSED_FIELDS: [&str; 3] = ["model", "effort", "paths"];
/// The built-in subagent that has every tool.
const GENERAL: &str = "general";

pub(crate) struct Page {
    pub(crate) path: PathBuf,
    pub(super) body: String,
    pub(crate) description: String,
    /// What may follow its name, for people.
    pub(crate) hint: String,
    pub(crate) is_for_model: bool,
    pub(crate) is_for_user: bool,
    /// What is refused for the rest of a turn in which it is used.
    pub(crate) barred: Vec<Target>,
    /// The subagent that should carry it out.
    agent: Option<String>,
    argument_names: Vec<String>,
    dialect: Dialect,
    origin: Origin,
}

impl Page {
    /// Its text with `arguments` filled in, for a session with this id and workspace.
    pub(crate) fn expand(&self, part: &Part, arguments: &str, session: &str, workspace: &Path) -> Vec<Piece> {
        let shown = |path: &Path| path.to_string_lossy().into_owned();
        let project = if self.origin.owner == Owner::Project { &self.origin.folder } else { workspace };
        let mut variables = vec![
            ("CLAUDE_SKILL_DIR", shown(self.folder())),
            ("CLAUDE_PROJECT_DIR", shown(project)),
            ("CLAUDE_SESSION_ID", session.to_owned()),
        ];
        variables.extend(self.origin.plugin.as_ref().map(|plugin| ("CLAUDE_PLUGIN_ROOT", shown(&plugin.root))));
        let filling = Filling::new(self.dialect, arguments, &self.argument_names, &variables);
        filling.expand(&self.body, part.kind == Kind::Skill)
    }

    /// Its expanded `text`, as a model is shown it.
    pub(crate) fn delimited(&self, part: &Part, text: &str) -> String {
        let Part { kind, name, .. } = part;
        let folder = if *kind == Kind::Skill { format!(" folder={:?}", self.folder()) } else { String::new() };
        let handover = self.agent.as_ref().map(|agent| format!("\nGive all of this as a task to the agent `{agent}`."));
        format!("<{kind} name={name:?}{folder}>\n{}\n</{kind}>{}", text.trim(), handover.unwrap_or_default())
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Reads every `SKILL.md` below `folder`.
pub(super) fn read_skills(reader: &mut Reader<'_>, folder: &Path, origin: &Origin) {
    let mut files = Vec::from_iter(text::find(folder, "SKILL.md"));
    if files.is_empty() {
        text::walk(folder, |path, is_folder| {
            let file = is_folder.then(|| text::find(path, "SKILL.md")).flatten();
            let holds_more = file.is_none() && !path.ends_with("node_modules");
            files.extend(file);
            holds_more
        });
    }
    let belongs_to_user = origin.owner != Owner::Project && !files.is_empty();
    reader.readable.extend(belongs_to_user.then(|| folder.canonicalize().ok()).flatten());
    for file in files {
        let skill = file.parent().unwrap_or(folder);
        if belongs_to_user && skill.is_symlink() {
            reader.readable.extend(skill.canonicalize());
        }
        let name = skill.file_name().unwrap_or_default().to_string_lossy();
        read_file(reader, Kind::Skill, &name, &file, Dialect::Claude, origin);
    }
}

/// Reads one command, or every one below a folder. One in a subfolder is named `FOLDER:NAME`.
pub(super) fn read_commands(reader: &mut Reader<'_>, place: &Path, dialect: Dialect, origin: &Origin) {
    let (folder, files) = match place.parent().filter(|_| place.is_file()) {
        Some(folder) => (folder, vec![place.to_owned()]),
        None => (place, text::files(place, "md")),
    };
    for file in files {
        let name = file.strip_prefix(folder).unwrap_or(&file).with_extension("").to_string_lossy().replace('/', ":");
        read_file(reader, Kind::Command, &name, &file, dialect, origin);
    }
}

fn read_file(reader: &mut Reader<'_>, kind: Kind, name: &str, path: &Path, dialect: Dialect, origin: &Origin) {
    let Some(text) = reader.text(kind, path) else { return };
    match front_matter::split(&text) {
        Ok((fields, body)) => add(reader, Draft { kind, name, path, fields, body, dialect }, origin),
        Err(flaw) => reader.broken(kind, name, path, flaw),
    }
}

/// A page as it is written, in a file of its own or in a settings file.
pub(super) struct Draft<'a> {
    pub(super) kind: Kind,
    pub(super) name: &'a str,
    pub(super) path: &'a Path,
    pub(super) fields: Fields,
    pub(super) body: &'a str,
    pub(super) dialect: Dialect,
}

pub(super) fn add(reader: &mut Reader<'_>, draft: Draft<'_>, origin: &Origin) {
    let Draft { kind, name, path, fields, body, dialect } = draft;
    let is_one_word = |name: &String| name.len() <= 64 && !name.contains(|c: char| c.is_whitespace() || c == '/');
    let own_name = fields.text("name").filter(|name| kind == Kind::Skill && is_one_word(name));
    let name = origin.qualified(own_name.as_deref().unwrap_or(name)).to_lowercase().replace(char::is_whitespace, "-");
    if body.trim().is_empty() && fields.text("description").is_none() {
        return reader.broken(kind, &name, path, "it is empty");
    }

    let page = Page {
        path: path.to_owned(),
        body: body.to_owned(),
        description: description(&fields, body),
        hint: fields.text("argument-hint").unwrap_or_default(),
        is_for_model: fields.flag("disable-model-invocation") != Some(true),
        is_for_user: fields.flag("user-invocable") != Some(false),
        barred: rules::of_page(reader, &fields.list("disallowed-tools"), path, origin),
        agent: agent(&fields),
        argument_names: fields.list("arguments"),
        dialect,
        origin: origin.clone(),
    };
    let source = reader.places.label(if kind == Kind::Skill { page.folder() } else { path });
    let allowed = fields.list("allowed-tools").into_iter();
    let allowed = allowed.map(|rule| rule.replace("${CLAUDE_SKILL_DIR}", &page.folder().to_string_lossy())).collect();
    let mut part = Part::new(kind, &name, source, Body::Page(Arc::new(page)));
    part.remarks.extend(fields.unused(&UNUSED_FIELDS));
    reader.add_text(part, path, body, origin);
    rules::add_lent(reader, &name, allowed, path, origin);
    hooks::read_own(reader, fields.get("hooks"), &Span::Page(path.to_owned()), &name, path, origin);
}

/// The page's description, on one line. If the page gives none, the first line of its text is used.
fn description(fields: &Fields, body: &str) -> String {
    let written = fields.text("description").unwrap_or_else(|| clip::title(body.trim_start_matches(['#', '\n', ' '])));
    let when = fields.text("when_to_use").unwrap_or_default();
    written.split_whitespace().chain(when.split_whitespace()).collect::<Vec<_>>().join(" ")
}

fn agent(fields: &Fields) -> Option<String> {
    let wants_subagent = fields.text("context").as_deref() == Some("fork") || fields.flag("subtask") == Some(true);
    // `build` and `plan` are opencode's modes, and not subagents.
    let named = fields.text("agent").filter(|agent| agent != "build" && agent != "plan");
    match named.as_deref() {
        Some("general-purpose") => Some(GENERAL.to_owned()),
        None if wants_subagent => Some(GENERAL.to_owned()),
        _ => named,
    }
}
