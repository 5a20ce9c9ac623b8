//! Changes that the model tried to make, and did not.

use super::Fault;
use crate::call::{CallRecord, CallStatus};

/// Fails a step that ended on a failed change. Earlier ones, which the model may have had reason to drop, are remarks.
pub(super) fn check(calls: &[CallRecord]) -> Result<Vec<String>, Fault> {
    if let Some(last) = unmade_at_the_end(calls).next() {
        return Err(Fault(format!("the step ended on a failure: {} failed: {}", last.call.title(), last.output)));
    }
    let mut remarks: Vec<_> =
        unmade(calls).map(|record| format!("`{}` was tried and never done.", record.call.title())).collect();
    remarks.dedup();
    Ok(remarks)
}

/// The refused call that the step could not do without, if it ended on one.
pub(crate) fn needed_refusal(calls: &[CallRecord], has_changed_files: bool) -> Option<&CallRecord> {
    let is_refused = |record: &&CallRecord| record.status == CallStatus::Refused;
    let write = unmade_at_the_end(calls).filter(|record| record.call.writes()).find(is_refused);
    write.or_else(|| last_action(calls).filter(is_refused).filter(|_| !has_changed_files))
}

fn last_action(calls: &[CallRecord]) -> Option<&CallRecord> {
    let acts = |record: &&CallRecord| record.call.writes() || (!record.only_read && record.call.files.is_empty());
    calls.iter().rev().filter(|record| !record.call.accesses.is_empty() || record.call.writes()).find(acts)
}

/// The unmade changes of the last reply that did more than read. The model has had no chance to make up for them.
fn unmade_at_the_end(calls: &[CallRecord]) -> impl Iterator<Item = &CallRecord> {
    let last_round = last_action(calls).map(|record| record.round);
    unmade(calls).filter(move |record| Some(record.round) == last_round)
}

/// The attempts at a change that did not work, and whose files no later call has written.
fn unmade(calls: &[CallRecord]) -> impl Iterator<Item = &CallRecord> {
    let failed = calls.iter().enumerate().filter(|(_, record)| !record.worked() && record.call.means_to_change_files());
    failed.filter(|(position, record)| !is_made_up_for(record, &calls[position + 1..])).map(|(_, record)| record)
}

fn is_made_up_for(failed: &CallRecord, later: &[CallRecord]) -> bool {
    let mut writes = later.iter().filter(|record| record.worked() && record.call.means_to_change_files());
    writes.any(|record| failed.call.files.iter().all(|file| record.call.files.contains(file)))
}

#[cfg(test)]
mod tests {
    use CallStatus::{Failed, Refused, Worked};
    use zizou_tools::ToolKind::{self, Command, Edit, Read, Write};

    use super::*;

    /// The calls of each reply.
    fn records(rounds: &[&[(ToolKind, &str, CallStatus)]]) -> Vec<CallRecord> {
        let mut records = Vec::new();
        for (round, calls) in rounds.iter().enumerate() {
            let record = |(kind, subject, status): &(ToolKind, &str, CallStatus)| CallRecord {
                round,
                ..CallRecord::of(*kind, subject, *status)
            };
            records.extend(calls.iter().map(record));
        }
        records
    }

    #[test]
    fn a_failed_change_is_a_fault_only_if_the_step_ended_on_it() {
        let remarks = |rounds: &[&[_]]| check(&records(rounds)).ok().map(|remarks| remarks.len());
        let failed = (Edit, "a", Failed);
        assert_eq!(remarks(&[&[failed], &[(Read, "a", Worked)]]), None);
        assert_eq!(remarks(&[&[failed, (Write, "b", Worked)]]), None);
        assert_eq!(remarks(&[&[(Command, "sed -i s/a/b/ x", Failed)]]), None);
        assert_eq!(remarks(&[&[failed], &[(Write, "b", Worked)]]), Some(1));
        assert_eq!(remarks(&[&[failed, (Write, "a", Worked)]]), Some(0));
        assert_eq!(remarks(&[&[(Write, "a", Worked)], &[(Command, "pytest", Failed)]]), Some(0));
    }

    #[test]
    fn a_refused_command_was_needed_only_if_nothing_changed() {
        let calls = records(&[&[(Command, "make", Refused)], &[(Read, "a", Worked)]]);
        assert!(needed_refusal(&calls, false).is_some() && needed_refusal(&calls, true).is_none());
        assert!(needed_refusal(&records(&[&[(Write, "a", Refused), (Write, "b", Worked)]]), true).is_some());
        assert!(needed_refusal(&records(&[&[(Read, ".env", Refused)]]), false).is_none());
    }
}
