//! Taking a session back to an earlier prompt, and sending the last one again.

use super::Session;
use super::work::Job;
use crate::log::{History, Thread};
use crate::rewind::{self, Rewind, RewindError, Rewound};
use crate::turn::Turn;

impl Session {
    /// The prompts that [`rewind`](Self::rewind) can go back to, oldest first.
    pub fn prompts(&self) -> Vec<String> {
        let turns = self.services.log.with_file(|file| file.turns()).unwrap_or_default();
        turns.into_iter().map(|turn| turn.prompt).collect()
    }

    /// Goes back to before the prompt that is `turns` from the end, the last being 1. Without `force`, a file that the
    /// user has changed since stops it.
    ///
    /// Nothing is lost: [`cancel_rewind`](Self::cancel_rewind) brings the conversation back, and each step can be
    /// [redone](Self::revert).
    pub fn rewind(&mut self, turns: usize, what: Rewind, force: bool) -> Result<Rewound, RewindError> {
        let go_back = |file: &mut _| rewind::rewind(file, &self.attempt.workspace, turns, what, force);
        let (rewound, history) = self.services.log.with_file(go_back)?;
        self.project_check.forget_baseline();
        history.into_iter().for_each(|history| self.go_on_from(history));
        Ok(rewound)
    }

    /// Returns to the conversation that the last rewind left. The files stay as they are.
    pub fn cancel_rewind(&mut self) -> Result<(), RewindError> {
        let history = self.services.log.with_file(rewind::cancel)?;
        self.go_on_from(history);
        Ok(())
    }

    /// Takes the last prompt back and sends it to the next rung of the ladder. If its work did something that undo
    /// cannot take back, that work stays. `None` if there is no such prompt or rung.
    pub fn climb(&mut self) -> Result<Option<Turn<'_>>, RewindError> {
        let Some(last) = self.last_prompt.as_ref().filter(|last| last.rung + 1 < self.rungs.len()) else {
            return Ok(None);
        };
        let job = Job::Prompt { text: last.text.clone(), mode: last.mode, rung: last.rung + 1 };
        if last.outlasts_undo {
            self.notices.push("the last attempt stays, since undo cannot take all of it back".to_owned());
        } else {
            let rewound = self.rewind(1, Rewind::Both, false)?;
            self.notices.push(rewound.to_string());
        }
        Ok(Some(self.start(job)))
    }

    fn go_on_from(&mut self, history: History) {
        self.attempt.thread = Thread::logged(history, self.services.log.clone());
        self.attempt.seen.clear();
        self.last_prompt = None;
    }
}
