//! Gives the model a folder's conventions when it first works there.

use std::path::Path;

use async_trait::async_trait;
use zizou_tools::Output;

use crate::call::{Call, CallStatus};
use crate::context::Briefing;
use crate::dispatch::{Advice, Hook, HookContext};

/// Of a long script or a sweeping change, only so many paths are looked at.
const MAX_PATHS: usize = 200;

pub(crate) struct NestedConventions(pub(crate) Briefing);

#[async_trait]
impl Hook for NestedConventions {
    async fn after_call(
        &self,
        call: &Call,
        status: CallStatus,
        output: &mut Output,
        context: &mut HookContext<'_>,
    ) -> Advice {
        let named = call.files.iter().map(AsRef::as_ref).filter(|_| status == CallStatus::Worked);
        let line = call.command().filter(|_| matches!(status, CallStatus::Worked | CallStatus::Failed));
        let in_command = paths_in(line.unwrap_or_default(), context.root());
        let paths: Vec<_> = named.chain(in_command).chain(output.changes.files()).take(MAX_PATHS).collect();
        self.0.show_conventions_near(&paths, context.role.info(), &mut context.attempt.thread);
        Advice::default()
    }
}

/// The arguments of a command line that exactly equal a path, up to any wildcard.
fn paths_in<'l>(line: &'l str, root: &Path) -> Vec<&'l Path> {
    let words = line.split(|c: char| c.is_whitespace() || "\"'=;&|<>()*".contains(c)).filter(|word| !word.is_empty());
    words.take(MAX_PATHS).map(Path::new).filter(|path| root.join(path).exists()).collect()
}
