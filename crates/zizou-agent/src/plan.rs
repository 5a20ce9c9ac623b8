//! A plan, and the order of its steps.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::StepStatus;

const MAX_STEPS: usize = 100;

/// Steps that together do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Plan {
    /// In running order.
    pub steps: Vec<Step>,
    /// What the planner took for granted.
    #[serde(default)]
    pub assumptions: Vec<String>,
}

/// One step of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// Unique in its plan.
    pub id: String,
    /// What it does, in a line.
    pub title: String,
    /// What else the builder needs to know.
    #[serde(default)]
    pub details: String,
    /// The files that it is expected to touch.
    #[serde(default)]
    pub files: Vec<String>,
    /// The ids of the steps that must be done first.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// How it ended, once it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub status: Option<StepStatus>,
}

/// A plan with steps still to run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenPlan {
    /// The prompt, with the user's answers and corrections.
    pub(crate) request: String,
    pub(crate) plan: Plan,
    pub(crate) state: PlanState,
    /// How the project's check ended before the first step.
    pub(crate) baseline: Baseline,
    /// The files that the planner read, until the builder has been given them.
    pub(crate) read: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PlanState {
    Proposed,
    Running,
    /// Other work has come since.
    SetAside,
}

/// How the project's check ended before any change. Once it has passed, it is green.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Baseline {
    #[default]
    Untaken,
    Green,
    Red,
}

impl OpenPlan {
    const CONTINUE: &str = "continue";
    const CONTINUE_THE_PLAN: &str = "continue the plan";

    pub(crate) fn proposed(request: String, plan: Plan) -> Self {
        Self { request, plan, state: PlanState::Proposed, baseline: Baseline::Untaken, read: Vec::new() }
    }

    /// After other work, a bare `continue` is about that work.
    pub(crate) fn words_to_resume(&self) -> &'static str {
        if self.state == PlanState::SetAside { Self::CONTINUE_THE_PLAN } else { Self::CONTINUE }
    }

    /// These are fixed commands. Any other prompt goes to a model, however like them it reads.
    pub(crate) fn is_resumed_by(&self, prompt: &str) -> bool {
        let prompt = prompt.trim().trim_end_matches('.');
        [self.words_to_resume(), Self::CONTINUE_THE_PLAN].iter().any(|words| prompt.eq_ignore_ascii_case(words))
    }
}

/// Why a plan goes back to the planner.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("the plan has no steps")]
    Empty,
    #[error("the plan has more than {MAX_STEPS} steps")]
    TooLong,
    #[error("two steps have the id `{0}`")]
    Repeated(String),
    #[error("step `{step}` depends on `{missing}`, which is not the id of a step")]
    Unknown { step: String, missing: String },
    #[error("a cycle of dependencies keeps these steps from ever running: {}", .0.join(", "))]
    Cycle(Vec<String>),
}

impl Plan {
    /// Puts each step after those that it depends on, with ties in the order given.
    pub(crate) fn ordered(self) -> Result<Self, Flaw> {
        let dependencies = self.dependencies()?;
        let mut waiting: BTreeSet<usize> = (0..self.steps.len()).collect();
        let mut steps = Vec::new();
        while let Some(&next) = waiting.iter().find(|step| !dependencies[**step].iter().any(|d| waiting.contains(d))) {
            waiting.remove(&next);
            steps.push(Step { status: None, ..self.steps[next].clone() });
        }
        if !waiting.is_empty() {
            return Err(Flaw::Cycle(waiting.iter().map(|step| self.steps[*step].id.clone()).collect()));
        }
        Ok(Self { steps, ..self })
    }

    /// For each step, the positions of those that it depends on.
    fn dependencies(&self) -> Result<Vec<Vec<usize>>, Flaw> {
        match self.steps.len() {
            0 => return Err(Flaw::Empty),
            1..=MAX_STEPS => {}
            _ => return Err(Flaw::TooLong),
        }
        let mut positions = HashMap::new();
        for (position, step) in self.steps.iter().enumerate() {
            if positions.insert(&step.id, position).is_some() {
                return Err(Flaw::Repeated(step.id.clone()));
            }
        }
        let find = |step: &Step, id: &String| {
            positions.get(id).copied().ok_or_else(|| Flaw::Unknown { step: step.id.clone(), missing: id.clone() })
        };
        self.steps.iter().map(|step| step.depends_on.iter().map(|id| find(step, id)).collect()).collect()
    }

    /// The position of the step to run next.
    pub(crate) fn next_step(&self) -> Option<usize> {
        self.steps.iter().position(|step| step.status.is_none())
    }

    /// Ends a step, and returns the ids of the steps that this blocks.
    pub(crate) fn finish(&mut self, position: usize, status: StepStatus) -> Vec<String> {
        self.steps[position].status = Some(status);
        if status == StepStatus::Done {
            return Vec::new();
        }
        let mut stuck = vec![self.steps[position].id.clone()];
        for step in self.steps.iter_mut().filter(|step| step.status.is_none()) {
            if step.depends_on.iter().any(|id| stuck.contains(id)) {
                step.status = Some(StepStatus::Blocked);
                stuck.push(step.id.clone());
            }
        }
        stuck.split_off(1)
    }
}

/// The plan as Markdown.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, step) in (1..).zip(&self.steps) {
            let status = step.status.map(|status| format!(" ({status})")).unwrap_or_default();
            writeln!(f, "{number}. {}{status}", step.to_string().replace('\n', "\n   "))?;
        }
        if !self.assumptions.is_empty() {
            writeln!(f, "\nAssumptions:")?;
        }
        self.assumptions.iter().try_for_each(|assumption| writeln!(f, "- {assumption}"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.title.trim())?;
        if !self.files.is_empty() {
            write!(f, " [{}]", self.files.join(", "))?;
        }
        if self.details.trim().is_empty() { Ok(()) } else { write!(f, "\n{}", self.details.trim()) }
    }
}

/// What the planner asks of the user.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Question {
    /// The question.
    pub question: String,
    /// Likely answers, if there are few. The user may give any other.
    #[serde(default)]
    pub options: Vec<String>,
}

impl Question {
    /// A question with these likely answers.
    pub fn new(question: impl Into<String>, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { question: question.into(), options: options.into_iter().map(Into::into).collect() }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.question)?;
        if self.options.is_empty() { Ok(()) } else { write!(f, " ({})", self.options.join(" / ")) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plan(steps: &[(&str, &[&str])]) -> Result<Plan, Flaw> {
        let steps: Vec<_> =
            steps.iter().map(|(id, needs)| json!({"id": id, "title": id, "dependsOn": needs})).collect();
        serde_json::from_value::<Plan>(json!({"steps": steps})).unwrap().ordered()
    }

    #[test]
    fn steps_follow_their_dependencies_and_else_the_order_given() {
        let plan = plan(&[("page", &["util"]), ("docs", &[]), ("util", &["setup"]), ("setup", &[]), ("end", &[])]);
        let ids: Vec<_> = plan.unwrap().steps.into_iter().map(|step| step.id).collect();
        assert_eq!(ids, ["docs", "setup", "util", "page", "end"]);
    }

    #[test]
    fn each_flaw_is_named() {
        assert_eq!(plan(&[]), Err(Flaw::Empty));
        assert_eq!(plan(&[("a", &[]), ("a", &[])]), Err(Flaw::Repeated("a".into())));
        assert_eq!(plan(&[("a", &["z"])]), Err(Flaw::Unknown { step: "a".into(), missing: "z".into() }));
        assert_eq!(plan(&[("a", &["b"]), ("b", &["a"]), ("c", &[])]), Err(Flaw::Cycle(vec!["a".into(), "b".into()])));
    }

    #[test]
    fn a_failure_blocks_what_depends_on_it_at_any_distance() {
        let mut plan = plan(&[("a", &[]), ("b", &["a"]), ("c", &["b"]), ("d", &[])]).unwrap();
        assert_eq!(plan.finish(0, StepStatus::Failed), ["b", "c"]);
        assert_eq!(plan.next_step(), Some(3));
    }
}
