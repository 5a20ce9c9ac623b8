//! Using a command or a skill: its arguments, its shell commands and what it allows.

use super::Equipment;
use crate::clip;
use crate::dispatch::{HookContext, Requester};
use crate::log::Shown;
use crate::setup::{Kind, Page, Part, Piece};

/// No more of a skill than this is repeated after a summary.
const MAX_KEPT_BYTES: usize = 20_000;

impl Equipment {
    /// What the model is sent for `prompt`, with the page's text if that is `/NAME ARGUMENTS`.
    /// The error says which of the page's shell commands failed.
    pub(crate) async fn expand(&self, prompt: &str, context: &mut HookContext<'_>) -> Result<String, String> {
        let setup = self.setup.get();
        let Some((part, page, arguments)) = setup.called_by(prompt) else { return Ok(prompt.to_owned()) };
        let text = self.use_page(part, page, arguments, context).await?;
        Ok(format!("{}\n\n{text}", prompt.trim()))
    }

    /// The page's text for the model. What it allows or bars, and its hooks, hold until the turn ends.
    pub(super) async fn use_page(
        &self,
        part: &Part,
        page: &Page,
        arguments: &str,
        context: &mut HookContext<'_>,
    ) -> Result<String, String> {
        self.accounts.count(part.id());
        context.dispatcher.permissions.lend(self.setup.get().rules_lent_by(page));
        let mut text = String::new();
        for piece in page.expand(part, arguments, &self.session, context.root()) {
            text += &match piece {
                Piece::Text(text) => text,
                Piece::Command(line) => output_of(&line, context)
                    .await
                    .map_err(|problem| format!("/{} is not used: {problem}", part.name))?,
            };
        }
        self.pages_in_use.lock().insert(page.path.clone());
        let text = page.delimited(part, &text);
        if part.kind == Kind::Skill {
            let kept = clip::middle(&text, MAX_KEPT_BYTES).into_owned();
            context.attempt.thread.keep(Shown::Skill(part.name.clone()), kept);
        }
        Ok(text)
    }
}

async fn output_of(line: &str, context: &mut HookContext<'_>) -> Result<String, String> {
    let HookContext { dispatcher, role, attempt } = context;
    match dispatcher.run_command(line, Requester::Page, role, attempt).await {
        Some(record) if record.worked() => Ok(record.output.trim_end().to_owned()),
        failed => {
            let output = failed.map(|record| record.output).unwrap_or_default();
            Err(format!("its command `{line}` did not succeed: {}", clip::title(&output)))
        }
    }
}
