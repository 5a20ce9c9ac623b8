//! Clarifying and planning, in one conversation that can only read.

use serde_json::{Value, json};
use zizou_ledger::Stage;
use zizou_providers::{Message, Part, ToolCall, ToolResult, ToolSpec};

use crate::context::Reader;
use crate::dispatch::{DELETE_FILE, EDIT_FILE, WRITE_FILE, Watch};
use crate::harness::Harness;
use crate::outcome::Stop;
use crate::thread::Thread;
use crate::{Budget, Event, Plan, constrained};

const ROLE: &str = include_str!("planner.md");
const MAX_ROUNDS: usize = 60;
const MAX_RETURNS: usize = 2;
const MAX_QUESTIONINGS: usize = 3;
const NO_ANSWER: &str = "Nobody can answer now: assume, and say what you assumed in the plan's assumptions.";

pub(super) struct Planner {
    thread: Thread,
    watch: Watch,
    ask_questions: ToolSpec,
    submit_plan: ToolSpec,
    questionings: usize,
    /// Whether the work may be done already, so that a plan with no steps is right.
    pub(super) may_be_empty: bool,
}

impl Planner {
    pub(super) async fn new(harness: &mut Harness, prompt: &str, notes: Vec<String>) -> Self {
        harness.briefing.turn_to(Reader::Planner);
        let (briefing, mut thread) = (&mut harness.briefing, Thread::default());
        let budget = if briefing.budget == Budget::Light { Budget::Default } else { briefing.budget };
        let mut parts = briefing.overview(budget, prompt, &thread, &harness.models).await;
        parts.extend(briefing.attachments(prompt, &harness.models));
        parts.extend(notes.into_iter().chain([prompt.to_owned()]).map(Part::Text));
        thread.begin(prompt, parts);
        Self {
            thread,
            watch: Watch::reading(),
            ask_questions: ask_questions(),
            submit_plan: submit_plan(),
            questionings: 0,
            may_be_empty: false,
        }
    }

    /// The prompt, with the user's answers and corrections.
    pub(super) fn request(&self) -> &str {
        self.thread.request()
    }

    /// A sound plan in running order, or why there is none.
    pub(super) async fn propose(&mut self, harness: &mut Harness) -> Result<Result<Plan, String>, Stop> {
        let mut tools = harness.dispatcher.specs().to_vec();
        tools.retain(|tool| ![WRITE_FILE, EDIT_FILE, DELETE_FILE].contains(&tool.name.as_str()));
        tools.extend([self.ask_questions.clone(), self.submit_plan.clone()]);
        let mut returns = 0;
        for _ in 0..MAX_ROUNDS {
            let said = match harness.native_reply(&mut self.thread, Stage::Plan, ROLE, &tools).await? {
                Some(said) => said,
                None => constrained::plan(harness, &self.thread, &self.submit_plan).await?,
            };
            harness.record(&mut self.thread, &said.message);
            let is_own =
                |call: &ToolCall| self.submit_plan.answers_to(&call.name) || self.ask_questions.answers_to(&call.name);
            let (own, others): (Vec<_>, Vec<_>) = said.message.calls.into_iter().partition(is_own);
            harness.dispatcher.dispatch(&others, said.origin, &mut self.watch, &mut self.thread).await;

            let mut flaw = None;
            for call in &own {
                if self.ask_questions.answers_to(&call.name) {
                    let result = self.put_questions(harness, call).await;
                    self.thread.answer(result);
                    continue;
                }
                match self.read_plan(call.arguments.clone()) {
                    Ok(plan) => {
                        self.thread.answer(ToolResult::ok(call, "The plan was shown to the user."));
                        return Ok(Ok(plan));
                    }
                    Err(reason) => {
                        self.thread.answer(ToolResult::error(call, format!("{reason}; submit the plan again")));
                        flaw = Some(reason);
                    }
                }
            }
            harness.end_round(&mut self.thread);
            if own.is_empty() && others.is_empty() {
                self.thread.push(Message::user("Give the plan by calling submitPlan."));
                flaw = Some("it answered in words".to_owned());
            }
            returns += usize::from(flaw.is_some());
            if let Some(flaw) = flaw.filter(|_| returns > MAX_RETURNS) {
                return Ok(Err(format!("the planner gave no usable plan: {flaw}")));
            }
            if self.watch.is_stuck() {
                break;
            }
        }
        Err(Stop::Limit("the planner kept exploring and gave no plan; narrow the request".to_owned()))
    }

    pub(super) fn revise(&mut self, harness: &Harness, changes: &str) {
        harness.reporter.emit(Event::Prompt { text: changes.to_owned() });
        self.thread.amend(changes, vec![Part::Text(format!("Submit the plan again, with these changes: {changes}"))]);
    }

    fn read_plan(&self, arguments: Value) -> Result<Plan, String> {
        let arguments = self.submit_plan.normalise(arguments)?;
        let plan: Plan = serde_json::from_value(arguments).map_err(|error| error.to_string())?;
        if self.may_be_empty && plan.steps.is_empty() {
            return Ok(plan);
        }
        plan.ordered().map_err(|flaw| flaw.to_string())
    }

    async fn put_questions(&mut self, harness: &Harness, call: &ToolCall) -> ToolResult {
        let questions: Vec<String> = match self.ask_questions.normalise(call.arguments.clone()) {
            Ok(mut arguments) => serde_json::from_value(arguments["questions"].take()).unwrap_or_default(),
            Err(problem) => return ToolResult::error(call, problem),
        };
        self.questionings += 1;
        if questions.is_empty() || self.questionings > MAX_QUESTIONINGS {
            return ToolResult::ok(call, NO_ANSWER);
        }
        let list = questions.iter().zip(1..).map(|(question, number)| format!("{number}. {question}\n"));
        harness.reporter.emit(Event::Message { text: list.collect() });
        tokio::task::yield_now().await;
        let Some(answer) = harness.approver.clarify(&questions).await else { return ToolResult::ok(call, NO_ANSWER) };
        harness.reporter.emit(Event::Prompt { text: answer.clone() });
        self.thread.extend_request(&format!("Asked: {}\nThe user answered: {answer}", questions.join(" ")));
        ToolResult::ok(call, answer)
    }
}

fn texts() -> Value {
    json!({"type": "array", "items": {"type": "string"}})
}

fn ask_questions() -> ToolSpec {
    let parameters = json!({"type": "object", "properties": {"questions": texts()}, "required": ["questions"]});
    ToolSpec::new("askQuestions", "Ask the user what only they can say.", parameters)
}

fn submit_plan() -> ToolSpec {
    let text = json!({"type": "string"});
    let fields = json!({"id": text, "title": text, "details": text, "files": texts(), "dependsOn": texts()});
    let step = json!({"type": "object", "properties": fields, "required": ["id", "title"]});
    let properties = json!({"steps": {"type": "array", "items": step}, "assumptions": texts()});
    ToolSpec::new(
        "submitPlan",
        "Submit the plan.",
        json!({"type": "object", "properties": properties, "required": ["steps"]}),
    )
}
