//! Clarifying and planning, in one conversation that can only read.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use zizou_ledger::Stage;
use zizou_providers::{ToolCall, ToolResult, ToolSpec};
use zizou_tools::{Rights, ToolKind, schema_of};

use super::TurnContext;
use crate::agent_loop::{self, Report};
use crate::attempt::Attempt;
use crate::choices::Budget;
use crate::event::Event;
use crate::plan::{OpenPlan, Plan, Question};
use crate::role::Role;
use crate::stop::Stop;

const MAX_ROUNDS: usize = 60;
/// How often a flawed plan goes back to the planner.
const MAX_RETURNS: usize = 2;
const MAX_QUESTION_ROUNDS: usize = 3;
/// Each handover restarts the loop, so its limit on rounds does not bound them.
const MAX_HANDOVERS: usize = 12;
const NO_ANSWER: &str = "Nobody can answer now: assume, and say what you assumed in the plan's assumptions.";
const STEERED: &str = "The user has said more meanwhile. Read that, and submit the plan again.";

pub(super) struct Planner<'t> {
    turn: &'t TurnContext,
    role: Role,
    attempt: Attempt,
    question_rounds: usize,
    /// Whether the work may be done already, so that a plan with no steps is right.
    pub(super) may_be_empty: bool,
}

pub(super) enum Proposal {
    /// A sound plan, in running order.
    Plan(OpenPlan),
    /// The prompt was a question.
    Answer(String),
    /// The last plan had this flaw, and it has been sent back often enough.
    Unusable(String),
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    questions: Vec<Question>,
}

fn ask_questions() -> ToolSpec {
    ToolSpec::new("askQuestions", "Ask the user what only they can say.", schema_of::<Asked>())
}

fn submit_plan() -> ToolSpec {
    ToolSpec::new("submitPlan", "Submit the plan.", schema_of::<Plan>())
}

fn arguments<T: DeserializeOwned>(given: Value, tool: &ToolSpec) -> Result<T, String> {
    serde_json::from_value(tool.normalise(given)?).map_err(|error| error.to_string())
}

/// A question with no options may come as a bare string.
fn read_questions(call: &ToolCall) -> Result<Vec<Question>, String> {
    let mut any_items = ask_questions();
    any_items.parameters["properties"]["questions"]["items"] = json!({});
    let mut given = any_items.normalise(call.arguments.clone())?;
    for bare in given["questions"].as_array_mut().into_iter().flatten().filter(|item| item.is_string()) {
        *bare = json!({"question": bare.take()});
    }
    arguments::<Asked>(given, &ask_questions()).map(|asked| asked.questions)
}

impl<'t> Planner<'t> {
    /// `notes` go ahead of the prompt, since the planner does not see the builder's conversation.
    pub(super) async fn new(turn: &'t TurnContext, prompt: &str, notes: Vec<String>, mut attempt: Attempt) -> Self {
        let mut role = Role {
            stage: Stage::Plan,
            prompt: turn.system_prompt(include_str!("planner.md")),
            handovers: vec![ask_questions(), submit_plan()],
            max_rounds: MAX_ROUNDS,
            ..turn.main_role(Rights::Read, &attempt)
        };
        role.tools.unlist(|tool| tool.kind().changes_files());

        let budget = if turn.budget == Budget::Light { Budget::Default } else { turn.budget };
        turn.brief(budget, prompt, &mut attempt).await;
        notes.into_iter().for_each(|note| attempt.thread.note_text(note));
        attempt.thread.note_text(prompt);
        attempt.thread.begin(prompt);
        Self { turn, role, attempt, question_rounds: 0, may_be_empty: false }
    }

    pub(super) async fn propose(&mut self) -> Result<Proposal, Stop> {
        let mut returns = 0;
        for _ in 0..MAX_HANDOVERS {
            let calls = match agent_loop::run(&self.turn.services, &self.role, &mut self.attempt).await? {
                Report::Answer(text) => return Ok(Proposal::Answer(text)),
                Report::Handover(calls) => calls,
            };
            for call in calls {
                let result = if ask_questions().answers_to(&call.name) {
                    self.put_questions(&call).await
                } else if self.attempt.thread.has_unread_request() {
                    ToolResult::error(&call, STEERED)
                } else {
                    match self.read_plan(&call) {
                        Ok(plan) => return Ok(self.accept(&call, plan)),
                        Err(flaw) if returns == MAX_RETURNS => return Ok(Proposal::Unusable(flaw)),
                        Err(flaw) => {
                            returns += 1;
                            ToolResult::error(&call, format!("{flaw}; submit the plan again"))
                        }
                    }
                };
                self.attempt.thread.answer(result);
            }
        }
        Err(Stop::Limit("the planner kept asking and gave no plan; narrow the request".to_owned()))
    }

    pub(super) fn revise(&mut self, changes: &str) {
        self.turn.services.log.emit(Event::prompt(changes));
        let changes = self.turn.services.log.admit(changes);
        self.attempt.thread.note_text(format!("Submit the plan again, with these changes: {changes}"));
        self.attempt.thread.extend_request(changes);
    }

    fn read_plan(&self, call: &ToolCall) -> Result<Plan, String> {
        let plan: Plan = arguments(call.arguments.clone(), &submit_plan())?;
        if self.may_be_empty && plan.steps.is_empty() {
            return Ok(plan);
        }
        plan.ordered().map_err(|flaw| flaw.to_string())
    }

    fn accept(&mut self, call: &ToolCall, plan: Plan) -> Proposal {
        self.attempt.thread.answer(ToolResult::ok(call, "The plan was shown to the user."));
        let request = self.attempt.thread.request().whole();
        Proposal::Plan(OpenPlan { read: self.files_read(), ..OpenPlan::proposed(request, plan) })
    }

    fn files_read(&self) -> Vec<PathBuf> {
        let reads = self.attempt.calls.iter().filter(|record| record.worked() && record.call.kind == ToolKind::Read);
        let mut files = Vec::new();
        for file in reads.flat_map(|record| &record.call.files) {
            if !files.contains(file) {
                files.push(file.clone());
            }
        }
        files
    }

    async fn put_questions(&mut self, call: &ToolCall) -> ToolResult {
        let questions = match read_questions(call) {
            Ok(questions) => questions,
            Err(problem) => return ToolResult::error(call, problem),
        };
        self.question_rounds += 1;
        if questions.is_empty() || self.question_rounds > MAX_QUESTION_ROUNDS {
            return ToolResult::ok(call, NO_ANSWER);
        }
        let services = &self.turn.services;
        let (words, mut options): (Vec<_>, Vec<_>) =
            questions.iter().map(|asked| (asked.question.clone(), asked.options.clone())).unzip();
        if options.iter().all(Vec::is_empty) {
            options.clear();
        }
        services.log.emit(Event::Asked { questions: words.clone(), options });
        let Some(answer) = services.questions.choose(&questions).await else { return ToolResult::ok(call, NO_ANSWER) };
        services.log.emit(Event::prompt(&answer));
        let answer = services.log.admit(&answer);
        self.attempt.thread.extend_request(format!("Asked: {}\nThe user answered: {answer}", words.join(" ")));
        ToolResult::ok(call, answer)
    }
}
