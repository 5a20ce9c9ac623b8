//! Instruction files and what they import, each once.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::part::{Body, Kind, Part, State};
use super::reader::{Origin, Owner};
use super::text::{self, Flaw, MAX_BYTES};
use super::{Setup, agents, front_matter, markdown};

const MAX_HOPS: usize = 4;
const MAX_FILES: usize = 500;

/// A place for instructions in a folder.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// The first of these files that exists.
    File(&'static [&'static str]),
    /// Every Markdown file below this folder. One that lists `paths` holds only for those.
    Rules(&'static str),
}

pub(super) struct Gathering<'a> {
    setup: &'a Setup,
    parts: Vec<Part>,
    real_paths: HashSet<PathBuf>,
    /// The rules that wait until the agent works on a file that they name.
    for_paths: Vec<PathRule>,
}

struct PathRule {
    /// Its place among the parts.
    position: usize,
    globs: Vec<GlobMatcher>,
    path: PathBuf,
    text: String,
    origin: Origin,
}

impl<'a> Gathering<'a> {
    /// The user's instructions, and then those of each folder down to the workspace.
    pub(super) fn standing(setup: &'a Setup) -> Self {
        let places = &setup.places;
        let mut gathering = Self { setup, parts: Vec::new(), real_paths: HashSet::new(), for_paths: Vec::new() };
        let at_home = Origin::new(Owner::Home, &places.workspace);
        for (folder, slots) in agents::instructions_at_home(places) {
            gathering.add_folder(&folder, slots, &at_home);
        }
        // Above the repository, only the user's own folders count: anyone can leave a file in /tmp.
        let outermost = places.home.as_ref().filter(|home| places.top.starts_with(home)).unwrap_or(&places.top);
        let folders: Vec<_> = places.workspace.ancestors().take_while(|folder| folder.starts_with(outermost)).collect();
        for folder in folders.into_iter().rev() {
            gathering.add_project_folder(folder);
        }
        for (path, origin) in &setup.named_instructions {
            gathering.add_file(path, origin, 0);
        }
        gathering
    }

    pub(super) fn into_parts(self) -> Vec<Part> {
        self.parts
    }

    /// The further instructions for these paths: those of the folders above them, and the rules that name them.
    pub(super) fn near(mut self, paths: &[&Path]) -> Vec<Part> {
        let places = &self.setup.places;
        let known = self.parts.len();
        let paths: Vec<_> = paths.iter().map(|path| places.workspace.join(path)).collect();
        let mut visited = HashSet::new();
        for path in &paths {
            let is_new = |folder: &&Path| folder.starts_with(&places.top) && !places.workspace.starts_with(folder);
            let folders: Vec<_> =
                path.ancestors().take_while(is_new).filter(|folder| visited.insert(*folder)).collect();
            for folder in folders.into_iter().rev().filter(|folder| folder.is_dir()) {
                self.add_project_folder(folder);
            }
        }
        for rule in std::mem::take(&mut self.for_paths) {
            let mut below = paths.iter().filter_map(|path| path.strip_prefix(&rule.origin.folder).ok());
            if below.any(|path| rule.globs.iter().any(|glob| glob.is_match(path))) {
                let body = Body::Instructions { path: rule.path.clone(), text: rule.text.clone() };
                self.add(Part { body, ..self.parts[rule.position].clone() }, &rule.path, &rule.text, &rule.origin, 0);
            }
        }
        self.parts.split_off(known)
    }

    fn add_project_folder(&mut self, folder: &Path) {
        let origin = Origin::new(Owner::Project, folder);
        for slots in agents::INSTRUCTIONS_IN_A_FOLDER {
            self.add_folder(folder, slots, &origin);
        }
    }

    fn add_folder(&mut self, folder: &Path, slots: &[Slot], origin: &Origin) {
        for slot in slots {
            let files = match slot {
                Slot::File(names) => names.iter().find_map(|name| text::find(folder, name)).into_iter().collect(),
                Slot::Rules(name) => text::files(&folder.join(name), "md"),
            };
            for file in files {
                self.add_file(&file, origin, 0);
            }
        }
    }

    /// `hops` counts the imports that led to it.
    fn add_file(&mut self, path: &Path, origin: &Origin, hops: usize) {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let label = self.setup.places.label(path);
        let is_left_out = self.setup.left_out.contains(&Kind::Instructions.id(&label));
        if !self.real_paths.insert(real.clone()) || is_left_out {
            return;
        }
        let unused = |state, reason| Part::unused(Kind::Instructions, &label, label.clone(), state, reason);
        if self.parts.len() >= MAX_FILES {
            if self.parts.len() == MAX_FILES {
                self.parts.push(unused(State::Unsupported, format!("no more than {MAX_FILES} such files are read")));
            }
            return;
        }
        let (text, globs) = match read(&real) {
            Ok(read) => read,
            Err(flaw) => return self.parts.push(unused(State::Broken, flaw.to_string())),
        };
        let is_copy = |part: &Part| part.instructions().is_some_and(|(_, earlier)| earlier == text);
        if text.is_empty() || self.parts.iter().any(is_copy) {
            return;
        }

        let body = Body::Instructions { path: real.clone(), text: text.clone() };
        let mut part = Part::new(Kind::Instructions, &label, label.clone(), body);
        part.consent = origin.consent_to_read(path, &real, &text, &self.setup.places);
        self.setup.trust.apply(&mut part);
        if globs.is_empty() || hops > 0 {
            return self.add(part, &real, &text, origin, hops);
        }
        let patterns: Vec<_> = globs.iter().map(|glob| glob.glob().glob()).collect();
        part.remarks.push(format!("read once the agent works on {}", patterns.join(", ")));
        self.for_paths.push(PathRule { position: self.parts.len(), globs, path: real, text, origin: origin.clone() });
        self.parts.push(Part { body: Body::Nothing, ..part });
    }

    /// Adds a file's part, and then the files that it imports.
    fn add(&mut self, part: Part, real: &Path, text: &str, origin: &Origin, hops: usize) {
        let position = self.parts.len();
        let imports = if part.state == State::Active { markdown::imports(text) } else { Vec::new() };
        self.parts.push(part);
        for written in imports.into_iter().take(MAX_FILES) {
            let path = self.setup.places.resolve(real.parent().unwrap_or(real), written);
            // Any other word after an `@`, such as a person's or a package's name, is only a word.
            let remark = match path.canonicalize().ok().filter(|real| real.is_file()) {
                Some(real) if hops < MAX_HOPS || self.real_paths.contains(&real) => {
                    let plain = if written.contains("..") { real } else { path };
                    self.add_file(&plain, origin, hops + 1);
                    continue;
                }
                Some(_) => format!("@{written} is not read, since imports go {MAX_HOPS} deep"),
                None if written.ends_with(".md") => format!("@{written} does not exist"),
                None => continue,
            };
            self.parts[position].remarks.push(remark);
        }
    }
}

/// The text for the model, and the paths that it is limited to.
fn read(path: &Path) -> Result<(String, Vec<GlobMatcher>), Flaw> {
    let whole = text::read(path, MAX_BYTES)?.ok_or_else(|| Flaw::new("it does not exist"))?;
    // A file may just as well begin with a horizontal rule.
    let (patterns, text) = match front_matter::split(&whole) {
        Ok((fields, body)) if !fields.get("paths").is_null() => (fields.list("paths"), body),
        _ => (Vec::new(), whole.as_str()),
    };
    let glob = |pattern: &String| {
        let pattern = if pattern.contains('/') { pattern.clone() } else { format!("**/{pattern}") };
        let below = if pattern.ends_with('/') { "**" } else { "" };
        let pattern = format!("{}{below}", pattern.trim_start_matches("./").trim_start_matches('/'));
        Ok(GlobBuilder::new(&pattern).literal_separator(true).build().map_err(Flaw::new)?.compile_matcher())
    };
    let globs = patterns.iter().map(glob).collect::<Result<_, Flaw>>()?;
    Ok((markdown::without_comments(text).trim().to_owned(), globs))
}
