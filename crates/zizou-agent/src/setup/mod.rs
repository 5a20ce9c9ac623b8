//! The user's set-up: instructions, skills, commands, subagents, hooks, MCP servers and permission rules.
//!
//! The files of Claude Code, Codex, opencode and pi are read where they lie, into one list of [`Part`]s.
//! [`Settings::setup`](crate::Settings::setup) reads them, and [`Builder::setup`](crate::Builder::setup) gives them
//! to a session.

mod agents;
mod front_matter;
mod hooks;
mod instructions;
mod markdown;
mod pages;
mod part;
mod places;
mod reader;
mod rules;
mod servers;
mod subagents;
mod template;
mod text;
mod tool_names;
mod trust;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use hooks::{HookEvent, Script, Span};
use instructions::Gathering;
pub(crate) use pages::Page;
use parking_lot::Mutex;
use part::Body;
pub use part::{Kind, Part, State};
pub(crate) use places::Places;
use reader::{Origin, Reader};
pub(crate) use rules::{Effect, Target};
pub(crate) use template::Piece;
pub(crate) use tool_names::server_tool_name;
use trust::TrustFile;
use zizou_providers::Providers;
use zizou_tools::{McpServer, Rule, Surroundings};

use crate::subagent::Subagent;

/// Everything that the user and the project have set up, with the state of each part.
///
/// Reading it never fails: a file that cannot be used is a part whose state is [`State::Broken`].
#[derive(Clone)]
pub struct Setup {
    places: Places,
    parts: Vec<Part>,
    /// The folders outside the project that hold what skills refer to.
    readable: Vec<PathBuf>,
    /// Instruction files that a settings file names.
    named_instructions: Vec<(PathBuf, Origin)>,
    trust: TrustFile,
    /// The ids of the parts that are left out.
    left_out: Vec<String>,
}

/// A name that no part of a [`Setup`] has.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the set-up has no part `{0}`; `zizou setup` lists the parts, and each is named as KIND:NAME")]
pub struct UnknownPart(String);

impl Setup {
    /// Reads every agent's files. `own_servers` are those of Zizou's configuration, which come first.
    pub(crate) fn read(places: Places, own_servers: &[McpServer], providers: &Providers) -> Self {
        let mut reader = Reader::new(&places, providers);
        servers::add_own(&mut reader, own_servers);
        agents::read(&mut reader);
        let Reader { parts, readable, named_instructions, .. } = reader;

        let trust = TrustFile::load(&places);
        let mut setup = Self { places, parts, readable, named_instructions, trust, left_out: Vec::new() };
        setup.parts.extend(setup.instructions());
        setup.parts.extend(setup.trust.problem());
        setup.apply_trust();
        setup
    }

    /// The instruction files of the project around `workspace`, and nothing else.
    pub(crate) fn of_instructions(workspace: &Path) -> Self {
        let mut setup = Self {
            places: Places::new(workspace, None, None, Default::default()),
            parts: Vec::new(),
            readable: Vec::new(),
            named_instructions: Vec::new(),
            trust: TrustFile::default(),
            left_out: Vec::new(),
        };
        setup.parts = setup.instructions();
        setup
    }

    /// Every part that was found, by kind.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The same set-up without the parts that have this [id](Part::id), name or source.
    pub fn without(mut self, name: &str) -> Result<Self, UnknownPart> {
        let name = name.trim().trim_start_matches("./").trim_end_matches('/');
        let is_meant = |part: &mut Part| {
            [&part.id(), &part.name, &part.source].into_iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        let ids: Vec<_> = self.parts.extract_if(.., is_meant).map(|part| part.id()).collect();
        if ids.is_empty() {
            return Err(UnknownPart(name.to_owned()));
        }
        self.left_out.extend(ids);
        Ok(self)
    }

    /// Turns on what is trusted, and lets the first of several active parts with one name stand for them all.
    fn apply_trust(&mut self) {
        let mut holders: HashMap<String, (String, Body)> = HashMap::new();
        self.parts.retain_mut(|part| {
            self.trust.apply(part);
            if part.state != State::Active {
                return true;
            }
            let Some(key) = part.key() else { return true };
            let Some((source, body)) = holders.get(&key) else {
                holders.insert(key, (part.source.clone(), part.body.clone()));
                return true;
            };
            part.state = State::Unsupported;
            part.remarks = vec![format!("the one in {source} has the same name, and is used")];
            // People install one skill for several agents, so exact copies are dropped without a remark.
            !body.is_copy_of(&part.body)
        });
        self.parts.sort_by_key(|part| part.kind);
    }

    /// The instruction files that hold from the start, outermost first, as they are now.
    pub(crate) fn instructions(&self) -> Vec<Part> {
        Gathering::standing(self).into_parts()
    }

    /// The instruction files that hold only for these files and folders, whose paths start at the workspace.
    pub(crate) fn instructions_near(&self, paths: &[&Path]) -> Vec<Part> {
        Gathering::standing(self).near(paths)
    }

    fn active(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.state == State::Active)
    }

    pub(crate) fn has(&self, kind: Kind, name: &str) -> bool {
        self.active().any(|part| part.kind == kind && part.name == name)
    }

    /// The skills and then the commands.
    pub(crate) fn pages(&self) -> impl Iterator<Item = (&Part, &Page)> {
        self.active().filter_map(|part| match &part.body {
            Body::Page(page) => Some((part, &**page)),
            _ => None,
        })
    }

    /// The page with this name or id. One of a plugin or a subfolder also answers to its last name.
    pub(crate) fn page(&self, name: &str) -> Option<(&Part, &Page)> {
        let name = name.to_lowercase();
        let last_name = format!(":{name}");
        let named = self.pages().find(|(part, _)| part.name == name);
        named.or_else(|| self.pages().find(|(part, _)| part.id() == name || part.name.ends_with(&last_name)))
    }

    /// The page that the user calls with `line`, and its arguments.
    pub(crate) fn called_by<'l>(&self, line: &'l str) -> Option<(&Part, &Page, &'l str)> {
        let line = line.trim().strip_prefix('/')?;
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (part, page) = self.page(name).filter(|(_, page)| page.is_for_user)?;
        Some((part, page, arguments.trim()))
    }

    /// The rules that hold for the turn in which `page` is used.
    pub(crate) fn rules_lent_by(&self, page: &Page) -> Vec<Rule> {
        let lent = self.active().filter_map(|part| match &part.body {
            Body::LentRules { page: path, rules } if *path == page.path => Some(rules),
            _ => None,
        });
        lent.flatten().cloned().collect()
    }

    /// Each subagent, with the text of the skills that it starts with in its prompt.
    pub(crate) fn subagents(&self) -> Vec<Subagent> {
        let mut subagents = Vec::new();
        for part in self.active() {
            let Body::Subagent { subagent, skills } = &part.body else { continue };
            let mut subagent = Subagent::clone(subagent);
            for (skill, page) in skills.iter().filter_map(|name| self.page(name)) {
                subagent.prompt += &format!("\n\n{}", page.delimited(skill, &page.body));
            }
            subagents.push(subagent);
        }
        subagents
    }

    pub(crate) fn scripts(&self) -> impl Iterator<Item = (&Part, &Arc<Script>)> {
        self.active().filter_map(|part| match &part.body {
            Body::Script(script) => Some((part, script)),
            _ => None,
        })
    }

    /// The MCP servers that are on, those of Zizou's own configuration first.
    pub fn servers(&self) -> Vec<McpServer> {
        let servers = self.active().filter_map(|part| match &part.body {
            Body::Server { server, .. } => Some(McpServer::clone(server)),
            _ => None,
        });
        servers.collect()
    }

    /// What the rules with this effect are about.
    pub(crate) fn targets(&self, wanted: Effect) -> impl Iterator<Item = (&Part, &Target)> {
        self.active().filter_map(move |part| match &part.body {
            Body::Rule { effect, target } if *effect == wanted => Some((part, target)),
            _ => None,
        })
    }

    /// The allow rules that the policy can judge.
    pub(crate) fn allowed(&self) -> Vec<Rule> {
        self.rules(Effect::Allow).collect()
    }

    fn rules(&self, effect: Effect) -> impl Iterator<Item = Rule> {
        self.targets(effect).filter_map(|(_, target)| target.rule().cloned())
    }

    /// Adds its deny rules, its ask rules and the folders of its skills to `surroundings`.
    #[doc(hidden)]
    pub fn shape(&self, surroundings: &mut Surroundings) {
        for (effect, rules) in [(Effect::Deny, &mut surroundings.deny), (Effect::Ask, &mut surroundings.ask)] {
            for rule in self.rules(effect) {
                if !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
        surroundings.readable.extend_from_slice(&self.readable);
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Setup").field("parts", &self.parts).finish_non_exhaustive()
    }
}

/// A session's set-up, which changes when the user trusts more of it or less. Clones share it.
#[derive(Clone)]
pub(crate) struct SharedSetup(Arc<Mutex<Arc<Setup>>>);

impl SharedSetup {
    pub(crate) fn new(setup: Setup) -> Self {
        Self(Arc::new(Mutex::new(Arc::new(setup))))
    }

    pub(crate) fn get(&self) -> Arc<Setup> {
        Arc::clone(&self.0.lock())
    }

    pub(crate) fn set(&self, setup: Setup) {
        *self.0.lock() = Arc::new(setup);
    }
}
