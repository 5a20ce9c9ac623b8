//! What is being measured: Zizou with some models, or another agent.

use std::sync::Arc;

use zizou_agent::providers::{Effort, ModelInfo, ModelName, SetupError, Tier};
use zizou_agent::setup::Setup;
use zizou_agent::{Lineup, MAX_TRIES, Settings};

use super::equipment::Equipment;
use super::external;
use crate::EvalError;

/// What is being measured.
#[derive(Clone, Debug)]
pub struct Contestant {
    pub(crate) name: String,
    pub(crate) kind: ContestantKind,
    /// The name of the contestant that this one equals, but for a part of its set-up.
    pub(crate) baseline: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum ContestantKind {
    Zizou(SessionConfig),
    Command(String),
}

/// How Zizou's session is put together.
#[derive(Clone, Debug)]
pub(crate) struct SessionConfig {
    /// The ladder's models, from cheap to dear. There is at least one.
    pub(crate) rungs: Vec<Lineup>,
    pub(super) tries: usize,
    pub(super) is_judged_as_lower_rung: bool,
    pub(super) equipment: Option<Arc<Equipment>>,
}

impl SessionConfig {
    /// The model of each attempt that a step can take.
    pub(crate) fn attempts(&self) -> Vec<&ModelInfo> {
        let tries_of = |model| std::iter::repeat_n(model, self.tries);
        self.rungs.iter().map(|rung| rung.main.info()).flat_map(tries_of).collect()
    }

    /// The only model, if there is no ladder and no second try.
    pub(super) fn lone_model(&self) -> Option<&Lineup> {
        self.rungs.first().filter(|_| self.attempts().len() == 1)
    }
}

impl Contestant {
    /// Zizou, with the main model of `lineup` serving every stage.
    pub fn model(lineup: Lineup) -> Self {
        Self::of_rungs(vec![lineup])
    }

    /// Zizou as the settings have it: with their model or their ladder, and their number of tries. Each model serves
    /// every stage of its own attempts.
    pub async fn of_settings(settings: &Settings) -> Result<Self, SetupError> {
        Ok(Self::of_rungs(settings.lineups().await?).tries(settings.tries))
    }

    /// Zizou with a ladder, whose rungs go from cheap to dear.
    pub fn ladder(rungs: Vec<Lineup>) -> Result<Self, EvalError> {
        if rungs.is_empty() {
            return Err(EvalError::unfit("a ladder needs at least one model"));
        }
        Ok(Self::of_rungs(rungs))
    }

    fn of_rungs(rungs: Vec<Lineup>) -> Self {
        let rungs: Vec<_> = rungs.into_iter().map(Lineup::alone).collect();
        let models: Vec<_> = rungs.iter().map(|rung| rung.main.info().id.as_str()).collect();
        let name = models.join(" → ");
        let config = SessionConfig { rungs, tries: 1, is_judged_as_lower_rung: false, equipment: None };
        Self { name, kind: ContestantKind::Zizou(config), baseline: None }
    }

    /// The models to tune: those named, or else the `fast`, `balanced` and `max` picks of the provider in use. Each is
    /// judged as a ladder judges its lower rungs, so that their runs can be replayed as ladders.
    pub async fn rungs(settings: &Settings, names: &[ModelName]) -> Result<Vec<Self>, SetupError> {
        let mut settings = settings.clone();
        let mut rungs: Vec<Self> = Vec::new();
        for name in names {
            settings.model = Some(name.clone());
            rungs.push(Self::model(settings.lineup().await?));
        }
        for effort in [Effort::Fast, Effort::Balanced, Effort::Max].into_iter().filter(|_| names.is_empty()) {
            settings.choose(None, Some(effort)).await?;
            let pick = Self::model(settings.lineup().await?);
            if rungs.iter().all(|rung| rung.name != pick.name) {
                rungs.push(pick);
            }
        }
        for config in rungs.iter_mut().filter_map(Self::session_config_mut) {
            config.is_judged_as_lower_rung = true;
        }
        Ok(rungs)
    }

    /// Another agent: a shell command, run in the workspace. `{prompt}` in it stands for the prompt,
    /// which is also in `$ZIZOU_PROMPT`. Without either, the prompt is added as a last argument.
    pub fn command(command: &str) -> Self {
        let program = command.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default();
        let name = format!("agent:{}", program.rsplit('/').next().unwrap_or_default());
        Self { name, kind: ContestantKind::Command(command.to_owned()), baseline: None }
    }

    /// Lets each model make up to so many attempts at a step, at most [`MAX_TRIES`]. Another agent is left as it is.
    #[must_use]
    pub fn tries(mut self, tries: usize) -> Self {
        let tries = tries.min(MAX_TRIES);
        if let Some(config) = self.session_config_mut().filter(|_| tries > 1) {
            config.tries = tries;
            self.name += &format!(" ×{tries}");
        }
        self
    }

    /// Gives Zizou the user's instructions, skills, subagents, hooks, servers and rules, in place of the instruction
    /// files that each task has. Another agent is left as it is.
    #[must_use]
    pub fn with_setup(mut self, setup: Setup) -> Self {
        if let Some(config) = self.session_config_mut() {
            config.equipment = Some(Arc::new(Equipment::new(setup)));
        }
        self
    }

    /// The same contestant, but for the part of its [set-up](Self::with_setup) that has this id, name or source. A
    /// report on both says what difference that part makes.
    pub fn without(&self, part: &str) -> Result<Self, EvalError> {
        let mut arm = self.clone();
        let equipment = arm.session_config_mut().and_then(|config| config.equipment.as_mut());
        let equipment = equipment
            .ok_or_else(|| EvalError::Unfit(format!("{} has no set-up from which to leave out {part}", self.name)))?;
        *equipment = Arc::new(equipment.without(part)?);
        Ok(Self { name: format!("{} without {}", self.name, part.trim()), baseline: Some(self.name.clone()), ..arm })
    }

    /// Its name in the report, which no other contestant may share.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives it another name.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub(crate) fn session_config(&self) -> Option<&SessionConfig> {
        match &self.kind {
            ContestantKind::Zizou(config) => Some(config),
            ContestantKind::Command(_) => None,
        }
    }

    fn session_config_mut(&mut self) -> Option<&mut SessionConfig> {
        match &mut self.kind {
            ContestantKind::Zizou(config) => Some(config),
            ContestantKind::Command(_) => None,
        }
    }

    /// Whether its runs can stand for a rung when ladders are replayed.
    pub(super) fn can_be_rung(&self) -> bool {
        self.baseline.is_none() && self.session_config().and_then(SessionConfig::lone_model).is_some()
    }

    pub(crate) fn asked_as(&self) -> Option<&ModelName> {
        self.session_config()?.lone_model()?.name()
    }

    /// What else decides its results, in words.
    pub(crate) fn setup(&self, settings: &Settings) -> String {
        let config = match &self.kind {
            ContestantKind::Zizou(config) => config,
            // The command itself may hold a key.
            ContestantKind::Command(command) => {
                return format!("command {:.8}", blake3::hash(command.as_bytes()).to_hex().as_str());
            }
        };
        let levels: Vec<_> = config.rungs.iter().map(|rung| rung.reasoning.to_string()).collect();
        let mut facts = vec![format!("reasoning {}", levels.join(" → ")), format!("context {}", settings.budget)];
        facts.extend(settings.window.map(|tokens| format!("window {tokens}")));
        facts.extend(config.is_judged_as_lower_rung.then(|| "a lower rung's checks".to_owned()));
        facts.extend(config.equipment.as_ref().map(ToString::to_string));
        facts.join(", ")
    }

    /// Whether it has a model whose calls may cost money. A local one does if the user has priced it.
    pub(crate) fn is_paid(&self) -> bool {
        self.models()
            .any(|model| model.tier == Tier::Hosted || model.tariff.as_ref().is_some_and(|tariff| !tariff.is_free()))
    }

    /// Whether all of its models run elsewhere, so that several runs at once do not slow each other.
    pub(crate) fn is_remote(&self) -> bool {
        self.session_config().is_some() && self.models().all(|model| model.tier == Tier::Hosted)
    }

    fn models(&self) -> impl Iterator<Item = &ModelInfo> {
        self.session_config().into_iter().flat_map(|config| &config.rungs).map(|rung| rung.main.info())
    }

    pub(crate) fn check(&self) -> Result<(), EvalError> {
        match &self.kind {
            ContestantKind::Zizou(_) => Ok(()),
            ContestantKind::Command(command) => external::check_quoting(command),
        }
    }
}
