//! The slash commands, and how a line becomes one.

use std::fmt::Display;
use std::str::FromStr;

use zizou_agent::Mode;
use zizou_agent::host::{self, CommandError, CommandLine, OwnCommand, Resume, Spec};
use zizou_agent::providers::{Key, ModelName, Reasoning};
use zizou_agent::setup::Setup;

use crate::message::{EvalJob, Job, ModelJob, RewindJob, TuneJob};

const EVALS_USAGE: &str = "`/evals help` shows how it is used";

/// The commands that only the chat has.
const CHAT_COMMANDS: &[Spec] = &[
    Spec::new("build", "[TEXT]", "Make a change in one step, and verify it"),
    Spec::new("plan", "[TEXT]", "Plan first, then run each step"),
    Spec::new("auto", "[TEXT]", "Let a model pick the mode"),
    Spec::new("ask", "[TEXT]", "Only read"),
    Spec::new("model", "[NAME|WORDS] [--save]", "Choose or search for a model"),
    Spec::new("effort", "[fast|balanced|max]", "Choose among the provider's picks"),
    Spec::new("reasoning", "[low|medium|high]", "Set how hard the model works"),
    Spec::new("expert", "", "Set reasoning to high"),
    Spec::new("context", "[light|default|max]", "Set how much of the project is shown"),
    Spec::new("keys", "[PROVIDER [KEY]]", "Store an API key"),
    Spec::new("new", "", "Start a new session"),
    Spec::new("sessions", "[ID]", "Switch to another session"),
    Spec::new("fork", "", "Go on in a copy of this session"),
    Spec::new("copy", "[code]", "Copy the last answer, or its last code block"),
    Spec::new("find", "[TEXT]", "Search the transcript"),
    Spec::new("sidebar", "", "Hide the sidebar, or show it"),
    Spec::new("evals", "[TAG|TASK|help]", "Measure the model"),
    Spec::new("tune", "[A,B|apply]", "Find the cheapest models for this project"),
    Spec::new("mouse", "", "Give the mouse to the terminal, or take it back"),
    Spec::new("help", "", "List commands and keys"),
    Spec::new("exit", "", "Leave"),
];

/// Other agents' names for commands, each with the name that it has here.
const ALIASES: &[(&str, &str)] = &[("clear", "new"), ("resume", "sessions"), ("quit", "exit"), ("search", "find")];

pub(crate) fn specs() -> impl Iterator<Item = &'static Spec> {
    CHAT_COMMANDS.iter().chain(host::COMMANDS)
}

/// Every name that can be typed, aliases last, with the command that it stands for.
pub(crate) fn names() -> impl Iterator<Item = (&'static str, &'static Spec)> {
    let aliases = ALIASES.iter().filter_map(|(alias, name)| Some((*alias, specs().find(|spec| spec.name == *name)?)));
    specs().map(|spec| (spec.name, spec)).chain(aliases)
}

/// The user's own commands and skills.
pub(crate) fn own_commands(setup: &Setup) -> Vec<OwnCommand> {
    OwnCommand::all(setup, &names().map(|(name, _)| name).collect::<Vec<_>>())
}

/// What a line of input asks for.
#[derive(Clone, Debug)]
pub(crate) enum Command {
    /// A prompt for the current mode.
    Say(String),
    /// A prompt that calls one of the user's own commands. It cannot steer a running turn, and waits for its own.
    Own(String),
    /// A change of mode, and perhaps a prompt.
    Mode(Mode, Option<String>),
    Work(Job),
    Cost,
    Copy {
        only_code: bool,
    },
    Find(String),
    Sidebar,
    Mouse,
    Help,
    EvalsHelp,
    Exit,
}

/// What follows the `!` of a shell command. `![` begins an image in Markdown, and so a prompt.
pub(crate) fn shell_command(text: &str) -> Option<&str> {
    text.strip_prefix('!').filter(|command| !command.starts_with('['))
}

/// As [`parse`], where the user has these commands of their own.
pub(crate) fn parse_among(own: &[OwnCommand], text: &str) -> Result<Command, CommandError> {
    if own.iter().any(|command| command.is_called_by(text)) {
        return Ok(Command::Own(text.trim().to_owned()));
    }
    let is_built_in = |line: &CommandLine<'_>| names().any(|(name, _)| name == line.name);
    match CommandLine::parse(text).filter(|line| !is_built_in(line)) {
        Some(line) => Err(unknown(&line.name, own)),
        None => parse(text),
    }
}

pub(crate) fn parse(text: &str) -> Result<Command, CommandError> {
    match shell_command(text).map(str::trim) {
        Some("") => return Err(CommandError::new("type a shell command after the !, such as `!git status`")),
        Some(command) => return Ok(Command::Work(Job::Shell(command.to_owned()))),
        None => {}
    }
    let Some(mut line) = CommandLine::parse(text) else { return Ok(Command::Say(text.to_owned())) };
    if let Some((_, name)) = ALIASES.iter().find(|(alias, _)| *alias == line.name) {
        line.name = (*name).to_owned();
    }
    if let Ok(mode) = line.name.parse() {
        return Ok(Command::Mode(mode, line.text()));
    }
    Ok(match line.name.as_str() {
        // The chat has the totals itself, and so can show them while the worker is busy.
        "cost" => line.bare(Command::Cost)?,
        "copy" => Command::Copy { only_code: line.switch("code")? },
        "find" => Command::Find(line.arguments.to_owned()),
        "sidebar" => line.bare(Command::Sidebar)?,
        "mouse" => line.bare(Command::Mouse)?,
        "help" => line.bare(Command::Help)?,
        "exit" => line.bare(Command::Exit)?,
        "evals" if line.arguments.eq_ignore_ascii_case("help") => Command::EvalsHelp,
        name => Command::Work(job(&line)?.ok_or_else(|| unknown(name, &[]))?),
    })
}

fn job(line: &CommandLine<'_>) -> Result<Option<Job>, CommandError> {
    Ok(Some(match line.name.as_str() {
        "evals" => Job::Evals(evals(line.arguments).map_err(CommandError::new)?),
        "tune" => Job::Evals(EvalJob::Tune(tune(line.arguments)?)),
        "model" => Job::Model(model(line.arguments)),
        "effort" => Job::Effort(argument(line)?),
        "reasoning" => Job::Reasoning(argument(line)?),
        "expert" => Job::Reasoning(argument(line)?.or(Some(Reasoning::High))),
        "context" => Job::Context(argument(line)?),
        "keys" => {
            let mut words = line.arguments.split_whitespace();
            Job::Keys { provider: words.next().map(str::to_owned), key: words.next().map(Key::new) }
        }
        "new" => line.bare(Job::Open { resume: None })?,
        "fork" => line.bare(Job::Rewind(RewindJob::Fork { turns: 0 }))?,
        "rewind" if line.arguments.is_empty() => Job::Rewind(RewindJob::ChoosePrompt),
        "sessions" => line.text().map_or(Job::Sessions, |id| Job::Open { resume: Some(Resume::Id(id)) }),
        _ => return Ok(host::Command::parse(line)?.map(Job::Command)),
    }))
}

fn argument<T: FromStr<Err: Display>>(line: &CommandLine<'_>) -> Result<Option<T>, CommandError> {
    line.text().map(|text| text.parse().map_err(CommandError::new)).transpose()
}

fn model(arguments: &str) -> ModelJob {
    let (switches, words): (Vec<_>, Vec<_>) = arguments.split_whitespace().partition(|word| *word == "--save");
    let save = !switches.is_empty();
    match words[..] {
        [] if save => ModelJob::Save,
        [word] if let Ok(name) = word.parse() => ModelJob::Switch { name, save },
        _ => ModelJob::Search { words: words.join(" "), save },
    }
}

fn unknown(name: &str, own: &[OwnCommand]) -> CommandError {
    CommandError::new(match nearest(name, own) {
        Some(known) => format!("there is no /{name:.40}; did you mean /{known}?"),
        None => format!("there is no /{name:.40}; /help lists the commands, and a folder is written /{name:.40}/"),
    })
}

/// The known name that begins with `typed`, or else differs from it by at most one typo in every three letters.
fn nearest<'o>(typed: &str, own: &'o [OwnCommand]) -> Option<&'o str> {
    let typos = |known: &str| if known.starts_with(typed) { 0 } else { strsim::osa_distance(typed, known) };
    let own_names = own.iter().map(|command| command.name.as_str());
    let known = names().map(|(name, _)| name).chain(own_names).min_by_key(|known| typos(known))?;
    (typos(known) <= (known.len() / 3).max(1)).then_some(known)
}

fn tune(arguments: &str) -> Result<TuneJob, CommandError> {
    if arguments.trim_start_matches('-').eq_ignore_ascii_case("apply") {
        return Ok(TuneJob::Apply);
    }
    let names = arguments.split([',', ' ']).filter(|name| !name.is_empty());
    names.map(str::parse).collect::<Result<_, _>>().map(TuneJob::Prepare).map_err(CommandError::new)
}

fn evals(arguments: &str) -> Result<EvalJob, String> {
    let (mut names, mut models, mut repeat, mut resume) = (Vec::new(), Vec::new(), 1, false);
    let arguments = arguments.replace(", ", ",").replace("--repeat=", "--repeat ");
    let mut words = arguments.split_whitespace();
    while let Some(word) = words.next() {
        match word {
            "report" => return Ok(EvalJob::Report),
            "save" => return Ok(EvalJob::Save),
            "matrix" => {
                let list = words.next().ok_or(format!("name the models to compare; {EVALS_USAGE}"))?;
                for name in list.split(',').filter(|name| !name.is_empty()) {
                    models.push(name.parse::<ModelName>().map_err(|error| error.to_string())?);
                }
            }
            "--resume" => resume = true,
            "--repeat" => {
                let count = words.next().and_then(|count| count.parse().ok());
                repeat = count.filter(|count| *count > 0).ok_or("--repeat takes a number, such as 3")?;
            }
            flag if flag.starts_with('-') => return Err(format!("/evals has no {flag}; {EVALS_USAGE}")),
            name => names.push(name.to_owned()),
        }
    }
    Ok(EvalJob::Run { names, models, repeat, resume })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_command_is_understood() {
        for (name, _) in names() {
            let command = parse(&format!("/{name}")).unwrap();
            assert!(!matches!(command, Command::Say(_)), "{name}");
        }
    }

    #[test]
    fn a_path_is_a_prompt_and_a_slip_gets_a_suggestion() {
        for line in ["/etc/hosts is wrong", "/tmp/ is full", "/app.py fails", "/"] {
            assert!(matches!(parse(line), Ok(Command::Say(text)) if text == line));
        }
        assert_eq!(parse("/udno").unwrap_err().to_string(), "there is no /udno; did you mean /undo?");
        assert_eq!(parse("/claer").unwrap_err().to_string(), "there is no /claer; did you mean /clear?");
        for line in ["/login", "/run the tests", "/theme"] {
            assert!(parse(line).unwrap_err().to_string().contains("/help lists"), "{line}");
        }
        assert_eq!(parse("/compact but keep the plan").unwrap_err().to_string(), "/compact takes nothing after it");
    }

    #[test]
    fn a_space_before_a_command_does_not_send_it_to_the_model() {
        assert!(matches!(parse(" /keys groq gsk_1"), Ok(Command::Work(Job::Keys { .. }))));
    }

    #[test]
    fn a_whole_name_switches_and_other_words_search() {
        let search = |words: &str| ModelJob::Search { words: words.to_owned(), save: false };
        assert_eq!([model(""), model("kimi  code"), model("xai:")], ["", "kimi code", "xai:"].map(search));
        assert_eq!(model("xai:max --save"), ModelJob::Switch { name: ModelName::new("xai", "max"), save: true });
        assert_eq!(model("--save"), ModelJob::Save);
    }

    #[test]
    fn evals_take_names_models_and_repeats_in_any_order() {
        let models = vec!["groq:a".parse().unwrap(), "ollama:b:1".parse().unwrap()];
        let expected = EvalJob::Run { names: vec!["smoke".to_owned()], models, repeat: 3, resume: false };
        assert_eq!(evals("--repeat 3 matrix groq:a, ollama:b:1 smoke").unwrap(), expected);
        assert!(evals("--repeat 0").unwrap_err().contains("takes a number"));
    }
}
