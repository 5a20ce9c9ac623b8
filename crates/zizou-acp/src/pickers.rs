//! What an editor lets the user pick for a session: the mode, the model and the reasoning level.

use std::time::Duration;

use agent_client_protocol::v1::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode, SessionModeState,
};
use futures_util::future::join_all;
use tokio::time::timeout;
use zizou_agent::providers::{ModelName, Reasoning};
use zizou_agent::{Mode, Session, Settings};

const MODE: &str = "mode";
const MODEL: &str = "model";
const REASONING: &str = "reasoning";
/// A server that is slow to list its models must not hold up the session.
const LISTING_TIMEOUT: Duration = Duration::from_secs(2);

const MODES: [(Mode, &str, &str); 4] = [
    (Mode::Build, "Build", "Make a change in one step, and verify it"),
    (Mode::Plan, "Plan", "Plan first, then run and verify each step"),
    (Mode::Auto, "Auto", "Let a model pick the mode"),
    (Mode::Ask, "Ask", "Only read"),
];

/// The current picks. They are kept apart from the session, so that the mode can be set during a turn.
pub(crate) struct Pickers {
    pub(crate) mode: Mode,
    /// A ladder is its models with commas between them, as on the command line.
    model: String,
    reasoning: Reasoning,
    /// The models that can be used now.
    models: Vec<String>,
}

/// A value that the user has picked.
pub(crate) enum Pick {
    Mode(Mode),
    /// One model, or a ladder.
    Models(Vec<ModelName>),
    Reasoning(Reasoning),
}

impl Pick {
    pub(crate) fn parse(picker: &str, value: &str) -> Result<Self, String> {
        match picker {
            MODE => value.parse().map(Self::Mode).map_err(|error| error.to_string()),
            MODEL => value
                .split(',')
                .map(str::parse::<ModelName>)
                .collect::<Result<_, _>>()
                .map(Self::Models)
                .map_err(|error| error.to_string()),
            REASONING => value.parse().map(Self::Reasoning).map_err(|error| error.to_string()),
            _ => Err(format!("there is no option `{picker}`; there are {MODE}, {MODEL} and {REASONING}")),
        }
    }
}

impl Pickers {
    pub(crate) async fn new(settings: &Settings, session: &Session) -> Self {
        let providers = &settings.providers;
        let list = |provider| timeout(LISTING_TIMEOUT, providers.available(provider));
        let lists = join_all(providers.all().iter().map(list)).await;
        let models = lists.into_iter().flatten().flatten().flatten().map(|info| info.id).collect();
        let mut pickers = Self { mode: settings.mode, model: String::new(), reasoning: Reasoning::default(), models };
        pickers.sync_with(session);
        pickers
    }

    /// Takes the model and the reasoning level from the session.
    pub(crate) fn sync_with(&mut self, session: &Session) {
        let rungs: Vec<_> = session.ladder().map(|lineup| lineup.main.info().id.as_str()).collect();
        self.model = rungs.join(",");
        self.reasoning = session.lineup().reasoning;
        if !self.models.contains(&self.model) {
            self.models.insert(0, self.model.clone());
        }
    }

    /// The mode alone, for an editor that knows no options.
    pub(crate) fn modes(&self) -> SessionModeState {
        let modes = MODES.map(|(mode, name, purpose)| SessionMode::new(mode.name(), name).description(purpose));
        SessionModeState::new(self.mode.name(), modes.into())
    }

    pub(crate) fn options(&self) -> Vec<SessionConfigOption> {
        let choice = |value: &str, name: &str| SessionConfigSelectOption::new(value.to_owned(), name);
        let modes = MODES.map(|(mode, name, purpose)| choice(mode.name(), name).description(purpose));
        let models: Vec<_> = self.models.iter().map(|model| choice(model, &model.replace(',', " → "))).collect();
        let levels: Vec<_> = Reasoning::ALL.iter().map(|level| choice(level.name(), level.name())).collect();
        vec![
            SessionConfigOption::select(MODE, "Mode", self.mode.name(), modes.to_vec())
                .category(SessionConfigOptionCategory::Mode),
            SessionConfigOption::select(MODEL, "Model", self.model.clone(), models)
                .category(SessionConfigOptionCategory::Model),
            SessionConfigOption::select(REASONING, "Reasoning", self.reasoning.name(), levels)
                .category(SessionConfigOptionCategory::ThoughtLevel),
        ]
    }
}
