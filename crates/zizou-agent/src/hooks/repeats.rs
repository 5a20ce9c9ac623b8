//! Keeps a step from going round in circles.

use async_trait::async_trait;
use zizou_tools::{Access, Details, ToolKind};

use crate::call::{Call, CallRecord, CallStatus};
use crate::dispatch::{Advice, Hook, HookContext};

/// How often one call may give the same result while nothing changes.
const MAX_REPEATS: usize = 5;
/// A model that is blocked this often is not going to find another way.
const MAX_BLOCKS: usize = 8;
/// How often its confinement may stop one command. An installer may need one host after another.
const MAX_STOPS: usize = 3;

pub(crate) struct Repeats;

#[async_trait]
impl Hook for Repeats {
    async fn before_call(&self, call: &Call, context: &mut HookContext<'_>) -> Advice {
        let earlier = &context.attempt.calls;
        if has_just_failed(call, earlier) {
            Advice::block("this very call has failed, and no write or command has worked since; try something else")
        } else if same_results(call, earlier) >= MAX_REPEATS {
            Advice::block(format!("this call gave the same result {MAX_REPEATS} times; use it, or finish"))
        } else {
            Advice::default()
        }
    }

    async fn after_round(&self, context: &mut HookContext<'_>) -> Advice {
        let since_progress = context.attempt.calls.iter().rev().take_while(|record| !record.changed_files);
        if since_progress.filter(|record| record.status == CallStatus::Blocked).count() >= MAX_BLOCKS {
            return Advice::give_up("the model kept repeating the same calls; reword the request, or use another");
        }
        Advice::default()
    }
}

fn has_just_failed(call: &Call, earlier: &[CallRecord]) -> bool {
    let since_change = earlier.iter().rev().take_while(|record| !may_cure(record, call));
    let failures: Vec<_> =
        since_change.filter(|record| record.status == CallStatus::Failed && record.call.repeats(call)).collect();
    // A command that its confinement stopped is meant to come again, for approval.
    let was_stopped = |record: &&CallRecord| matches!(record.details, Details::Command { was_stopped: true, .. });
    failures.len() > MAX_STOPS || !failures.iter().all(was_stopped)
}

/// Whether `call` may work after `record`, though it failed before.
fn may_cure(record: &CallRecord, call: &Call) -> bool {
    let acts = record.call.accesses.iter().any(|access| !matches!(access, Access::Read(_) | Access::Free));
    // A write that was turned down for want of a read is right to come again once the model has the text.
    let shows_its_file = call.kind == ToolKind::Write
        && record.call.files == call.files
        && (record.worked() || record.call.kind == ToolKind::Edit);
    (record.worked() && (acts || record.call.waits())) || shows_its_file
}

/// How many times in a row the call has given its latest result, with no change or wait in between.
fn same_results(call: &Call, earlier: &[CallRecord]) -> usize {
    let may_change_result = |record: &&CallRecord| record.changed_files || (record.worked() && record.call.waits());
    let since_change = earlier.iter().rev().take_while(|record| !may_change_result(record));
    let digests: Vec<_> = since_change
        .filter(|record| record.worked() && record.call.repeats(call))
        .map(|record| record.digest)
        .collect();
    digests.iter().take_while(|digest| Some(*digest) == digests.first()).count()
}

#[cfg(test)]
mod tests {
    use CallStatus::{Failed, Refused, Worked};
    use ToolKind::{Command, Read, Write};

    use super::*;

    #[test]
    fn a_failure_blocks_its_repeat_until_a_write_or_a_command_works() {
        let failed = CallRecord::of(Command, "make", Failed);
        for (between, is_blocked) in [
            (CallRecord::of(Read, "a", Worked), true),
            (CallRecord::of(Write, "a", Failed), true),
            (CallRecord::of(Write, "a", Worked), false),
            (CallRecord::of(Command, "sleep 1", Worked), false),
        ] {
            assert_eq!(has_just_failed(&failed.call, &[failed.clone(), between]), is_blocked);
        }
        assert!(!has_just_failed(&failed.call, &[CallRecord::of(Command, "make", Refused)]));
    }

    #[test]
    fn a_write_may_come_again_once_its_own_file_is_read() {
        let failed = CallRecord::of(Write, "a", Failed);
        assert!(has_just_failed(&failed.call, &[failed.clone(), CallRecord::of(Read, "b", Worked)]));
        assert!(!has_just_failed(&failed.call, &[failed.clone(), CallRecord::of(Read, "a", Worked)]));
    }

    #[test]
    fn only_equal_results_with_no_news_between_them_count_as_repeats() {
        let read = CallRecord::of(Read, "a", Worked);
        let other_result = CallRecord { digest: 1, ..read.clone() };
        for (between, count) in [
            (CallRecord::of(Read, "b", Worked), 3),
            (other_result, 2),
            (CallRecord::of(Write, "b", Worked), 2),
            (CallRecord::of(Command, "sleep 1", Worked), 2),
        ] {
            assert_eq!(same_results(&read.call, &[read.clone(), between, read.clone(), read.clone()]), count);
        }
    }
}
