//! The one door to the disk: normalise, harden, permit, run, observe.

mod check;
mod observe;
mod permit;
mod watch;

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use check::{Baseline, Check, CheckResult};
use futures_util::future::join_all;
use observe::Claim;
use serde_json::Value;
pub(crate) use watch::{Setback, Watch};
use zizou_journal::ChangeSet;
use zizou_providers::{ToolCall, ToolResult, ToolSpec};
use zizou_tools::{Access, Context, Decision, Policy, Tool, Trust, Workspace};

use crate::reporter::Reporter;
use crate::settings::Grants;
use crate::thread::Thread;
use crate::{Approver, Event, Origin, clip};

pub(crate) const READ_FILE: &str = "readFile";
pub(crate) const WRITE_FILE: &str = "writeFile";
pub(crate) const EDIT_FILE: &str = "editFile";
pub(crate) const DELETE_FILE: &str = "deleteFile";
pub(crate) const RUN_BASH: &str = "runBash";

pub(crate) struct Dispatcher {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) policy: Policy,
    pub(crate) grants: Option<Grants>,
    pub(crate) check: Option<Check>,
    /// The most bytes of one result that suit the model's window.
    pub(crate) max_output: usize,
    /// What the turn has changed so far.
    pub(crate) changes: ChangeSet,
    /// The files of the last turn that changed any.
    pub(crate) changed_before: Vec<PathBuf>,
    tools: Vec<Arc<dyn Tool>>,
    /// The names of the tools that an embedder's own have taken the place of.
    replaced: Vec<String>,
    /// Whether the tracker is held by a snapshot, which a cancellation does not wait for.
    is_snapshotting: bool,
    specs: Arc<[ToolSpec]>,
    visited: Vec<PathBuf>,
    warned_of: observe::Warnings,
    approver: Arc<dyn Approver>,
    reporter: Reporter,
}

/// A call to a real tool, with arguments that fit its schema.
struct Vetted {
    call: ToolCall,
    tool: Arc<dyn Tool>,
    access: Access,
    /// The file that it reads or writes, by one name however the model spelled it.
    file: Option<PathBuf>,
    /// What it is about, for people.
    subject: String,
}

impl Vetted {
    /// Whether the call lets time pass, after which the same question may have another answer.
    fn waits(&self) -> bool {
        let Access::Command(line) = &self.access else { return false };
        line.split([';', '&', '|', '\n']).any(|command| command.split_whitespace().next() == Some("sleep"))
    }
}

/// What a call came to.
enum Ending {
    Worked(String),
    Failed(String),
    /// A person or a mode did not allow it.
    Refused(String),
    /// The harness did not let the model repeat itself.
    Blocked(String),
}

impl Dispatcher {
    pub(crate) fn new(workspace: Arc<Workspace>, approver: Arc<dyn Approver>, reporter: Reporter) -> Self {
        Self {
            workspace,
            policy: Policy::default(),
            grants: None,
            check: None,
            max_output: Context::MAX_OUTPUT,
            changes: ChangeSet::default(),
            changed_before: Vec::new(),
            tools: Vec::new(),
            replaced: Vec::new(),
            is_snapshotting: false,
            specs: Arc::default(),
            visited: Vec::new(),
            warned_of: observe::Warnings::default(),
            approver,
            reporter,
        }
    }

    /// Adds tools. One with the name of an earlier one replaces it.
    pub(crate) fn add_tools(&mut self, tools: impl IntoIterator<Item = Arc<dyn Tool>>) {
        for tool in tools {
            let earlier = self.tools.extract_if(.., |known| known.name() == tool.name());
            self.replaced.extend(earlier.map(|earlier| earlier.name().to_owned()));
            self.tools.push(tool);
        }
        let spec = |tool: &Arc<dyn Tool>| ToolSpec::new(tool.name(), tool.description(), tool.parameters());
        self.specs = self.tools.iter().map(spec).collect();
    }

    pub(crate) fn specs(&self) -> Arc<[ToolSpec]> {
        Arc::clone(&self.specs)
    }

    /// The paths that file tools have worked on since this was last called.
    pub(crate) fn take_visited(&mut self) -> Vec<PathBuf> {
        mem::take(&mut self.visited)
    }

    /// Handles the calls of one reply in order, with neighbours that only read running together.
    pub(crate) async fn dispatch(
        &mut self,
        calls: &[ToolCall],
        origin: Origin,
        watch: &mut Watch,
        thread: &mut Thread,
    ) {
        let mut readers = Vec::new();
        watch.has_fresh_setback = false;
        for call in calls {
            let vetted = self.vet(call);
            let can_share = |vetted| self.only_reads(vetted) && !vetted.waits() && watch.objection(vetted).is_none();
            if !vetted.as_ref().is_ok_and(can_share) {
                self.run_readers(mem::take(&mut readers), watch, thread).await;
                self.handle_alone(call, vetted, origin, watch, thread).await;
            } else if let Ok(vetted) = vetted {
                self.announce(&vetted.call, &vetted.subject, origin);
                readers.push(vetted);
            }
        }
        self.run_readers(readers, watch, thread).await;
    }

    async fn run_readers(&mut self, readers: Vec<Vetted>, watch: &mut Watch, thread: &mut Thread) {
        let endings = join_all(readers.iter().map(|vetted| self.run(vetted, Trust::ReadOnly))).await;
        for (vetted, (ending, took, _)) in readers.iter().zip(endings) {
            watch.note_reading(vetted, &ending);
            self.note_visit(vetted, &ending);
            thread.answer(self.conclude(&vetted.call, ending, took, &ChangeSet::default()));
        }
    }

    async fn handle_alone(
        &mut self,
        call: &ToolCall,
        vetted: Result<Vetted, String>,
        origin: Origin,
        watch: &mut Watch,
        thread: &mut Thread,
    ) {
        let vetted = match vetted {
            Ok(vetted) => vetted,
            Err(problem) => {
                self.announce(call, &subject(&call.arguments, |_| true), origin);
                watch.note_fumble(call, &problem);
                return thread.answer(self.conclude(
                    call,
                    Ending::Failed(problem),
                    Duration::ZERO,
                    &ChangeSet::default(),
                ));
            }
        };
        self.announce(&vetted.call, &vetted.subject, origin);
        let permitted = match watch.objection(&vetted) {
            Some(objection) => Err(Ending::Blocked(objection)),
            None => self.permit(&vetted, watch.only_reads).await,
        };
        let (mut ending, took, changes) = match permitted {
            Ok(trust) => {
                if trust != Trust::ReadOnly && !matches!(vetted.access, Access::Read(_)) {
                    self.take_baseline().await;
                }
                self.run_observed(&vetted, trust, Claim::All).await
            }
            Err(ending) => (ending, Duration::ZERO, ChangeSet::default()),
        };
        if self.only_reads(&vetted) || matches!(vetted.access, Access::Read(_)) {
            watch.note_reading(&vetted, &ending);
        } else {
            watch.note_action(&vetted, &ending, &changes);
            watch.insist_on_rewrite(&vetted, &mut ending, &self.workspace, self.max_output);
        }
        self.note_visit(&vetted, &ending);
        thread.answer(self.conclude(&vetted.call, ending, took, &changes));
    }

    fn vet(&self, call: &ToolCall) -> Result<Vetted, String> {
        let exact = self.specs.iter().position(|spec| spec.name == call.name);
        let Some(position) = exact.or_else(|| self.specs.iter().position(|spec| spec.answers_to(&call.name))) else {
            let names: Vec<_> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            return Err(format!("UNKNOWN_TOOL: there is no `{}`; the tools are {}", call.name, names.join(", ")));
        };
        let (spec, tool) = (&self.specs[position], Arc::clone(&self.tools[position]));
        let mut call = call.clone();
        call.name.clone_from(&spec.name);
        call.arguments = spec.normalise(call.arguments).map_err(|problem| format!("BAD_ARGUMENTS: {problem}"))?;
        let access = tool.access(&call.arguments);
        let real = match &access {
            Access::Read(path) | Access::Write(path) => self.workspace.resolve(path).ok(),
            _ => None,
        };
        // An argument that the tool does not have must not pass for what it acts on.
        let subject = subject(&call.arguments, |key| spec.parameters["properties"].get(key).is_some());
        Ok(Vetted { call, tool, access, subject, file: real.map(|real| self.workspace.name(&real).to_owned()) })
    }

    fn only_reads(&self, vetted: &Vetted) -> bool {
        self.policy.decide(&vetted.access, &self.workspace) == Decision::Allow(Trust::ReadOnly)
    }

    fn context(&self, call: &ToolCall, trust: Trust) -> Context {
        let (reporter, id) = (self.reporter.clone(), call.id.clone());
        let report = move |lines: &str| reporter.emit(Event::ToolProgress { id: id.clone(), lines: lines.to_owned() });
        Context::new(Arc::clone(&self.workspace), trust).with_max_output(self.max_output).with_progress(report)
    }

    async fn run(&self, vetted: &Vetted, trust: Trust) -> (Ending, Duration, ChangeSet) {
        let began = Instant::now();
        // The built-in tools keep to the limit and add a remark; another may not keep to it at all.
        let fit = |text: &str| clip::middle(text, self.max_output + 500).into_owned();
        let context = self.context(&vetted.call, trust);
        let ending = match vetted.tool.run(vetted.call.arguments.clone(), &context).await {
            Ok(output) => Ending::Worked(fit(&output)),
            Err(error) => Ending::Failed(fit(&error.to_string())),
        };
        (ending, began.elapsed(), context.changes())
    }

    fn note_visit(&mut self, vetted: &Vetted, ending: &Ending) {
        if let (Access::Read(path) | Access::Write(path), Ending::Worked(_)) = (&vetted.access, ending) {
            self.visited.push(path.clone());
        }
    }

    fn announce(&self, call: &ToolCall, subject: &str, origin: Origin) {
        let (id, name, arguments) = (call.id.clone(), call.name.clone(), call.arguments.clone());
        self.reporter.emit(Event::ToolStarted { id, name, subject: subject.to_owned(), arguments, origin });
    }

    fn conclude(&self, call: &ToolCall, ending: Ending, took: Duration, changes: &ChangeSet) -> ToolResult {
        let result = match ending {
            Ending::Worked(output) => ToolResult::ok(call, output),
            Ending::Failed(output) => ToolResult::error(call, output),
            Ending::Refused(reason) => ToolResult::error(call, format!("REFUSED: {reason}")),
            Ending::Blocked(reason) => ToolResult::error(call, format!("BLOCKED: {reason}")),
        };
        self.reporter.emit(Event::ToolFinished {
            id: call.id.clone(),
            name: call.name.clone(),
            ok: !result.is_error,
            output: result.output.clone(),
            milliseconds: took.as_millis() as u64,
            files: self.describe(changes),
        });
        result
    }
}

fn subject(arguments: &Value, is_parameter: impl Fn(&str) -> bool) -> String {
    let named = ["command", "pattern", "path"]
        .into_iter()
        .filter(|key| is_parameter(key))
        .find_map(|key| arguments[key].as_str());
    named.map_or_else(|| arguments.to_string(), str::to_owned)
}
