//! The user's configuration, keys and folders, as one value.

mod chosen;
mod files;
mod grants;
mod keys;
mod mcp;
mod providers;
mod saved_model;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use chosen::ChosenFile;
use files::{ProjectFile, UserFile};
pub(crate) use grants::Grants;
use toml::Spanned;
use zizou_ledger::{Decimal, History, Ledger};
use zizou_providers::{Effort, Key, ModelName, Providers, Reasoning, SetupError, Tier, TomlError};
use zizou_tools::{McpServer, Network, Rule, Surroundings};

use crate::setup::{Places, Setup};
use crate::{Budget, JournalLevel, Lineup, Mode};

/// What the environment, the project's `zizou.toml` and the user's `config.toml` say, in that order.
/// A program applies its flags by setting fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Holds `config.toml`, `models.toml`, keys and grants.
    pub config_folder: PathBuf,
    /// Holds sessions, undo contents and the spend history.
    pub state_folder: PathBuf,
    /// The providers, with their keys.
    pub providers: Providers,
    /// The model. Without one, the first available provider's is used.
    pub model: Option<ModelName>,
    /// The ladder, from cheap to dear. It is in force while [`model`](Self::model) is its first rung.
    pub ladder: Vec<ModelName>,
    /// How many attempts each model has at a step.
    pub tries: usize,
    /// The reasoning level. Without one, it follows the effort.
    pub reasoning: Option<Reasoning>,
    /// The output window to start with, in place of the level's.
    pub window: Option<u64>,
    /// How prompts are handled.
    pub mode: Mode,
    /// How much of the project the builder is shown.
    pub budget: Budget,
    /// The command that verification runs.
    pub check: Option<String>,
    /// The command that runs the project's tests.
    pub test: Option<String>,
    /// What needs no approval.
    pub allow: Vec<Rule>,
    /// Whether a call that undo cannot cover runs without a question about that.
    pub allows_no_undo: bool,
    /// What sandboxed commands can reach, if the user has chosen.
    pub network: Option<Network>,
    /// The MCP servers.
    pub mcp: Vec<McpServer>,
    /// The spend cap, in dollars.
    pub max_cost: Option<Decimal>,
    /// How much goes into the journal.
    pub journal: JournalLevel,
    /// The environment of commands, without the providers' keys, and the deny rules and ask rules.
    pub surroundings: Surroundings,
    /// The `check` of the project's own file, which anyone may have written.
    pub(crate) project_check: Option<String>,
    mcp_keys: Vec<Key>,
}

/// The settings could not be read or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SettingsError {
    #[error(transparent)]
    Toml(#[from] TomlError),
    #[error("{}: {error}", .path.display())]
    #[non_exhaustive]
    Io { path: PathBuf, error: io::Error },
    #[error("{} was written by a newer Zizou (format {format}); upgrade to use it", .path.display())]
    #[non_exhaustive]
    Newer { path: PathBuf, format: u32 },
    #[error("{name}: {problem}")]
    #[non_exhaustive]
    Variable { name: &'static str, problem: String },
    #[error(transparent)]
    Provider(#[from] SetupError),
}

struct Variables(BTreeMap<OsString, OsString>);

impl Variables {
    fn text(&self, name: &str) -> Option<String> {
        self.0.get(OsStr::new(name))?.to_str().filter(|value| !value.trim().is_empty()).map(str::to_owned)
    }

    fn parsed<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<Option<T>, SettingsError> {
        let invalid = |problem: T::Err| SettingsError::Variable { name, problem: problem.to_string() };
        self.text(name).map(|text| text.parse().map_err(invalid)).transpose()
    }

    fn folder(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// Zizou's folder under an XDG base folder.
    fn own_folder(&self, name: &'static str, under_home: &str) -> Result<PathBuf, SettingsError> {
        let base = self.folder(name).or_else(|| Some(self.folder("HOME")?.join(under_home)));
        let problem = "set it, or HOME, to an absolute path".to_owned();
        Ok(real(&base.ok_or(SettingsError::Variable { name, problem })?).join("zizou"))
    }
}

/// `path` without links, as far as it exists.
fn real(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => real(parent).join(name),
        _ => path.to_owned(),
    }
}

impl Settings {
    /// Reads the settings for `workspace` from this process's environment and the files that it points to.
    pub fn load(workspace: &Path) -> Result<Self, SettingsError> {
        Self::from_variables(workspace, std::env::vars_os())
    }

    /// Like [`load`](Self::load), with these variables as the environment.
    pub fn from_variables(
        workspace: &Path,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, SettingsError> {
        let variables = Variables(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect());
        let config_folder = variables.own_folder("XDG_CONFIG_HOME", ".config")?;
        let state_folder = variables.own_folder("XDG_STATE_HOME", ".local/state")?;
        let user_file = config_folder.join("config.toml");
        let user: UserFile = files::read(&user_file)?;
        let project: ProjectFile = files::read(&workspace.join("zizou.toml"))?;
        let chosen =
            ChosenFile { config_folder: &config_folder, state_folder: &state_folder, workspace: real(workspace) }
                .load()?;
        let providers = providers::load(&user, &config_folder, &state_folder, &variables)?;
        for model in user.model.iter().chain(&user.ladder) {
            if let Err(unknown) = providers.get(model.get_ref().provider()) {
                let text = files::text(&user_file)?.unwrap_or_default();
                return Err(TomlError::at(&user_file, &text, model.span().start, unknown.to_string()).into());
            }
        }
        let ladder = match variables.parsed("ZIZOU_MODEL")? {
            Some(model) => vec![model],
            None if !chosen.ladder.is_empty() => chosen.ladder,
            None if !user.ladder.is_empty() => user.ladder.into_iter().map(Spanned::into_inner).collect(),
            None => user.model.into_iter().map(Spanned::into_inner).collect(),
        };

        let mut surroundings = Surroundings::default();
        surroundings.variables = variables.0.clone();
        let mcp_variables = || user.mcp.values().flat_map(mcp::Entry::key_variables);
        let mcp_keys = mcp_variables().filter_map(|name| variables.text(name)).map(|key| Key::new(&key)).collect();
        for name in providers.key_variables().into_iter().chain(mcp_variables().map(String::as_str)) {
            surroundings.variables.remove(OsStr::new(name));
        }
        surroundings.home = variables.folder("HOME").map(|home| real(&home));
        let ssh = surroundings.home.iter().map(|home| home.join(".ssh"));
        surroundings.hidden =
            ssh.chain([config_folder.clone(), state_folder.clone()]).map(|path| real(&path)).collect();
        surroundings.deny = [user.deny, project.deny].concat();
        surroundings.ask = user.ask;

        Ok(Self {
            config_folder,
            state_folder,
            providers,
            model: ladder.first().cloned(),
            ladder,
            tries: 1,
            reasoning: variables.parsed("ZIZOU_REASONING")?.or(user.reasoning),
            window: user.window.map(Into::into),
            mode: variables.parsed("ZIZOU_MODE")?.or(project.mode).or(user.mode).unwrap_or_default(),
            budget: variables.parsed("ZIZOU_CONTEXT")?.or(project.context).or(user.context).unwrap_or_default(),
            project_check: project.check.clone(),
            check: chosen.check.or(project.check).or(user.check),
            test: project.test.or(user.test),
            allow: user.allow,
            network: user.network,
            mcp: user.mcp.into_iter().map(|(name, entry)| entry.server(name, |key| variables.text(key))).collect(),
            max_cost: None,
            allows_no_undo: false,
            journal: match variables.text("ZIZOU_DEBUG").as_deref().map(str::trim) {
                Some("0") => JournalLevel::Off,
                Some("1") => JournalLevel::Events,
                _ => variables.parsed("ZIZOU_DEBUG")?.unwrap_or_default(),
            },
            surroundings,
            mcp_keys,
        })
    }

    /// Changes the provider, the effort or both, and keeps what is not given.
    pub async fn choose(&mut self, provider: Option<&str>, effort: Option<Effort>) -> Result<(), SetupError> {
        let current = self.model.as_ref();
        let provider = match provider.or(current.map(ModelName::provider)) {
            Some(name) => self.providers.get(name)?,
            None => self.providers.first_available().await?,
        };
        if effort.is_some() || current.is_none_or(|model| model.provider() != provider.name()) {
            let effort = effort.or(current.and_then(ModelName::effort)).unwrap_or_default();
            self.model = Some(ModelName::new(provider.name(), effort));
        }
        Ok(())
    }

    /// Sets the ladder, which may be one model.
    pub fn set_ladder(&mut self, ladder: Vec<ModelName>) {
        self.model = ladder.first().cloned();
        self.ladder = ladder;
    }

    /// The models of each rung, ready to call. Without a ladder there is one rung.
    pub async fn lineups(&self) -> Result<Vec<Lineup>, SetupError> {
        let mut lineups = vec![self.lineup().await?];
        if let Some((_, above)) = self.ladder.split_first().filter(|(first, _)| self.model.as_ref() == Some(first)) {
            for name in above {
                lineups.push(self.lineup_of(name.clone()).await?);
            }
        }
        Ok(lineups)
    }

    /// The chosen models, ready to call. On a ladder, they are those of the first rung.
    pub async fn lineup(&self) -> Result<Lineup, SetupError> {
        let name = match &self.model {
            Some(name) => name.clone(),
            None => ModelName::new(self.providers.first_available().await?.name(), Effort::default()),
        };
        self.lineup_of(name).await
    }

    async fn lineup_of(&self, name: ModelName) -> Result<Lineup, SetupError> {
        let main = self.providers.model(&name).await?;
        // An exact model was named for a reason, and a second local model would evict the first.
        let fast = match name.effort() {
            Some(Effort::Balanced | Effort::Max) if main.info().tier == Tier::Hosted => {
                self.providers.model(&ModelName::new(name.provider(), Effort::Fast)).await.ok()
            }
            _ => None,
        };
        let reasoning = self.reasoning.unwrap_or_else(|| name.effort().unwrap_or_default().reasoning());
        let free_tier = name.effort().and_then(|_| self.providers.free_tier(name.provider()));
        let lineup = Lineup { chosen: Some((name, main.info().id.clone())), main, fast, reasoning, paid: None };
        Ok(match free_tier {
            Some(tier) => lineup.backed_by(&tier),
            None => lineup,
        })
    }

    /// Has the provider check `key`, then stores it where only the user can read it, and uses it.
    pub async fn store_key(&mut self, provider: &str, key: Key) -> Result<(), SettingsError> {
        let path = self.config_folder.join(keys::FILE);
        let provider = self.providers.get(provider)?.clone().with_key(key.clone(), "what you pasted");
        self.providers.check(&provider).await?;
        keys::store(&path, provider.name(), &key)?;
        self.providers.insert(provider.with_key(key, &path.to_string_lossy()));
        Ok(())
    }

    /// Makes `ladder`, which may be one model, the choice for `workspace` from now on. Returns the file that says so.
    pub fn save_ladder(&mut self, workspace: &Path, ladder: &[ModelName]) -> Result<PathBuf, SettingsError> {
        let file = self.chosen_file(workspace).update(|chosen| chosen.ladder = ladder.to_vec())?;
        self.set_ladder(ladder.to_vec());
        Ok(file)
    }

    /// Makes `command` the check for `workspace` from now on, or with `None` has it run none.
    pub(crate) fn save_check(&mut self, workspace: &Path, command: Option<&str>) -> Result<(), SettingsError> {
        self.check = Some(command.unwrap_or_default().to_owned());
        self.chosen_file(workspace).update(|chosen| chosen.check.clone_from(&self.check))?;
        Ok(())
    }

    /// Reads the set-up that the user has for `workspace`, whichever agent it was made for.
    pub fn setup(&self, workspace: &Path) -> Setup {
        let Surroundings { home, variables, .. } = &self.surroundings;
        Setup::read(
            Places::new(workspace, home.clone(), Some(self.config_folder.clone()), variables.clone()),
            &self.mcp,
            &self.providers,
        )
    }

    fn chosen_file(&self, workspace: &Path) -> ChosenFile<'_> {
        ChosenFile { config_folder: &self.config_folder, state_folder: &self.state_folder, workspace: real(workspace) }
    }

    /// Every key that is known.
    pub fn keys(&self) -> Vec<Key> {
        self.providers.secrets().into_iter().chain(self.mcp_keys.iter().cloned()).collect()
    }

    /// The record of all past spend.
    pub fn history(&self) -> History {
        History::at(self.state_folder.join("spend.jsonl"))
    }

    /// An empty ledger that has the cap, and adds to the history as spend on `project`.
    pub fn ledger(&self, project: &Path) -> Ledger {
        self.ledger_from(Ledger::new(), project)
    }

    /// Like [`ledger`](Self::ledger), but the result shares the totals of `ledger`.
    pub(crate) fn ledger_from(&self, ledger: Ledger, project: &Path) -> Ledger {
        ledger.with_cap(self.max_cost).with_history(self.history(), real(project))
    }
}
