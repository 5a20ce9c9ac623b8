//! What a turn has done to the workspace, in order. The evidence for its latest change is worked out from this.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use zizou_journal::ChangeSet;

use crate::call::CallRecord;
use crate::outcome::Evidence;

/// Clones share the list, so that a subagent's work counts as its parent's.
#[derive(Clone, Default)]
pub(crate) struct Changes(Arc<Mutex<Vec<Item>>>);

#[derive(Clone)]
enum Item {
    Changed(ChangeSet),
    /// A call ran. This item comes after the changes that the call made.
    Ran(Box<Action>),
    /// A model read the diff.
    Reviewed,
}

/// A call that could do more than read, or a run of the project's check.
#[derive(Clone)]
pub(crate) struct Action {
    pub(crate) record: CallRecord,
    pub(crate) changes: ChangeSet,
    pub(crate) is_check: bool,
}

/// A moment in a turn's [`Changes`]. The default is the turn's start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark(usize);

impl Item {
    fn action(&self) -> Option<&Action> {
        if let Self::Ran(action) = self { Some(action) } else { None }
    }
}

impl Action {
    /// Whether its tests passed, if it ran any. The project's check counts as a test, whatever it runs.
    fn tests_passed(&self) -> Option<bool> {
        if self.is_check { Some(self.record.passed()) } else { self.record.tests_passed() }
    }
}

impl Changes {
    pub(crate) fn add(&self, changes: ChangeSet) {
        if !changes.is_empty() {
            self.0.lock().push(Item::Changed(changes));
        }
    }

    pub(crate) fn add_action(&self, action: Action) {
        self.0.lock().push(Item::Ran(Box::new(action)));
    }

    pub(crate) fn add_review(&self) {
        self.0.lock().push(Item::Reviewed);
    }

    /// Copies the test runs and reviews that followed the last change of `other`, whose files have just been copied
    /// here.
    pub(crate) fn add_evidence_of(&self, other: &Self) {
        let items = other.since_last_change();
        self.0.lock().extend(items);
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark(self.0.lock().len())
    }

    /// Forgets all that came after `mark`, once it has been taken back on disk.
    pub(crate) fn go_back_to(&self, mark: Mark) {
        self.0.lock().truncate(mark.0);
    }

    /// The net effect of all that came after `mark`.
    pub(crate) fn since(&self, mark: Mark) -> ChangeSet {
        let mut net = ChangeSet::default();
        for item in self.0.lock().iter().skip(mark.0) {
            if let Item::Changed(changes) = item {
                net.extend(changes);
            }
        }
        net
    }

    pub(crate) fn all(&self) -> ChangeSet {
        self.since(Mark::default())
    }

    pub(crate) fn actions_since(&self, mark: Mark) -> Vec<Action> {
        self.0.lock().iter().skip(mark.0).filter_map(Item::action).cloned().collect()
    }

    /// The first call after `mark` that did something which undo cannot take back.
    pub(crate) fn lasting_call(&self, mark: Mark) -> Option<String> {
        let mut calls = self.actions_since(mark).into_iter().filter(|action| !action.is_check);
        calls.find(|action| action.record.call.outlasts_undo()).map(|action| action.record.call.title())
    }

    /// How many files have changed after `mark`, other than by a move to another commit.
    pub(crate) fn count_own_files(&self, mark: Mark) -> usize {
        let actions = self.actions_since(mark);
        let (switches, others): (Vec<_>, Vec<_>) =
            actions.iter().partition(|action| action.record.call.switches_commits());
        let mut switched: HashSet<_> = switches.iter().flat_map(|action| action.changes.files()).collect();
        for file in others.iter().flat_map(|action| action.changes.files()) {
            switched.remove(file);
        }
        self.since(mark).files().filter(|file| !switched.contains(file)).count()
    }

    /// The latest run of the check and the model's latest test run, if they came after the last change.
    fn current_test_runs(&self) -> Vec<Action> {
        let items = self.since_last_change();
        let runs = || items.iter().rev().filter_map(Item::action).filter(|action| action.tests_passed().is_some());
        let latest = [true, false].map(|is_check| runs().find(|action| action.is_check == is_check));
        latest.into_iter().flatten().cloned().collect()
    }

    /// A test run or a run of the check that failed after the last change, if there is one.
    pub(crate) fn failed_test_run(&self) -> Option<CallRecord> {
        let mut runs = self.current_test_runs().into_iter();
        runs.find(|action| action.tests_passed() == Some(false)).map(|action| action.record)
    }

    /// The evidence for the files as they are now.
    pub(crate) fn evidence(&self) -> Evidence {
        if self.failed_test_run().is_some() {
            Evidence::TestsFailed
        } else if !self.current_test_runs().is_empty() {
            Evidence::TestsPassed
        } else if self.since_last_change().iter().any(|item| matches!(item, Item::Reviewed)) {
            Evidence::Reviewed
        } else {
            Evidence::Unchecked
        }
    }

    fn since_last_change(&self) -> Vec<Item> {
        let items = self.0.lock();
        let start = items.iter().rposition(|item| matches!(item, Item::Changed(_))).map_or(0, |last| last + 1);
        items[start..].to_vec()
    }
}
