//! `/rewind` and `/fork`.

use zizou_agent::host::{Command, Past, Resume, RewindAction};
use zizou_agent::journal::RevertError;
use zizou_agent::{Rewind, RewindError};

use super::{Failure, Worker};
use crate::message::{Choice, Job, RewindJob, Tone, Update};

/// A prompt is listed by so many of its first characters.
const MAX_LABEL_CHARS: usize = 200;

impl Worker {
    pub(super) async fn go_back(&mut self, job: RewindJob) -> Result<(), Failure> {
        match job {
            RewindJob::ChoosePrompt => self.offer_prompts()?,
            RewindJob::ChooseWhat { turns } => self.offer_rewind_kinds(turns),
            RewindJob::Fork { turns } => self.fork(turns).await?,
        }
        Ok(())
    }

    pub(super) fn rewind(&mut self, action: RewindAction) -> Result<(), Failure> {
        let RewindAction::Back { turns, what, force } = action else {
            self.session()?.cancel_rewind()?;
            self.show_conversation(None)?;
            self.outbox.note(Tone::Good, RewindAction::report(None));
            return Ok(());
        };
        let rewound = match self.session()?.rewind(turns, what, force) {
            // The user may have come through the picker, where there is nothing to add `--force` to.
            Err(RewindError::Files(error @ (RevertError::Conflict(_) | RevertError::Doubtful(_)))) => {
                let keep = if what == Rewind::Files { " --keep-talk" } else { "" };
                return Err(format!("{error}: /rewind {turns}{keep} --force").into());
            }
            other => other?,
        };
        if what == Rewind::Files {
            self.outbox.note(Tone::Good, rewound);
            return Ok(());
        }
        self.show_conversation(Some(rewound.prompt.clone()))?;
        self.outbox.note(Tone::Good, rewound);
        self.outbox.note(Tone::Plain, "`/rewind --cancel` brings the conversation back");
        Ok(())
    }

    fn show_conversation(&mut self, prompt: Option<String>) -> Result<(), Failure> {
        self.last_turn = None;
        let past = Past::of(self.session()?)?;
        self.outbox.send(Update::Rewound { past, prompt });
        Ok(())
    }

    fn offer_prompts(&mut self) -> Result<(), Failure> {
        let prompts = self.session()?.prompts();
        if prompts.is_empty() {
            return Err("this conversation has no prompt to go back to".into());
        }
        let choice = |(turns, prompt): (usize, &String)| Choice {
            label: format!("{:.MAX_LABEL_CHARS$}", prompt.trim()),
            detail: if turns == 1 { "the latest".to_owned() } else { format!("{turns} back") },
            is_current: false,
            job: Job::Rewind(RewindJob::ChooseWhat { turns }),
        };
        self.outbox.pick("Go back to before a prompt", (1..).zip(prompts.iter().rev()).map(choice).collect());
        Ok(())
    }

    fn offer_rewind_kinds(&self, turns: usize) {
        let back = |what| Job::Command(Command::Rewind(RewindAction::Back { turns, what, force: false }));
        let ways = [
            ("The conversation and the files", "", back(Rewind::Both)),
            ("The conversation", "the files stay as they are", back(Rewind::Talk)),
            ("The files", "the model remembers what it tried", back(Rewind::Files)),
            ("Nothing: fork from there", "a new session; the files stay", Job::Rewind(RewindJob::Fork { turns })),
        ];
        let choice = |(label, detail, job): (&str, &str, Job)| Choice {
            label: label.to_owned(),
            detail: detail.to_owned(),
            is_current: false,
            job,
        };
        self.outbox.pick("What goes back?", ways.map(choice).into());
    }

    async fn fork(&mut self, turns: usize) -> Result<(), Failure> {
        let session = self.session()?;
        if Past::of(session)?.events.is_empty() {
            return Err("nothing has been said yet, so there is nothing to fork".into());
        }
        let origin = session.id().to_owned();
        let ladder = session.ladder().filter_map(|lineup| lineup.name().cloned()).collect();
        let mut opening = self.chat.opening.clone();
        opening.resume = Some(Resume::Id(origin.clone()));
        opening.forks = true;
        opening.model.ladder = ladder;
        self.open_session(&opening).await?;
        if turns > 0 {
            let rewound = self.session()?.rewind(turns, Rewind::Talk, false)?;
            self.show_conversation(Some(rewound.prompt))?;
        }
        self.outbox.note(Tone::Good, format!("this is a fork; `/resume {origin}` returns to its origin"));
        Ok(())
    }
}
