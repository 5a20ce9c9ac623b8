//! Taking changes back: whole steps, whole turns, the end of the open step, and what an undo removed.

use std::path::{Path, PathBuf};
use std::{io, iter};

use jiff::Timestamp;

use super::Tracker;
use crate::board;
use crate::change_set::{Cause, ChangeSet, Span, Transition};
use crate::diff::FileChange;
use crate::history::{Direction, Entry, StepId};
use crate::path_state::PathState;
use crate::recovery::outcome_of;
use crate::revert::{self, Plan, Removed, RevertError, Reverted};

/// A moment in the open step, to [`roll_back`](Tracker::roll_back) to. It lasts until the step ends or is undone.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    series: u64,
    position: usize,
    uncovered_commands: usize,
}

/// The changes since a step's first mark, in order.
#[derive(Debug, Default)]
pub(super) struct MarkedChanges {
    /// A random id that ties a [`Mark`] to this list. It is `None` while there is no mark, and then no changes are
    /// kept.
    series: Option<u64>,
    changes: Vec<ChangeSet>,
    /// How many commands have run whose changes may be missing from the list.
    pub(super) uncovered_commands: usize,
}

impl MarkedChanges {
    pub(super) fn push(&mut self, changes: &ChangeSet) {
        if self.series.is_some() {
            self.changes.push(changes.clone());
        }
    }
}

/// An undo or a redo of the steps at the end of a stack, planned and not yet made.
struct Move {
    direction: Direction,
    steps: usize,
    title: String,
    wanted: Span,
    plan: Plan,
}

impl Tracker {
    /// Undoes or redoes one step. Without `force`, a file that has changed since stops it.
    pub fn revert(&mut self, direction: Direction, force: bool) -> Result<Reverted, RevertError> {
        let _lock = self.lock_for_change()?;
        let planned = self.plan_move(direction, self.record.history().next(direction).len(), force)?;
        self.make_move(planned)
    }

    /// Whether there is a step to undo, or to redo.
    pub fn has_step(&mut self, direction: Direction) -> io::Result<bool> {
        let _lock = self.lock()?;
        Ok(!self.record.history().next(direction).is_empty())
    }

    /// Says what [`revert`](Self::revert) would do, and changes nothing.
    pub fn preview(&mut self, direction: Direction, force: bool) -> Result<Reverted, RevertError> {
        let _lock = self.lock_for_change()?;
        let planned = self.plan_move(direction, self.record.history().next(direction).len(), force)?;
        Ok(Reverted { is_preview: true, ..self.report(&planned, &[]) })
    }

    /// Undoes the first step that was made in one of `turns`, and every step since: all of them, or none.
    ///
    /// Without `force`, it is stopped by a file that the user changed after or between the steps, and by a step
    /// that is too old to be kept. Each step can be redone.
    pub fn undo_turns(&mut self, turns: &[impl AsRef<str>], force: bool) -> Result<Reverted, RevertError> {
        let _lock = self.lock_for_change()?;
        let is_given = |turn: &str| turns.iter().any(|given| given.as_ref() == turn);
        if !force && self.record.history().last_forgotten_turn.as_deref().is_some_and(is_given) {
            return Err(RevertError::TooOld);
        }
        let done = self.record.history().done.iter();
        let steps = done.skip_while(|step| !step.label.turn.as_deref().is_some_and(is_given)).count();
        let planned = self.plan_move(Direction::Undo, steps, force)?;
        self.make_move(planned)
    }

    /// Marks this moment in the open step.
    pub fn mark(&mut self) -> Mark {
        let series = *self.marked.series.get_or_insert_with(|| fastrand::u64(..));
        Mark { series, position: self.marked.changes.len(), uncovered_commands: self.marked.uncovered_commands }
    }

    /// Takes back what the step has changed since `mark`. The step stays open, and the mark can be used again.
    ///
    /// It does all of that or nothing. It refuses if the user has edited one of those files meanwhile, if one was not
    /// kept, or if a command ran without a snapshot. It looks at no other file, so the workspace's size costs nothing.
    ///
    /// What it does shows in [`take_changes`](Self::take_changes) like any other change, and what it removes can be
    /// [restored](Self::restore).
    pub fn roll_back(&mut self, mark: Mark) -> Result<Reverted, RevertError> {
        let _lock = self.lock_for_change()?;
        let is_undone = self.record.history().undone.iter().any(|step| step.label.id == self.step.id);
        if is_undone || self.marked.series != Some(mark.series) {
            return Err(RevertError::StaleMark);
        }
        if self.marked.uncovered_commands > mark.uncovered_commands {
            return Err(RevertError::Uncovered);
        }
        let wanted = Span::of(&self.marked.changes[mark.position..]).reversed();
        let plan = Plan::new(&self.project, &wanted, &ChangeSet::default(), false)?;
        if !plan.not_kept.is_empty() {
            return Err(RevertError::NotKept(plan.not_kept));
        }
        let title = self.step.title.clone();
        self.record.append(removal(format!("rollback of {title}"), &plan.changes))?;
        self.change(plan.changes.clone(), |project| revert::make(project, &plan.changes))?;
        Ok(self.report(&Move { direction: Direction::Undo, steps: 0, title, wanted, plan }, &[]))
    }

    /// What the session's undos, redos and rollbacks removed or overwrote, the oldest first.
    pub fn removed(&mut self) -> io::Result<Vec<Removed>> {
        let _lock = self.lock()?;
        let removals = self.record.history().removals.iter().map(|removal| Removed {
            number: removal.number,
            at: removal.at,
            reason: removal.reason.clone(),
            files: removal.changes.0.keys().map(|path| path.display().to_string()).collect(),
        });
        Ok(removals.collect())
    }

    /// Brings back files that are listed by [`removed`](Self::removed), as a new step that can be undone.
    ///
    /// A folder stands for the files in it. Each file comes from the removal with that `number`, or else from its latest.
    pub fn restore(&mut self, paths: &[PathBuf], number: Option<u32>) -> Result<Vec<FileChange>, RevertError> {
        let _lock = self.lock_for_change()?;
        let mut wanted = Span::default();
        for path in paths {
            let versions = self.removed_versions(&self.project.root.join(path), number);
            if versions.is_empty() {
                return Err(RevertError::NotRemoved(path.display().to_string()));
            }
            wanted.changes.0.extend(versions.0);
        }
        let plan = Plan::new(&self.project, &wanted, &ChangeSet::default(), true)?;
        if let Some(path) = plan.not_kept.into_iter().next() {
            return Err(RevertError::NotRemoved(path));
        }

        let names: Vec<_> = paths.iter().map(|path| self.project.name(path).to_string_lossy()).collect();
        let title = format!("Restore {:.200}", names.join(", "));
        self.enter_step(StepId::fresh(), &title);
        self.change(plan.changes.clone(), |project| revert::make(project, &plan.changes))?;
        self.enter_step(StepId::fresh(), "");
        self.untaken = ChangeSet::default();
        self.record.append([Entry::Untold(format!("Brought back what an undo had removed: {title}"))])?;
        Ok(self.describe(&plan.changes))
    }

    /// The undos and redos since this was last called, by this process or another, in a bounded number of words.
    #[doc(hidden)]
    pub fn take_reverts(&mut self) -> io::Result<Vec<String>> {
        let _lock = self.lock()?;
        let untold = self.record.history().untold();
        if !untold.is_empty() {
            self.record.append([Entry::Told])?;
        }
        Ok(untold)
    }

    fn removed_versions(&self, real: &Path, number: Option<u32>) -> ChangeSet {
        let removals = self.record.history().removals.iter();
        let chosen = removals.filter(|removal| number.is_none_or(|number| number == removal.number));
        let files = chosen.flat_map(|removal| &removal.changes.0);
        let inside = files.filter(|(path, _)| self.project.root.join(path).starts_with(real));
        ChangeSet(
            inside.map(|(path, change)| (path.clone(), Transition::written(change.after, change.before))).collect(),
        )
    }

    fn plan_move(&self, direction: Direction, steps: usize, force: bool) -> Result<Move, RevertError> {
        let history = self.record.history();
        let oldest_first: Vec<_> = match direction {
            Direction::Undo => history.done[history.done.len() - steps..].iter().collect(),
            Direction::Redo => history.undone.iter().rev().take(steps).collect(),
        };
        let mut titles: Vec<_> = oldest_first.iter().map(|step| step.label.title.as_str()).collect();
        titles.dedup();
        if titles.is_empty() {
            return Err(RevertError::Nothing(direction));
        }
        let mut wanted = Span::of(oldest_first.iter().map(|step| &step.changes));
        match direction {
            Direction::Undo => wanted = wanted.reversed(),
            // Whoever made the changes, the user is asking to have them back.
            Direction::Redo => wanted.changes.0.values_mut().for_each(|change| change.cause = Cause::Write),
        }
        let plan = Plan::new(&self.project, &wanted, &history.moving, force)?;
        Ok(Move { direction, steps, title: titles.join("; "), wanted, plan })
    }

    fn make_move(&mut self, planned: Move) -> Result<Reverted, RevertError> {
        let Move { direction, steps, title, plan, .. } = &planned;
        let removal = removal(format!("{direction} of {title}"), &plan.changes);
        self.record.append(iter::once(Entry::Moving(plan.changes.clone())).chain(removal))?;
        self.record.sync()?;
        self.postpone_trimming(&plan.changes);

        board::post(&self.project, &plan.changes);
        let made = revert::make(&self.project, &plan.changes);
        board::post(
            &self.project,
            &if made.is_ok() { plan.changes.clone() } else { outcome_of(&self.project, &plan.changes) },
        );
        let reverted = self.report(&planned, &made?);

        self.marked = MarkedChanges::default();
        self.step.id = StepId::fresh();
        self.record
            .append([Entry::Moved { direction: *direction, steps: *steps }, Entry::Untold(reverted.to_string())])?;
        Ok(reverted)
    }

    fn report(&self, Move { direction, title, wanted, plan, .. }: &Move, set_aside: &[PathBuf]) -> Reverted {
        let has_appeared = |path: &&Path| {
            wanted
                .changes
                .0
                .get(*path)
                .is_some_and(|change| change.cause != Cause::Write && change.after == PathState::Absent)
        };
        Reverted {
            direction: *direction,
            title: title.clone(),
            files: self.describe(&plan.changes),
            not_kept: plan.not_kept.clone(),
            appeared: plan.changes.files().filter(has_appeared).map(|path| path.to_string_lossy().into()).collect(),
            set_aside: set_aside.iter().map(|path| path.display().to_string()).collect(),
            is_preview: false,
        }
    }
}

/// The entry that lets the files which `changes` replace be restored, if there are any.
fn removal(reason: String, changes: &ChangeSet) -> Option<Entry> {
    let mut changes = changes.clone();
    changes.0.retain(|_, change| change.before.blob().is_some());
    (!changes.is_empty()).then(|| Entry::Removing { at: Timestamp::now(), reason, changes })
}
