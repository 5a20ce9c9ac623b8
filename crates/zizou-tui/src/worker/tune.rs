//! `/tune`. Each stage ends with a picker, so that nothing is spent or saved unasked.

use zizou_agent::providers::ModelName;
use zizou_evals::{Contestant, Mined, Miner, Project, Suite, Tuning};

use super::{Failure, Worker, unless_stopped};
use crate::message::{Choice, EvalJob, Job, Tone, TuneJob, Update};

impl Worker {
    pub(super) async fn tune(&mut self, project: &Project, job: TuneJob) -> Result<(), Failure> {
        match job {
            TuneJob::Prepare(models) => unless_stopped(&self.stop.clone(), self.prepare_tuning(project, models)).await,
            TuneJob::Run(models) => self.run_tuning(project, &models).await,
            TuneJob::Apply => self.apply_tuning(project).await,
            TuneJob::Leave => Ok(()),
        }
    }

    async fn prepare_tuning(&mut self, project: &Project, models: Vec<ModelName>) -> Result<(), Failure> {
        let contestants = Contestant::rungs(project.settings(), &models).await?;
        Tuning::check_models(contestants.len())?;
        if Suite::mined(project)?.is_none() {
            let observe = |mined: &Mined| {
                let testing = mined.testing.as_deref().unwrap_or("the history");
                self.outbox.progress(format!("Mining: kept {}; testing {testing}", mined.kept), None);
            };
            self.outbox.note(Tone::Plain, Miner::new(project.clone()).mine(observe).await?);
        }
        let suite = mined_tasks(project)?;
        if let Some(forecast) = self.runner(project).forecast(&suite, &contestants)? {
            self.outbox.note(Tone::Plain, forecast);
        }
        let names: Vec<_> = contestants.iter().map(Contestant::name).collect();
        let title = format!("Run each model on the mined tasks ({})?", suite.tasks().len());
        self.offer_stage(title, "Run them", names.join(", "), TuneJob::Run(models));
        Ok(())
    }

    async fn run_tuning(&mut self, project: &Project, models: &[ModelName]) -> Result<(), Failure> {
        let contestants = Contestant::rungs(project.settings(), models).await?;
        let runner = self.runner(project).resume(true);
        let mut report = self.follow_suite(&runner, &mined_tasks(project)?, &contestants).await?;
        let tuning = Tuning::of(&report, Tuning::DEFAULT_MAX_LOSS);
        report.tuning = tuning.as_ref().ok().cloned();
        self.outbox.send(Update::Markdown(report.to_brief()));
        self.note_report_path(project, &project.save(&report)?);

        let recommended = tuning?.recommended;
        if report.partial {
            self.outbox.note(Tone::Warning, "the same /tune does the runs that are missing");
        } else if !recommended.is_empty() {
            self.offer_stage("Use it in this project?".to_owned(), "Use it", recommended.join(" → "), TuneJob::Apply);
        }
        Ok(())
    }

    async fn apply_tuning(&mut self, project: &Project) -> Result<(), Failure> {
        let tuned = project.reports().flatten().find(|(_, report)| report.tuning.is_some());
        let (_, report) = tuned.ok_or("this project has not been tuned; /tune does that")?;
        let mut settings = self.chat.settings.clone();
        let file = report.apply(&mut settings, project.root())?;
        self.outbox.note(Tone::Good, format!("saved for this project; to go back, delete {}", file.display()));
        self.adopt(settings).await
    }

    /// Declining comes first, so that a stray Enter does no harm.
    fn offer_stage(&self, title: String, label: &str, detail: String, next: TuneJob) {
        let choice = |label: &str, detail, job| Choice {
            label: label.to_owned(),
            detail,
            is_current: false,
            job: Job::Evals(EvalJob::Tune(job)),
        };
        self.outbox.pick(title, vec![choice("Not now", String::new(), TuneJob::Leave), choice(label, detail, next)]);
    }
}

fn mined_tasks(project: &Project) -> Result<Suite, Failure> {
    Ok(Suite::mined(project)?.ok_or("there are no tasks to tune on; `zizou-eval mine --help` has ways to find some")?)
}
