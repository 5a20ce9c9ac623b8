//! What every agent's reader is handed: where to look, and the list to add to.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde_json::Value;
use zizou_providers::Providers;
use zizou_tools::is_secret;

use super::part::{Kind, Part, State};
use super::places::Places;
use super::text::{self, Flaw, MAX_BYTES};
use super::trust::Consent;

pub(super) struct Reader<'a> {
    pub(super) places: &'a Places,
    pub(super) providers: &'a Providers,
    /// Whose hooks the agent that is being read has been told not to run.
    pub(super) hooks_off: Vec<Owner>,
    pub(super) parts: Vec<Part>,
    pub(super) readable: Vec<PathBuf>,
    pub(super) named_instructions: Vec<(PathBuf, Origin)>,
}

/// Whose a file is, and what its relative paths mean.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub(super) owner: Owner,
    /// The project folder that it is about. For the user's own files, that is the workspace.
    pub(super) folder: PathBuf,
    pub(super) plugin: Option<Plugin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    /// Anyone may have written it.
    Project,
    /// The user wrote it, or installed it, for another agent.
    Home,
    /// The user wrote it for Zizou.
    Configuration,
}

#[derive(Clone, Debug)]
pub(super) struct Plugin {
    pub(super) name: String,
    pub(super) root: PathBuf,
}

impl Origin {
    pub(super) fn new(owner: Owner, folder: &Path) -> Self {
        Self { owner, folder: folder.to_owned(), plugin: None }
    }

    /// A part's name, with that of its plugin before it.
    pub(super) fn qualified(&self, name: &str) -> String {
        match &self.plugin {
            Some(plugin) => format!("{}:{name}", plugin.name),
            None => name.to_owned(),
        }
    }

    /// `text` with the plugin's folder in place of the variable that stands for it.
    pub(super) fn with_plugin_root(&self, text: &str) -> String {
        match &self.plugin {
            Some(plugin) => text.replace("${CLAUDE_PLUGIN_ROOT}", &plugin.root.to_string_lossy()),
            None => text.to_owned(),
        }
    }

    /// Its folder, unless that is the workspace.
    pub(super) fn other_folder(&self, places: &Places) -> Option<PathBuf> {
        (self.folder != places.workspace).then(|| self.folder.clone())
    }

    /// What the user must trust before the text of `path` is shown to a model. A link or an import can lead anywhere.
    pub(super) fn consent_to_read(&self, path: &Path, real: &Path, text: &str, places: &Places) -> Option<Consent> {
        let is_inside = real.starts_with(&places.top) || real.starts_with(&self.folder);
        let reason = if is_secret(Path::new(&places.label(real))) || text.trim_start().starts_with("-----BEGIN ") {
            "a likely secret"
        } else if self.owner == Owner::Project && !is_inside {
            "outside the project"
        } else {
            return None;
        };
        Some(Consent::new(self, path, format!("shows the model {}, which is {reason}", places.label(real))))
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(places: &'a Places, providers: &'a Providers) -> Self {
        Self {
            places,
            providers,
            hooks_off: Vec::new(),
            parts: Vec::new(),
            readable: Vec::new(),
            named_instructions: Vec::new(),
        }
    }

    /// The project's folders, the nearest first.
    pub(super) fn projects(&self) -> Vec<Origin> {
        self.places.project_folders().map(|folder| Origin::new(Owner::Project, folder)).collect()
    }

    pub(super) fn home(&self) -> Origin {
        Origin::new(Owner::Home, &self.places.workspace)
    }

    /// An agent's folders that exist: the one called `name` in each project folder, and then the user's.
    pub(super) fn folders(&self, name: &str, at_home: Option<PathBuf>) -> Vec<(PathBuf, Origin)> {
        let in_projects = self.projects().into_iter().map(|origin| (origin.folder.join(name), origin));
        let all = in_projects.chain(at_home.map(|folder| (folder, self.home())));
        all.filter(|(folder, _)| folder.is_dir()).collect()
    }

    /// The text of a file of this kind. One that cannot be read is entered as broken.
    pub(super) fn text(&mut self, kind: Kind, path: &Path) -> Option<String> {
        self.or_broken(kind, path, text::read(path, MAX_BYTES))?
    }

    /// The contents of a JSON or TOML file, or null if there is none or it is broken.
    pub(super) fn data(&mut self, kind: Kind, path: &Path) -> Value {
        let Some(text) = self.text(kind, path).filter(|text| !text.trim().is_empty()) else { return Value::Null };
        let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        let parsed = if is_toml { text::toml(&text) } else { text::json(&text) };
        self.or_broken(kind, path, parsed).unwrap_or_default()
    }

    pub(super) fn or_broken<T>(&mut self, kind: Kind, path: &Path, result: Result<T, Flaw>) -> Option<T> {
        result.map_err(|flaw| self.broken(kind, &self.places.label(path), path, flaw)).ok()
    }

    pub(super) fn broken(&mut self, kind: Kind, name: &str, path: &Path, problem: impl Display) {
        self.parts.push(Part::unused(kind, name, self.places.label(path), State::Broken, problem.to_string()));
    }

    pub(super) fn unsupported(&mut self, kind: Kind, name: &str, path: &Path, reason: impl Display) {
        self.parts.push(Part::unused(kind, name, self.places.label(path), State::Unsupported, reason.to_string()));
    }

    /// Enters everything in `folder` as unsupported.
    pub(super) fn unsupported_folder(&mut self, kind: Kind, folder: &Path, reason: &str) {
        for entry in text::list(folder) {
            self.unsupported(kind, &entry.file_name().to_string_lossy(), &entry.path(), reason);
        }
    }

    /// Adds a part whose `text` came from `path`. A project's waits for trust if that is a link to somewhere private.
    pub(super) fn add_text(&mut self, mut part: Part, path: &Path, text: &str, origin: &Origin) {
        if origin.owner == Owner::Project {
            let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            part.consent = origin.consent_to_read(path, &real, text, self.places);
        }
        self.parts.push(part);
    }
}
