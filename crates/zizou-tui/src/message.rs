//! What the screen and its worker tell each other.

use tokio::sync::{mpsc, oneshot};
use zizou_agent::host::{self, OwnCommand, Past, Resume};
use zizou_agent::journal::FileChange;
use zizou_agent::ledger::Call;
use zizou_agent::providers::{Effort, Key, ModelName, Reasoning, Tier};
use zizou_agent::tools::Network;
use zizou_agent::{Approval, Budget, Confirmation, Event, Mode, Outcome, Permission};
use zizou_evals::Standing;

#[derive(Debug)]
pub(crate) enum Order {
    /// Sent only while the worker is idle. [`Update::Idle`] follows.
    Do(Job),
    Steer(String),
    /// `/yes`, which takes effect during a job too.
    AutoApprove(Option<bool>),
    Interrupt,
}

/// Where an argument is `None`, the worker offers a picker.
#[derive(Clone, Debug)]
pub(crate) enum Job {
    Open {
        resume: Option<Resume>,
    },
    Prompt {
        text: String,
        mode: Mode,
    },
    Command(host::Command),
    /// `!COMMAND`.
    Shell(String),
    Sessions,
    Rewind(RewindJob),
    Model(ModelJob),
    Effort(Option<Effort>),
    Reasoning(Option<Reasoning>),
    Context(Option<Budget>),
    Keys {
        provider: Option<String>,
        key: Option<Key>,
    },
    GoLocal,
    Evals(EvalJob),
}

/// The rewind pickers and forking, which only the chat has. `turns` counts prompts from the end, the latest being 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RewindJob {
    ChoosePrompt,
    ChooseWhat {
        turns: usize,
    },
    /// Go on in a new session, which lacks so many prompts.
    Fork {
        turns: usize,
    },
}

/// With `save`, the model that is chosen also goes into the configuration.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ModelJob {
    Search { words: String, save: bool },
    Switch { name: ModelName, save: bool },
    Save,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum EvalJob {
    /// `names` are tags or task ids. With no `models`, the current one runs.
    Run {
        names: Vec<String>,
        models: Vec<ModelName>,
        repeat: u32,
        resume: bool,
    },
    Report,
    Save,
    Tune(TuneJob),
}

/// The stages of `/tune`. With no models, the provider's picks are tuned.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TuneJob {
    /// Mines tasks if there are none, and forecasts the cost.
    Prepare(Vec<ModelName>),
    Run(Vec<ModelName>),
    Apply,
    Leave,
}

#[derive(Debug)]
pub(crate) enum Update {
    /// A session was opened, with this past.
    Opened {
        id: String,
        past: Past,
    },
    /// The conversation is now this `past`. `prompt` is the one that was taken back, to be edited and sent again.
    Rewound {
        past: Past,
        prompt: Option<String>,
    },
    Event(Event),
    /// A call that an eval made. It is added to the bill, but is no part of the conversation.
    EvalCall(Call),
    Ended(Box<Outcome>),
    Idle {
        succeeded: bool,
    },
    /// The model, and then any further rungs.
    Ladder(Vec<ModelFacts>),
    OwnCommands(Vec<OwnCommand>),
    /// What commands can reach while auto-approval is on.
    AutoApproval(Option<Network>),
    Standing(Option<Box<Standing>>),
    Note(Tone, String),
    Markdown(String),
    Diff(Vec<FileChange>),
    Progress {
        label: String,
        share: Option<f64>,
    },
    Question(Question),
    Pick(Picker),
    AskForKey {
        provider: String,
    },
    Files {
        query: String,
        paths: Vec<String>,
    },
    /// The worker panicked.
    Crashed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Good,
    Warning,
    Error,
}

#[derive(Clone, Debug)]
pub(crate) struct ModelFacts {
    pub(crate) id: String,
    pub(crate) tier: Tier,
    pub(crate) context: u64,
    pub(crate) reasoning: Reasoning,
}

#[derive(Debug)]
pub(crate) enum Question {
    Approve(Box<Permission>, oneshot::Sender<Approval>),
    Clarify(Clarification, oneshot::Sender<String>),
    Confirm(oneshot::Sender<Confirmation>),
    /// Whether to pay for this many runs of evals.
    PayForEvals(usize, oneshot::Sender<bool>),
}

/// The planner's question `number` of `total`.
#[derive(Debug)]
pub(crate) struct Clarification {
    pub(crate) asked: zizou_agent::Question,
    pub(crate) number: usize,
    pub(crate) total: usize,
}

#[derive(Debug)]
pub(crate) struct Picker {
    pub(crate) title: String,
    pub(crate) choices: Vec<Choice>,
}

#[derive(Debug)]
pub(crate) struct Choice {
    pub(crate) label: String,
    pub(crate) detail: String,
    pub(crate) is_current: bool,
    pub(crate) job: Job,
}

/// The way to the screen. Once that has closed, updates are dropped.
#[derive(Clone, Debug)]
pub(crate) struct Outbox(pub(crate) mpsc::UnboundedSender<Update>);

impl Outbox {
    pub(crate) fn send(&self, update: Update) {
        let _ = self.0.send(update);
    }

    pub(crate) fn note(&self, tone: Tone, text: impl ToString) {
        self.send(Update::Note(tone, text.to_string()));
    }

    pub(crate) fn progress(&self, label: impl Into<String>, share: Option<f64>) {
        self.send(Update::Progress { label: label.into(), share });
    }

    pub(crate) fn pick(&self, title: impl Into<String>, choices: Vec<Choice>) {
        self.send(Update::Pick(Picker { title: title.into(), choices }));
    }
}
