//! The `zizou` program: flags in, plain text and an exit code out.

mod chat;
mod doctor;
mod flags;
mod headless;
mod listings;
mod mcp;
mod models;
mod output;
mod piped;
mod setup;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser};
use flags::{Command, Flags};
use output::{complain, say};
use zizou_agent::Settings;
use zizou_agent::host::{Resume, RewindAction, UndoAction, undo_saved};
use zizou_agent::journal::Direction;

/// The exit code for bad flags or configuration, and for a missing provider or key.
const BAD_SETUP: u8 = 2;

fn main() -> ExitCode {
    #[allow(unsafe_code, reason = "the keys must be out of sight before any command starts")]
    // SAFETY: no other thread has been started.
    unsafe {
        zizou_agent::tools::conceal_environment();
    }
    let flags = Flags::parse();
    if flags.command.is_none() {
        // Finding that out takes a child process, and the first request waits for the answer.
        std::thread::spawn(zizou_agent::tools::sandbox_is_available);
    }
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let code = runtime.block_on(run(flags));
            // A walk of a huge folder may still be under way, and nothing needs its result.
            runtime.shutdown_background();
            code
        });
    outcome.unwrap_or_else(|error| {
        complain(format_args!("zizou: {error:#}"));
        ExitCode::from(BAD_SETUP)
    })
}

async fn run(flags: Flags) -> Result<ExitCode> {
    let workspace = flags.workspace()?;
    let settings = || Settings::load(&workspace);
    let has_only_text = matches!(
        flags.command,
        Some(
            Command::Doctor { .. }
                | Command::Mcp { .. }
                | Command::Trust { .. }
                | Command::Map { .. }
                | Command::Completions { .. }
        )
    );
    ensure!(!(flags.json && has_only_text), "this command prints only text; leave out --json");
    ensure!(!flags.yes || flags.command.is_none(), "--yes is for the chat and -p; leave it out, or use --allow");
    match &flags.command {
        None if flags.print.is_some() => return headless::run(&flags, &workspace).await,
        None => return chat::run(&flags, &workspace).await,
        Some(Command::Undo(how)) => return undo(&flags, &workspace, &how.action(Direction::Undo)),
        Some(Command::Redo(how)) => return undo(&flags, &workspace, &how.action(Direction::Redo)),
        Some(Command::Rewind(how)) => return rewind(&flags, &workspace, how.action()),
        Some(Command::Restore { paths, from }) => {
            return undo(&flags, &workspace, &UndoAction::Restore { paths: paths.clone(), from: *from });
        }
        Some(Command::Doctor { live: None }) => return Ok(doctor::run(&flags, &workspace).await),
        Some(Command::Doctor { live: Some(model) }) => return doctor::live(&flags, &workspace, model.as_ref()).await,
        Some(Command::Mcp { action }) => return mcp::run(action.as_ref(), &workspace, &settings()?).await,
        Some(Command::Setup) => setup::bill(&workspace, &flags.settings(&workspace).await?, flags.json).await?,
        Some(Command::Trust { revoke: true, .. }) => setup::revoke(&workspace, &settings()?)?,
        Some(Command::Trust { yes, .. }) => setup::trust(&workspace, &settings()?, *yes)?,
        Some(Command::Acp) => serve_editor(flags).await?,
        Some(Command::Sessions) => listings::sessions(&settings()?, &workspace, flags.json),
        Some(Command::Usage { days }) => listings::usage(&settings()?, *days, flags.json)?,
        Some(Command::Models { all, refresh }) => models::list(settings()?, *all, *refresh, flags.json).await?,
        Some(Command::Map { prompt, tokens }) => {
            let mut settings = flags.settings(&workspace).await?;
            settings.setup(&workspace).shape(&mut settings.surroundings);
            listings::map(&workspace, settings.surroundings, prompt, *tokens);
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Flags::command(), "zizou", &mut script);
            say(String::from_utf8_lossy(&script));
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve_editor(flags: Flags) -> Result<()> {
    let flags = std::sync::Arc::new(flags);
    let settings_for = move |folder: std::path::PathBuf| {
        let flags = flags.clone();
        async move { flags.settings(&folder).await }
    };
    Ok(zizou_acp::serve(settings_for).await?)
}

fn undo(flags: &Flags, workspace: &std::path::Path, action: &UndoAction) -> Result<ExitCode> {
    let session = flags.opening().resume.unwrap_or(Resume::Latest);
    let outcome = undo_saved(workspace, &Settings::load(workspace)?, &session, action, complain);
    Ok(conclude(outcome, |report| if flags.json { output::say_json(&report) } else { say(report) }))
}

fn rewind(flags: &Flags, workspace: &std::path::Path, action: RewindAction) -> Result<ExitCode> {
    let session = flags.opening().resume.unwrap_or(Resume::Latest);
    let outcome = action.run_on_saved(workspace, &Settings::load(workspace)?, &session, complain);
    Ok(conclude(outcome, |done| match flags.json {
        true => output::say_json(&done),
        false => say(RewindAction::report(done.as_ref())),
    }))
}

/// An error here is the command's own failure, and not a bad set-up.
fn conclude<T>(outcome: Result<T, impl std::fmt::Display>, show: impl FnOnce(T)) -> ExitCode {
    match outcome.map(show) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(format_args!("zizou: {error}"));
            ExitCode::FAILURE
        }
    }
}
