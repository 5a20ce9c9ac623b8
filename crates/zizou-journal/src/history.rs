//! A session's steps, as a fold of the entries in its record. Nothing here touches the disk.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::change_set::ChangeSet;

/// How many steps can be undone, and how many undos are remembered for [`Removal`]s.
pub(crate) const MAX_STEPS: usize = 200;
/// The model hears of the latest undos only, so that many of them cannot fill its window.
const MAX_UNTOLD: usize = 10;

/// Which way to move through a session's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Take back the last step.
    Undo,
    /// Apply the step that was last taken back.
    Redo,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Undo { "undo" } else { "redo" })
    }
}

/// Names a step, across restarts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StepId(u64);

impl StepId {
    pub(crate) fn fresh() -> Self {
        // The id stays below 2^53, so that JSON readers which use floats keep it exact.
        Self(fastrand::u64(..1 << 53))
    }
}

/// Names one stretch of time in which commands were watched.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct WatchId(u64);

impl WatchId {
    pub(crate) fn fresh() -> Self {
        Self(fastrand::u64(..1 << 53))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StepLabel {
    pub(crate) id: StepId,
    pub(crate) turn: Option<String>,
    pub(crate) title: String,
}

/// A step, or a part of one. A step is split by an edit from outside, and by going on in a later turn.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) label: StepLabel,
    pub(crate) changes: ChangeSet,
    /// Whether undo and redo move it together with the part before. Only a rewind comes between the two.
    #[serde(default)]
    is_joined: bool,
}

impl Step {
    pub(crate) fn new(label: StepLabel, changes: ChangeSet) -> Self {
        Self { label, changes, is_joined: false }
    }
}

/// The files that one undo, redo or rollback removed or overwrote.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Removal {
    pub(crate) number: u32,
    pub(crate) at: Timestamp,
    pub(crate) reason: String,
    pub(crate) changes: ChangeSet,
}

/// One line of a record.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// These changes are about to be made as part of a step. `Changed` follows, unless the process dies.
    Writing(Step),
    Changed {
        step: Step,
        watch: Option<WatchId>,
    },
    /// These changes are about to be made by an undo or a redo. `Moved` follows, unless it is broken off.
    Moving(ChangeSet),
    Moved {
        direction: Direction,
        steps: usize,
    },
    /// What these changes are about to remove or overwrite can be restored.
    Removing {
        at: Timestamp,
        reason: String,
        changes: ChangeSet,
    },
    /// A note about an undo or a redo that the model has not been told of yet.
    Untold(String),
    Told,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// Oldest first.
    pub(crate) done: Vec<Step>,
    /// The latest turn that has lost a step to the limit.
    pub(crate) last_forgotten_turn: Option<String>,
    /// The next to redo is last.
    pub(crate) undone: Vec<Step>,
    /// Oldest first.
    pub(crate) removals: Vec<Removal>,
    /// A write that was announced, and whose outcome is not recorded yet.
    pub(crate) writing: Option<Step>,
    /// The changes of undos and redos that were begun and not finished.
    pub(crate) moving: ChangeSet,
    /// The last watch whose changes were recorded, so that recovery does not record them again.
    pub(crate) last_watch: Option<WatchId>,
    untold: Vec<String>,
    untold_dropped: usize,
}

impl History {
    pub(crate) fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Writing(step) => self.writing = Some(step),
            Entry::Changed { step, watch } => {
                self.writing = None;
                self.last_watch = watch.or(self.last_watch);
                self.add(step);
            }
            Entry::Moving(changes) => self.begin_move(changes),
            Entry::Moved { direction, steps } => (0..steps).for_each(|_| self.finish_move(direction)),
            Entry::Removing { at, reason, changes } => {
                let number = self.removals.last().map_or(1, |last| last.number + 1);
                self.removals.push(Removal { number, at, reason, changes });
                keep_last(&mut self.removals, MAX_STEPS);
            }
            Entry::Untold(note) => {
                self.untold.push(note);
                self.untold_dropped += keep_last(&mut self.untold, MAX_UNTOLD);
            }
            Entry::Told => {
                self.untold.clear();
                self.untold_dropped = 0;
            }
        }
    }

    /// The undos and redos that the model has not heard of, in words.
    pub(crate) fn untold(&self) -> Vec<String> {
        let dropped = self.untold_dropped;
        let earlier = (dropped > 0).then(|| format!("({dropped} earlier undos and redos are not listed.)"));
        earlier.into_iter().chain(self.untold.iter().cloned()).collect()
    }

    /// The steps that the next undo or redo moves, as they lie at the end of their stack.
    pub(crate) fn next(&self, direction: Direction) -> &[Step] {
        let (stack, start) = match direction {
            Direction::Undo => (&self.done, self.done.iter().rposition(|step| !step.is_joined).unwrap_or(0)),
            Direction::Redo => {
                let joined = self.undone.iter().rev().skip(1).take_while(|step| step.is_joined).count();
                (&self.undone, self.undone.len().saturating_sub(1 + joined))
            }
        };
        &stack[start..]
    }

    fn add(&mut self, mut step: Step) {
        if step.changes.is_empty() {
            return;
        }
        for path in step.changes.0.keys() {
            self.moving.0.remove(path);
        }
        match self.done.last_mut().filter(|last| last.label.id == step.label.id) {
            // The user edited a file between two calls, and one step over both would undo their edit too.
            Some(last) if !last.changes.leads_to(&step.changes) => {
                step.label.title.push_str(" (the part after an edit from outside; undo again for the rest)");
                self.done.push(step);
            }
            Some(last) if last.label.turn == step.label.turn => last.changes.extend(&step.changes),
            Some(_) => self.done.push(Step { is_joined: true, ..step }),
            None => self.done.push(step),
        }
        self.done.pop_if(|last| last.changes.is_empty());
        let excess = self.done.len().saturating_sub(MAX_STEPS);
        if let Some(turn) = self.done.drain(..excess).filter_map(|step| step.label.turn).next_back() {
            self.last_forgotten_turn = Some(turn);
        }
        self.undone.clear();
    }

    fn begin_move(&mut self, changes: ChangeSet) {
        for (path, change) in changes.0 {
            // A second try must not forget what the first one found at the path.
            let earlier = self.moving.0.get(&path);
            if !earlier.is_some_and(|earlier| earlier.after == change.after && earlier.passes_through(change.before)) {
                self.moving.0.insert(path, change);
            }
        }
    }

    fn finish_move(&mut self, direction: Direction) {
        let next = if direction == Direction::Undo { self.done.pop() } else { self.undone.pop() };
        let Some(mut step) = next else { return };
        // What `force` overwrote takes the step's place, so that moving back returns it.
        for (path, change) in &mut step.changes.0 {
            match (self.moving.0.remove(path), direction) {
                (Some(made), Direction::Undo) => change.after = made.before,
                (Some(made), Direction::Redo) => change.before = made.before,
                (None, _) => {}
            }
        }
        match direction {
            Direction::Undo => self.undone.push(step),
            Direction::Redo => self.done.push(step),
        }
    }
}

/// Drops the oldest items past `limit`, and counts them.
fn keep_last<T>(items: &mut Vec<T>, limit: usize) -> usize {
    items.drain(..items.len().saturating_sub(limit)).count()
}
