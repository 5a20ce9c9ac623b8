//! `/evals`.

use std::path::Path;

use zizou_agent::providers::ModelName;
use zizou_evals::{Contestant, EvalError, Progress, Project, Report, Runner, Suite, save_turn};

use super::{Asker, Failure, Worker};
use crate::message::{EvalJob, Question, Tone, Update};

impl Worker {
    pub(super) async fn evals(&mut self, job: EvalJob) -> Result<(), Failure> {
        let project = self.project()?;
        match job {
            EvalJob::Run { names, models, repeat, resume } => {
                let (names, models, repeat) = match self.last_suite.take() {
                    Some(last) if resume && names.is_empty() && models.is_empty() && repeat == 1 => last,
                    _ => (names, models, repeat),
                };
                self.last_suite = Some((names.clone(), models.clone(), repeat));
                let runner = self.runner(&project).repeat(repeat).resume(resume);
                self.run_suite(&project, &runner, names, models).await
            }
            EvalJob::Report => self.show_latest_report(&project),
            EvalJob::Tune(job) => self.tune(&project, job).await,
            EvalJob::Save => {
                let turn = self.session.as_ref().zip(self.last_turn.as_ref());
                let (session, turn) =
                    turn.ok_or("no turn has run since this session was opened; ask for a change first")?;
                let path = save_turn(&project, session, &turn.prompt, &turn.read)?;
                let path = path.strip_prefix(project.root()).unwrap_or(&path).display();
                self.outbox
                    .note(Tone::Good, format!("saved {path}; check its files and assertions, then run /evals saved"));
                Ok(())
            }
        }
    }

    pub(super) fn report_standing(&self) {
        if let (Some(model), Ok(project)) = (self.model_id(), self.project()) {
            self.outbox.send(Update::Standing(project.standing(model).map(Box::new)));
        }
    }

    fn project(&self) -> Result<Project, EvalError> {
        Project::new(&self.chat.workspace, self.chat.settings.clone())
    }

    /// A runner that spends against the chat's cap, and whose calls show in the sidebar.
    pub(super) fn runner(&self, project: &Project) -> Runner {
        let outbox = self.outbox.clone();
        Runner::new(project.clone())
            .ledger(self.host.ledger(&self.chat.workspace, &self.chat.settings))
            .on_call(move |call| outbox.send(Update::EvalCall(call.clone())))
    }

    async fn run_suite(
        &mut self,
        project: &Project,
        runner: &Runner,
        names: Vec<String>,
        models: Vec<ModelName>,
    ) -> Result<(), Failure> {
        let suite = Suite::of_project(project)?;
        let is_task = |name: &String| suite.tasks().iter().any(|task| task.id().eq_ignore_ascii_case(name));
        let (ids, tags): (Vec<_>, Vec<_>) = names.into_iter().partition(is_task);
        let suite = suite.select(&ids, &tags)?;

        let mut contestants = Vec::new();
        for name in models {
            let mut settings = self.chat.settings.clone();
            settings.model = Some(name);
            contestants.push(Contestant::model(settings.lineup().await?));
        }
        if contestants.is_empty() {
            let rungs = self.session()?.ladder().cloned().collect();
            contestants.push(Contestant::ladder(rungs)?.tries(self.chat.settings.tries));
        }

        if let Some(forecast) = runner.forecast(&suite, &contestants)? {
            self.outbox.note(Tone::Warning, &forecast);
            // A single run costs about as much as a prompt, so it needs no confirmation.
            if forecast.runs() > 1 && !self.agrees_to_pay(forecast.runs()).await {
                self.outbox.note(Tone::Plain, "nothing was run");
                return Ok(());
            }
        }

        let report = self.follow_suite(runner, &suite, &contestants).await?;
        self.outbox.send(Update::Markdown(report.to_brief()));
        self.note_report_path(project, &project.save(&report)?);
        Ok(())
    }

    /// Runs the suite, with its progress in the transcript.
    pub(super) async fn follow_suite(
        &self,
        runner: &Runner,
        suite: &Suite,
        contestants: &[Contestant],
    ) -> Result<Report, EvalError> {
        let observe = |progress: Progress<'_>| {
            if let Some(run) = progress.latest {
                self.outbox.note(if run.passed { Tone::Good } else { Tone::Warning }, run);
            }
            self.outbox
                .progress(format!("Evals: {progress}"), Some(progress.done as f64 / progress.total.max(1) as f64));
        };
        runner.run(suite, contestants, self.stop.cancelled(), observe).await
    }

    async fn agrees_to_pay(&self, runs: usize) -> bool {
        let asker = Asker(self.outbox.clone());
        let answer = asker.ask(|reply| Question::PayForEvals(runs, reply));
        self.stop.run_until_cancelled(answer).await.flatten().unwrap_or(false)
    }

    fn show_latest_report(&self, project: &Project) -> Result<(), Failure> {
        for saved in project.reports() {
            match saved {
                Ok((path, report)) => {
                    self.outbox.send(Update::Markdown(report.to_brief()));
                    self.note_report_path(project, &path);
                    return Ok(());
                }
                Err(damaged) => self.outbox.note(Tone::Warning, damaged),
            }
        }
        Err("this project has no report yet; /evals makes one".into())
    }

    pub(super) fn note_report_path(&self, project: &Project, report: &Path) {
        let page = report.strip_prefix(project.root()).unwrap_or(report).with_extension("html");
        self.outbox.note(Tone::Plain, format!("report: {}", page.display()));
    }
}
