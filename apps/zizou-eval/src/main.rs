//! The `zizou-eval` program: flags in, plain text and an exit code out.

mod contestants;
mod flags;
mod measure;
mod mine;
mod report;
mod terminal;
mod tune;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use flags::{Command, Export, Flags, Import};
use tabwriter::TabWriter;
use terminal::{complain, interruption, say};
use zizou_agent::Settings;
use zizou_agent::providers::SetupError;
use zizou_evals::{EvalError, Project, Report, Suite, Task};

#[derive(Clone, Copy)]
enum Exit {
    Ran = 0,
    Failed = 1,
    BadSetup = 2,
    Provider = 3,
    Interrupted = 130,
}

fn main() -> ExitCode {
    #[allow(unsafe_code, reason = "the keys must be out of sight before any command starts")]
    // SAFETY: no other thread has been started.
    unsafe {
        zizou_agent::tools::conceal_environment();
    }
    start()
}

#[tokio::main]
async fn start() -> ExitCode {
    zizou_evals::keep_backtraces();
    let flags = Flags::read();
    let exit = run(&flags).await.unwrap_or_else(|error| {
        complain(format_args!("zizou-eval: {error}"));
        if matches!(error.downcast_ref(), Some(SetupError::Server(_))) {
            return Exit::Provider;
        }
        let is_invalid_task = matches!(error.downcast_ref(), Some(EvalError::Task(_) | EvalError::InvalidTask(_)));
        if is_invalid_task && matches!(flags.command, Some(Command::Validate)) { Exit::Failed } else { Exit::BadSetup }
    });
    ExitCode::from(exit as u8)
}

async fn run(flags: &Flags) -> Result<Exit> {
    let mut settings = Settings::load(&flags.folder)?;
    settings.max_cost = flags.run.suite.max_cost;
    let project = Project::new(&flags.folder, settings)?;
    let suite = || {
        flags
            .tasks
            .as_deref()
            .map_or_else(|| Suite::of_project(&project), Suite::in_folder)?
            .select(&flags.ids, &flags.tags)
    };
    match &flags.command {
        None => return measure::measure(flags, &project, &suite()?).await,
        Some(Command::Validate) => return until_interrupted(validate(&project, &suite()?)).await,
        Some(Command::Merge { reports }) => {
            let shards = reports.iter().map(|path| Report::read(path)).collect::<Result<_, _>>()?;
            return measure::publish(flags, &project, &Report::merge(shards)?);
        }
        Some(Command::Mine(mine_flags)) => {
            let exit = until_interrupted(mine::mine(flags, mine_flags, &project)).await?;
            if matches!(exit, Exit::Interrupted) {
                complain("interrupted; the tasks so far are kept, and the same command goes on from there");
            }
            return Ok(exit);
        }
        Some(Command::Show { name }) => show(flags, &project, name)?,
        Some(Command::List) => list(&suite()?)?,
        Some(Command::Report { against: None }) => return report::latest(flags, &project),
        Some(Command::Report { against: Some(old) }) => return report::against(flags, &project, old),
        Some(Command::Tune(tune_flags)) => return tune::tune(flags, tune_flags, &project).await,
        Some(Command::Import(Import::Polyglot { checkout, out })) => {
            for (language, count) in zizou_evals::import_polyglot(checkout, out)?.by_language {
                say(format_args!("{count:>4} {language}"));
            }
        }
        Some(Command::Export(Export::Harbor { out })) => {
            let exported = zizou_evals::export_harbor(&project, &suite()?, out)?;
            for id in &exported.left_out {
                complain(format_args!("{id} is left out: it grades a route, a plan or an answer"));
            }
            say(format_args!("exported {} to {}", exported.written.len(), out.display()));
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Flags::command(), "zizou-eval", &mut script);
            say(String::from_utf8_lossy(&script));
        }
    }
    Ok(Exit::Ran)
}

/// Dropping the work kills its commands and removes its folders, which a signal alone would not.
async fn until_interrupted(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let interruption = interruption()?;
    tokio::select! {
        exit = work => exit,
        () = interruption => Ok(Exit::Interrupted),
    }
}

fn list(suite: &Suite) -> Result<()> {
    let mut table = TabWriter::new(Vec::new());
    for task in suite.tasks() {
        writeln!(table, "{}\t{}\t{}", task.id(), task.tags().join(", "), task.intent())?;
    }
    say(String::from_utf8_lossy(&table.into_inner()?));
    Ok(())
}

fn show(flags: &Flags, project: &Project, name: &str) -> Result<()> {
    let task = if Path::new(name).is_file() {
        Task::read(name.as_ref())?
    } else {
        flags.tasks.as_deref().map_or_else(|| Suite::with_mined(project), Suite::in_folder)?.find(name)?.clone()
    };
    say(zizou_evals::show(project, &task)?);
    Ok(())
}

async fn validate(project: &Project, suite: &Suite) -> Result<Exit> {
    let mut exit = Exit::Ran;
    let validated = zizou_evals::validate(project, suite, |task, validity| {
        say(format_args!("{}: {validity}", task.id()));
        if validity.is_invalid() {
            exit = Exit::Failed;
        }
    });
    validated.await?;
    Ok(exit)
}
