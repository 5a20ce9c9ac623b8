//! After two failed edits of a file in a row, hands the model the file's text and has it write the whole file.

use std::path::Path;

use async_trait::async_trait;
use zizou_tools::{Output, ToolKind};

use crate::call::{Call, CallRecord, CallStatus};
use crate::dispatch::{Advice, Hook, HookContext};

const FAILURES_BEFORE_REWRITE: usize = 2;
const MAX_REWRITE_BYTES: usize = 16_000;

pub(crate) struct FailedEdits;

#[async_trait]
impl Hook for FailedEdits {
    async fn before_call(&self, call: &Call, context: &mut HookContext<'_>) -> Advice {
        match edited_file(call) {
            Some(path) if failures(path, &context.attempt.calls) >= FAILURES_BEFORE_REWRITE => {
                let reason =
                    format!("{} is closed for {}; replace the whole file with writeFile", call.name, path.display());
                rewritable_text(path, context).map_or_else(Advice::default, |_| Advice::block(reason))
            }
            _ => Advice::default(),
        }
    }

    async fn after_call(
        &self,
        call: &Call,
        status: CallStatus,
        output: &mut Output,
        context: &mut HookContext<'_>,
    ) -> Advice {
        if let Some(path) = edited_file(call)
            && matches!(status, CallStatus::Failed | CallStatus::Blocked)
            && failures(path, &context.attempt.calls) + 1 == FAILURES_BEFORE_REWRITE
            && let Some(text) = rewritable_text(path, context)
        {
            context.attempt.note_shown(path, &text);
            let cause = output.text.lines().next().unwrap_or_default();
            output.text = format!(
                "{cause}\nTwo edits in a row failed. Use writeFile to replace the whole file, which is:\n{text}"
            );
        }
        Advice::default()
    }
}

fn edited_file(call: &Call) -> Option<&Path> {
    match &call.files[..] {
        [path] if call.kind == ToolKind::Edit => Some(path),
        _ => None,
    }
}

/// How many edits of the file have failed since it was last written.
fn failures(path: &Path, earlier: &[CallRecord]) -> usize {
    let writes = earlier.iter().rev().filter(|record| record.call.writes() && record.call.files == [path]);
    let failed = writes.take_while(|record| !record.worked()).filter(|record| record.status != CallStatus::Refused);
    failed.filter(|record| record.call.kind == ToolKind::Edit).count()
}

/// The file's text, unless it is too long to write again, or a rewrite would lose bytes that are not UTF-8.
fn rewritable_text(path: &Path, context: &HookContext<'_>) -> Option<String> {
    let room = context.role.max_output().min(MAX_REWRITE_BYTES);
    context.attempt.workspace.peek(path).ok().filter(|text| text.len() <= room && !text.contains('\u{fffd}'))
}
