//! The settings that people choose by name.

use zizou_providers::named;

/// How a prompt is handled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// One step, then verification.
    #[default]
    Build,
    /// A confirmed plan, with each step verified.
    Plan,
    /// One call picks the [`Route`].
    Auto,
    /// Reading only.
    Ask,
}
named!(Mode { Build => "build", Plan => "plan", Auto => "auto", Ask => "ask" });

impl Mode {
    /// The way that a turn takes, unless a call has to choose it.
    pub(crate) fn route(self) -> Option<Route> {
        match self {
            Self::Build => Some(Route::Build),
            Self::Plan => Some(Route::Plan),
            Self::Ask => Some(Route::Ask),
            Self::Auto => None,
        }
    }
}

/// The way that a turn took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// Small talk, handled like a question.
    Chat,
    /// A question about the project.
    Ask,
    /// A change made in one step.
    #[default]
    Build,
    /// A change made by a plan.
    Plan,
}
named!(Route { Chat => "chat", Ask => "ask", Build => "build", Plan => "plan" });

/// How much of the project the builder is shown unasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Budget {
    /// Nothing.
    Light,
    /// The repo map.
    #[default]
    Default,
    /// A larger map, and as many files as fit.
    Max,
}
named!(Budget { Light => "light", Default => "default", Max => "max" });

/// How much goes into the debug journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum JournalLevel {
    /// No journal is written.
    #[default]
    Off,
    /// Events, tool calls and real diffs.
    Events,
    /// Those, and every request word for word.
    Prompts,
}
named!(JournalLevel { Off => "off", Events => "events", Prompts => "prompts" });
