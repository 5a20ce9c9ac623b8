//! The slash commands that act on a session, in every front end.

use std::fmt::Display;
use std::path::Path;

use zizou_journal::{Direction, FileChange};
use zizou_tools::TestCommand;

use super::export::export;
use super::own_commands::{OwnCommand, refuse_near_miss};
use super::{Past, PermissionsAction, RewindAction, ServerAction, SetupBill, TrustAction, UndoAction, bill, check};
use crate::choices::Mode;
use crate::session::Session;
use crate::settings::Settings;
use crate::turn::Turn;

/// A command, as help and completion list it.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// Its name, without the slash.
    pub name: &'static str,
    /// What may follow the name.
    pub arguments: &'static str,
    /// What it does.
    pub purpose: &'static str,
}

impl Spec {
    /// Describes a command.
    pub const fn new(name: &'static str, arguments: &'static str, purpose: &'static str) -> Self {
        Self { name, arguments, purpose }
    }
}

/// Every [`Command`].
pub const COMMANDS: &[Spec] = &[
    Spec::new("undo", "[--force|--dry-run]", "Take back the last step"),
    Spec::new("redo", "[--force|--dry-run]", "Apply it again"),
    Spec::new("restore", "[PATH]", "Bring back what an undo removed"),
    Spec::new("rewind", "[N] [--keep-files|--keep-talk|--cancel]", "Go back to an earlier prompt"),
    Spec::new("diff", "", "Show this session's changes"),
    Spec::new("permissions", "[drop N|clear]", "List or drop what is allowed"),
    Spec::new("yes", "[on|off]", "Approve edits and sandboxed commands without asking"),
    Spec::new("setup", "", "Show each part of your set-up, and what it costs"),
    Spec::new("trust", "[yes|revoke]", "See or turn on the hooks, servers and rules that wait"),
    Spec::new("mcp", "[restart NAME]", "Show the MCP servers"),
    Spec::new("check", "[COMMAND|off]", "Choose what runs after every change"),
    Spec::new("up", "", "Send the last prompt to the ladder's next model"),
    Spec::new("plan-rest", "", "Plan what the last prompt has left undone"),
    Spec::new("cost", "", "Explain what this session has cost"),
    Spec::new("compact", "", "Summarise the conversation"),
    Spec::new("init", "", "Draft a ZIZOU.md"),
    Spec::new("test", "[PATH]", "Run the project's tests"),
    Spec::new("review", "[REF]", "Review your changes, or those since a branch or commit"),
    Spec::new("export", "[PATH]", "Save the conversation as Markdown"),
];

/// A line of the form `/NAME ARGUMENTS`.
#[derive(Clone, Debug)]
pub struct CommandLine<'a> {
    /// In lower case.
    pub name: String,
    /// Trimmed, and perhaps empty.
    pub arguments: &'a str,
}

/// A slash command that acts on a session.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`COMMANDS` describes them")]
pub enum Command {
    Undo(UndoAction),
    Rewind(RewindAction),
    Diff,
    Permissions(PermissionsAction),
    Yes { on: Option<bool> },
    Setup,
    Trust(TrustAction),
    Mcp(ServerAction),
    Check { command: Option<String> },
    Up,
    PlanTheRest,
    Cost,
    Compact,
    Init,
    Test { path: Option<String> },
    Review { since: Option<String> },
    Export { path: Option<String> },
}

/// What a command comes to.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
pub enum Response<'s> {
    /// Work, which the front end follows as it does a prompt's.
    Turn(Turn<'s>),
    /// Plain text.
    Text(String),
    /// Markdown.
    Markdown(String),
    /// Changed files.
    Diff(Vec<FileChange>),
}

/// A command was not understood, or could not be carried out.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct CommandError(String);

impl CommandError {
    /// An error whose message names the cause and the fix.
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }
}

impl<'a> CommandLine<'a> {
    /// `None` if the line is a prompt. It is one if it begins with a path, such as `/etc/hosts` or `/app.py`.
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim().strip_prefix('/')?;
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
        is_name.then(|| Self { name: name.to_lowercase(), arguments: arguments.trim() })
    }

    /// The arguments, if there are any.
    pub fn text(&self) -> Option<String> {
        (!self.arguments.is_empty()).then(|| self.arguments.to_owned())
    }

    /// Whether the one word that the command takes was given.
    pub fn switch(&self, word: &str) -> Result<bool, CommandError> {
        match self.arguments {
            "" => Ok(false),
            given if given.trim_start_matches('-').eq_ignore_ascii_case(word.trim_start_matches('-')) => Ok(true),
            _ => Err(CommandError(format!("/{} takes `{word}` or nothing", self.name))),
        }
    }

    fn on_or_off(&self) -> Result<Option<bool>, CommandError> {
        match self.arguments.to_lowercase().as_str() {
            "" => Ok(None),
            "on" => Ok(Some(true)),
            "off" => Ok(Some(false)),
            _ => Err(CommandError(format!("/{} takes `on`, `off` or nothing", self.name))),
        }
    }

    /// Gives `command`, which takes no arguments.
    pub fn bare<T>(&self, command: T) -> Result<T, CommandError> {
        match self.arguments {
            "" => Ok(command),
            _ => Err(CommandError(format!("/{} takes nothing after it", self.name))),
        }
    }
}

impl Command {
    /// `None` if no command has the line's name.
    pub fn parse(line: &CommandLine<'_>) -> Result<Option<Self>, CommandError> {
        Ok(Some(match line.name.as_str() {
            "undo" => Self::Undo(revert(line, Direction::Undo)?),
            "redo" => Self::Undo(revert(line, Direction::Redo)?),
            "restore" => {
                Self::Undo(UndoAction::Restore { paths: line.text().into_iter().map(Into::into).collect(), from: None })
            }
            "diff" => line.bare(Self::Diff)?,
            "permissions" => Self::Permissions(PermissionsAction::parse(line.arguments).map_err(CommandError::new)?),
            "yes" => Self::Yes { on: line.on_or_off()? },
            "setup" => line.bare(Self::Setup)?,
            "trust" => Self::Trust(TrustAction::parse(line)?),
            "mcp" => Self::Mcp(ServerAction::parse(line)?),
            "rewind" => Self::Rewind(RewindAction::parse(line.arguments)?),
            "check" => Self::Check { command: line.text() },
            "up" => line.bare(Self::Up)?,
            "plan-rest" => line.bare(Self::PlanTheRest)?,
            "cost" => line.bare(Self::Cost)?,
            "compact" => line.bare(Self::Compact)?,
            "init" => line.bare(Self::Init)?,
            "test" => Self::Test { path: line.text() },
            "review" => Self::Review { since: line.text() },
            "export" => Self::Export { path: line.text() },
            _ => return Ok(None),
        }))
    }

    /// Carries the command out. `settings` are those that later sessions will be opened with.
    pub fn run<'s>(self, session: &'s mut Session, settings: &mut Settings) -> Result<Response<'s>, CommandError> {
        Ok(match self {
            Self::Undo(action) => Response::Text(action.run(session)?.to_string()),
            Self::Diff => match session.changes().map_err(CommandError::new)? {
                files if files.is_empty() => Response::Text("this session has changed no file".to_owned()),
                files => Response::Diff(files),
            },
            Self::Permissions(action) => Response::Text(action.run(session, settings).map_err(CommandError::new)?),
            Self::Yes { on } => {
                session.auto_approval().switch(on);
                Response::Text(session.auto_approval().to_string())
            }
            Self::Setup => Response::Markdown(SetupBill::of_session(session)?.to_markdown()),
            Self::Trust(action) => Response::Text(action.run(session)?),
            Self::Mcp(action) => Response::Text(action.run(session)?),
            Self::Rewind(action) => Response::Text(RewindAction::report(action.run(session)?.as_ref())),
            Self::Check { command } => Response::Text(check::choose(command.as_deref(), session, settings)?),
            Self::Up => Response::Turn(climb(session)?),
            Self::PlanTheRest => Response::Turn(session.plan_the_rest()),
            Self::Cost => Response::Markdown(bill::explain(session).map_err(CommandError::new)?),
            Self::Compact => Response::Turn(session.compact()),
            Self::Init => Response::Turn(session.prompt_in(Mode::Build, include_str!("init.md").trim_end())),
            Self::Test { path } => {
                let line = test_line(session.root(), settings.test.as_deref(), path.as_deref())?;
                Response::Turn(session.run_tests(line))
            }
            Self::Review { since } => Response::Turn(session.prompt_in(Mode::Ask, review_prompt(since.as_deref()))),
            Self::Export { path } => Response::Text(export_to(path.as_deref(), session, settings)?),
        })
    }
}

/// Lets a front end treat a prompt and a command alike.
impl Session {
    /// Runs `text` as a command if it is one, and otherwise as a prompt.
    #[doc(hidden)]
    pub fn send<'s>(&'s mut self, text: &str, settings: &mut Settings) -> Result<Response<'s>, CommandError> {
        let built_in: Vec<_> = COMMANDS.iter().map(|spec| spec.name).collect();
        let own = OwnCommand::all(&self.setup(), &built_in);
        if let Some(line) = CommandLine::parse(text).filter(|_| !own.iter().any(|command| command.is_called_by(text))) {
            match Command::parse(&line)? {
                Some(command) => return command.run(self, settings),
                None => refuse_near_miss(&line.name, &own, &built_in).map_err(CommandError::new)?,
            }
        }
        Ok(Response::Turn(self.prompt(text)))
    }
}

fn revert(line: &CommandLine<'_>, direction: Direction) -> Result<UndoAction, CommandError> {
    match (line.switch("--force"), line.switch("--dry-run")) {
        (Ok(force), _) => Ok(UndoAction::Revert { direction, force }),
        (_, Ok(_)) => Ok(UndoAction::Preview { direction, force: false }),
        _ => Err(CommandError(format!("/{direction} takes `--force`, `--dry-run` or nothing"))),
    }
}

fn climb(session: &mut Session) -> Result<Turn<'_>, CommandError> {
    if session.ladder().len() < 2 {
        return Err(CommandError::new("there is no ladder; start with `--ladder CHEAP,DEAR`, or use /model"));
    }
    let turn = session.climb().map_err(CommandError::new)?;
    turn.ok_or_else(|| CommandError::new("there is no last prompt, or it has been to the top of the ladder"))
}

fn export_to(path: Option<&str>, session: &Session, settings: &Settings) -> Result<String, CommandError> {
    let events = Past::of(session).map_err(CommandError::new)?.events;
    if events.is_empty() {
        return Err(CommandError::new("nothing has been said yet, so there is nothing to export"));
    }
    let path = path.unwrap_or_default().trim_matches(['"', '\'']);
    let path = match path.strip_prefix("~/").zip(settings.surroundings.home.as_ref()) {
        Some((below, home)) => home.join(below),
        None => session.root().join(path),
    };
    let written = export(session.id(), &events, &path)?;
    Ok(format!("saved the conversation as {}", written.strip_prefix(session.root()).unwrap_or(&written).display()))
}

fn review_prompt(since: Option<&str>) -> String {
    let changes = match since {
        Some(since) => format!("the changes since `{since}`"),
        None => "the uncommitted changes or, if there are none, this branch".to_owned(),
    };
    format!("Review {changes}.\n{}", include_str!("review.md").trim_end())
}

fn test_line(root: &Path, configured: Option<&str>, path: Option<&str>) -> Result<String, CommandError> {
    let path = path.filter(|path| path.trim_end_matches('/') != ".");
    // A path that is a project of its own is tested as one.
    if let Some(path) = path.filter(|path| is_project(&root.join(path)))
        && let Some(command) = TestCommand::detect(&root.join(path))
    {
        return Ok(format!("cd {} && {command}", shlex::try_quote(path).map_err(CommandError::new)?));
    }
    let command = configured.map(TestCommand::new).or_else(|| TestCommand::detect(root));
    let command = command.ok_or(CommandError::new("no tests were found; set `test = \"COMMAND\"` in zizou.toml"))?;
    match path {
        Some(path) => command.for_path(path).ok_or(CommandError(format!("`{command}` takes no path; use /test alone"))),
        None => Ok(command.to_string()),
    }
}

fn is_project(folder: &Path) -> bool {
    ["Cargo.toml", "package.json", "go.mod", "pyproject.toml"].iter().any(|manifest| folder.join(manifest).is_file())
}
