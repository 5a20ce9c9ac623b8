//! What the user has trusted, kept on their side so that a repository cannot grant itself anything.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zizou_journal::{private_folder, save_atomically};

use super::Setup;
use super::part::{Kind, Part, State};
use super::places::Places;
use super::reader::{Origin, Owner};
use super::text::{self, Flaw};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;
/// Stands for the user's home folder among the projects.
const HOME: &str = "~";

/// What a part would do, as the user is shown it and as it is remembered.
#[derive(Clone, Debug)]
pub(super) struct Consent {
    /// The project folder that it belongs to, or [`HOME`].
    holder: String,
    what: String,
    fingerprint: String,
}

impl Consent {
    /// The consent to `what`, which the file at `path` asks for.
    pub(super) fn new(origin: &Origin, path: &Path, what: String) -> Self {
        let holder = if origin.owner == Owner::Project { origin.folder.to_string_lossy() } else { HOME.into() };
        // An update moves a plugin to another folder.
        let source = origin.plugin.as_ref().map_or(path.to_string_lossy(), |plugin| plugin.name.as_str().into());
        Self { holder: holder.into_owned(), fingerprint: fingerprint(&source, &what), what }
    }

    /// The same, but it also lapses when `detail` changes.
    pub(super) fn covering(self, detail: &str) -> Self {
        Self { fingerprint: fingerprint(&self.fingerprint, detail), ..self }
    }
}

fn fingerprint(first: &str, second: &str) -> String {
    blake3::hash(format!("{first}\0{second}").as_bytes()).to_hex()[..32].to_owned()
}

/// `trust.toml` in the configuration folder.
#[derive(Clone, Default)]
pub(super) struct TrustFile {
    path: Option<PathBuf>,
    stored: Stored,
    /// Why it could not be read. It is then never written.
    problem: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    format: u32,
    /// Fingerprints, by the folder that their parts belong to.
    trusted: BTreeMap<String, BTreeSet<String>>,
    /// Those that the chat has offered, whatever the answer.
    offered: BTreeMap<String, BTreeSet<String>>,
}

fn read(path: &Path) -> Result<Stored, Flaw> {
    let Some(text) = text::read(path, MAX_BYTES)? else { return Ok(Stored::default()) };
    let contents = text::toml(&text)?;
    if contents["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
        return Err(Flaw::new("it was written by a newer Zizou; upgrade to use it"));
    }
    serde_json::from_value(contents).map_err(Flaw::new)
}

fn holds(lists: &BTreeMap<String, BTreeSet<String>>, consent: &Consent) -> bool {
    lists.get(&consent.holder).is_some_and(|list| list.contains(&consent.fingerprint))
}

fn add(lists: &mut BTreeMap<String, BTreeSet<String>>, consent: &Consent) {
    lists.entry(consent.holder.clone()).or_default().insert(consent.fingerprint.clone());
}

impl TrustFile {
    pub(super) fn load(places: &Places) -> Self {
        let Some(path) = places.config.as_ref().map(|config| config.join("trust.toml")) else { return Self::default() };
        match read(&path) {
            Ok(stored) => Self { path: Some(path), stored, problem: None },
            Err(flaw) => Self { path: Some(path), stored: Stored::default(), problem: Some(flaw.to_string()) },
        }
    }

    pub(super) fn problem(&self) -> Option<Part> {
        let source = self.path.as_ref()?.display().to_string();
        Some(Part::unused(Kind::Rule, "trust.toml", source, State::Broken, self.problem.clone()?))
    }

    /// Sets the state of a part that needs trust.
    pub(super) fn apply(&self, part: &mut Part) {
        if let Some(consent) = part.consent.as_ref().filter(|_| matches!(part.state, State::Active | State::Untrusted))
        {
            part.state = if holds(&self.stored.trusted, consent) { State::Active } else { State::Untrusted };
        }
    }

    /// Changes the file as it is now, since another Zizou may have added to it.
    fn update(&mut self, change: impl FnOnce(&mut Stored)) -> io::Result<()> {
        let path = self.path.as_ref().ok_or_else(|| io::Error::other("there is no configuration folder"))?;
        let in_file = |problem: &dyn std::fmt::Display| io::Error::other(format!("{}: {problem}", path.display()));
        let mut stored = read(path).map_err(|flaw| in_file(&flaw))?;
        stored.format = FORMAT;
        change(&mut stored);
        let text = toml::to_string_pretty(&stored).map_err(io::Error::other)?;
        let saved = path.parent().map_or(Ok(()), private_folder).and_then(|()| save_atomically(path, text.as_bytes()));
        saved.map_err(|error| in_file(&error))?;
        self.stored = stored;
        Ok(())
    }
}

impl Setup {
    /// The parts that wait for trust, each with what it would do.
    pub fn waiting(&self) -> Vec<(&Part, &str)> {
        self.waiting_consents().map(|(part, consent)| (part, consent.what.as_str())).collect()
    }

    /// Trusts every part that [waits](Self::waiting), as it is now, and remembers that.
    pub fn trust(&mut self) -> io::Result<()> {
        let consents = self.consents_to_ask_for();
        self.trust.update(|stored| consents.iter().for_each(|consent| add(&mut stored.trusted, consent)))?;
        self.apply_trust();
        Ok(())
    }

    /// Takes back all trust in this project, and in what other agents keep in the home folder.
    pub fn distrust(&mut self) -> io::Result<()> {
        let workspace = self.places.workspace.clone();
        let top = self.places.top.clone();
        let is_here =
            |holder: &str| holder == HOME || Path::new(holder).starts_with(&top) || workspace.starts_with(holder);
        self.trust.update(|stored| stored.trusted.retain(|holder, _| !is_here(holder)))?;
        self.apply_trust();
        Ok(())
    }

    /// Whether a part waits that the user has never been offered. From now on it counts as offered.
    pub(crate) fn take_offer(&self) -> bool {
        let consents = self.consents_to_ask_for();
        if consents.iter().all(|consent| holds(&self.trust.stored.offered, consent)) {
            return false;
        }
        // If this cannot be saved, the offer merely comes again.
        let _ =
            self.trust.clone().update(|stored| consents.iter().for_each(|consent| add(&mut stored.offered, consent)));
        true
    }

    fn consents_to_ask_for(&self) -> Vec<Consent> {
        self.waiting_consents().map(|(_, consent)| consent.clone()).collect()
    }

    fn waiting_consents(&self) -> impl Iterator<Item = (&Part, &Consent)> {
        let waiting = self.parts.iter().filter(|part| part.state == State::Untrusted);
        waiting.filter_map(|part| Some((part, part.consent.as_ref()?)))
    }
}
