//! The session's MCP servers, which start in the background.

mod find_tools;
mod loaded;
mod offer;

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use offer::Offer;
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, timeout_at};
use zizou_providers::{Message, ModelInfo};
use zizou_tools::{McpConnection, McpServer, Surroundings};

use self::loaded::Loaded;
use crate::log::Log;

/// A turn waits this long after a server was started, unless it has a timeout of its own. A slower one joins a later turn.
const PATIENCE: Duration = Duration::from_secs(10);

/// Keeps a huge timeout from overflowing the clock.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

type Opened = Result<Arc<dyn McpConnection>, String>;

pub(crate) struct Servers {
    slots: Vec<Slot>,
    /// The embedder's servers, which replace those of the set-up that have their names.
    added: Vec<McpServer>,
    /// The folder of the user's configuration, under which logins are kept.
    config: Option<PathBuf>,
    place: Arc<(PathBuf, Surroundings)>,
    /// `None` until the first prompt.
    loaded: Option<Loaded>,
}

struct Slot {
    server: McpServer,
    state: State,
    /// Whether the user has heard of this state, if it is a bad one.
    is_reported: bool,
}

enum State {
    Unstarted,
    /// The set holds one task, and stops it when dropped.
    Starting {
        task: JoinSet<Opened>,
        deadline: Instant,
    },
    Open(Arc<dyn McpConnection>),
    Failed(String),
}

impl Servers {
    pub(crate) fn new(
        added: Vec<McpServer>,
        config: Option<PathBuf>,
        root: PathBuf,
        surroundings: Surroundings,
    ) -> Self {
        Self { slots: Vec::new(), added, config, place: Arc::new((root, surroundings)), loaded: None }
    }

    /// Sets the servers of the set-up. One that stays goes on running, and one that has gone is stopped.
    pub(crate) fn set(&mut self, of_setup: Vec<McpServer>) {
        let mut earlier = mem::take(&mut self.slots);
        for server in McpServer::tell_apart([of_setup, self.added.clone()].concat()) {
            let server = self.config.iter().fold(server, |server, config| server.with_logins_under(config));
            let kept = earlier.extract_if(.., |slot| slot.server == server).next();
            self.slots.push(kept.unwrap_or(Slot { server, state: State::Unstarted, is_reported: false }));
        }
    }

    pub(crate) fn start(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        for slot in self.slots.iter_mut().filter(|slot| matches!(slot.state, State::Unstarted)) {
            let server = slot.server.clone();
            let deadline = Instant::now() + server.start_timeout().map_or(PATIENCE, |own| own.min(LONGEST_WAIT));
            let place = Arc::clone(&self.place);
            let mut task = JoinSet::new();
            task.spawn_on(async move { server.open(&place.0, &place.1).await }, &runtime);
            slot.state = State::Starting { task, deadline };
        }
    }

    /// Stops the server of this name, or every server, and starts it again. Returns how many that was.
    pub(crate) fn restart(&mut self, name: Option<&str>) -> usize {
        let mut count = 0;
        for slot in self.slots.iter_mut().filter(|slot| name.is_none_or(|name| name == slot.server.name())) {
            slot.state = State::Unstarted;
            slot.is_reported = false;
            count += 1;
        }
        self.start();
        count
    }

    /// Waits for the servers that are starting, and reports those that are not ready.
    ///
    /// The tools that a resumed `conversation` has called are loaded again.
    pub(crate) async fn join(&mut self, conversation: &[Message], log: &Log) {
        self.start();
        for slot in &mut self.slots {
            if let State::Starting { task, deadline } = &mut slot.state
                && let Ok(ended) = timeout_at(*deadline, task.join_next()).await
            {
                slot.settle(ended);
            }
            slot.report(log);
        }
        self.loaded.get_or_insert_with(|| Loaded::called_in(conversation));
    }

    /// What the servers that have answered offer.
    pub(crate) fn offer(&self) -> Offer {
        let open = self.slots.iter().filter_map(|slot| match &slot.state {
            State::Open(connection) => Some((slot.server.name().to_owned(), Arc::clone(connection))),
            _ => None,
        });
        Offer::new(open.collect(), self.loaded.clone().unwrap_or_default())
    }

    /// Takes in the servers that have answered, and waits for none.
    pub(crate) fn catch_up(&mut self) {
        self.start();
        for slot in &mut self.slots {
            if let State::Starting { task, .. } = &mut slot.state {
                let ended = task.try_join_next();
                slot.settle(ended);
            }
        }
    }

    /// Why the server of this name offers nothing, if it has not answered.
    pub(crate) fn absence(&self, name: &str) -> Option<String> {
        match &self.slots.iter().find(|slot| slot.server.name() == name)?.state {
            State::Unstarted | State::Starting { .. } => Some("it has not answered yet".to_owned()),
            State::Failed(problem) => Some(format!("it is left out: {problem}")),
            State::Open(_) => None,
        }
    }

    /// Each server's name, and its state in words.
    pub(crate) fn states(&mut self, model: &ModelInfo) -> Vec<(String, String)> {
        self.catch_up();
        let offer = self.offer().to(model);
        let state = |slot: &Slot| match &slot.state {
            State::Unstarted | State::Starting { .. } => "starting".to_owned(),
            State::Failed(problem) => format!("failed: {problem}"),
            State::Open(connection) => match connection.problem() {
                Some(problem) => format!("disconnected until the next call: {problem}"),
                None => format!("connected, {}", offer.summary(&**connection)),
            },
        };
        self.slots.iter().map(|slot| (slot.server.name().to_owned(), state(slot))).collect()
    }
}

impl Slot {
    fn settle(&mut self, ended: Option<Result<Opened, JoinError>>) {
        let Some(ended) = ended else { return };
        self.is_reported = false;
        self.state = match ended.unwrap_or_else(|crash| Err(crash.to_string())) {
            Ok(connection) => State::Open(connection),
            Err(problem) => State::Failed(problem),
        };
    }

    fn report(&mut self, log: &Log) {
        let name = self.server.name();
        match &self.state {
            _ if self.is_reported => {}
            State::Starting { .. } => log.notice(format!(
                "the MCP server {name} has not answered yet, so this turn goes without it; \
                 `start_timeout_seconds` makes a turn wait longer"
            )),
            State::Failed(problem) => log.notice(format!("the MCP server {name} is left out: {problem}")),
            State::Unstarted | State::Open(_) => {}
        }
        self.is_reported = true;
    }
}
