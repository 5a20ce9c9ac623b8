//! The slash commands, and how a line becomes one.

use std::fmt::Display;
use std::str::FromStr;

use zizou_agent::Mode;
use zizou_agent::journal::Direction;
use zizou_agent::providers::{Key, Reasoning};

use crate::message::{EvalJob, Job};

const EVALS_USAGE: &str = "`/evals help` shows how it is used";

pub(crate) struct Spec {
    pub(crate) name: &'static str,
    pub(crate) arguments: &'static str,
    pub(crate) purpose: &'static str,
}

const fn spec(name: &'static str, arguments: &'static str, purpose: &'static str) -> Spec {
    Spec { name, arguments, purpose }
}

pub(crate) const SPECS: &[Spec] = &[
    spec("build", "[TEXT]", "Make a change in one step, and verify it"),
    spec("plan", "[TEXT]", "Plan first, then run each step"),
    spec("auto", "[TEXT]", "Let a model pick the mode"),
    spec("ask", "[TEXT]", "Only read"),
    spec("model", "[PROVIDER:MODEL]", "Choose the model"),
    spec("effort", "[fast|balanced|max]", "Choose among the provider's picks"),
    spec("reasoning", "[low|medium|high]", "Set how hard the model works"),
    spec("expert", "", "Set reasoning to high"),
    spec("context", "[light|default|max]", "Set how much of the project is shown"),
    spec("keys", "[PROVIDER [KEY]]", "Store an API key"),
    spec("undo", "[--force]", "Take back the last step"),
    spec("redo", "[--force]", "Apply it again"),
    spec("diff", "", "Show this session's changes"),
    spec("permissions", "[clear]", "List or drop what is allowed"),
    spec("cost", "", "Show tokens and cost by stage"),
    spec("compact", "", "Summarise the conversation"),
    spec("new", "", "Start a new session"),
    spec("sessions", "[ID]", "Switch to another session"),
    spec("copy", "[code]", "Copy the last answer, or its last code block"),
    spec("init", "", "Draft a ZIZOU.md"),
    spec("evals", "[TAG|TASK|help]", "Measure the model"),
    spec("test", "[PATH]", "Run the project's tests"),
    spec("mouse", "", "Give the mouse to the terminal, or take it back"),
    spec("help", "", "List commands and keys"),
    spec("exit", "", "Leave"),
];

/// What a line of input asks for.
#[derive(Clone, Debug)]
pub(crate) enum Command {
    /// A prompt for the current mode.
    Say(String),
    /// A change of mode, and perhaps a prompt.
    Mode(Mode, Option<String>),
    Work(Job),
    Cost,
    Copy {
        only_code: bool,
    },
    Mouse,
    Help,
    EvalsHelp,
    Exit,
}

pub(crate) fn parse(line: &str) -> Result<Command, String> {
    let (first, rest) = line.trim_start().split_once(char::is_whitespace).unwrap_or((line.trim_start(), ""));
    let is_word = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic());
    let Some(name) = first.strip_prefix('/').filter(is_word) else { return Ok(Command::Say(line.to_owned())) };
    let (name, rest) = (name.to_lowercase(), rest.trim());
    let text = (!rest.is_empty()).then(|| rest.to_owned());
    let switch = |word: &str| match rest {
        "" => Ok(false),
        _ if rest.trim_start_matches('-').eq_ignore_ascii_case(word.trim_start_matches('-')) => Ok(true),
        _ => Err(format!("/{name} takes `{word}` or nothing")),
    };
    if let Ok(mode) = name.parse() {
        return Ok(Command::Mode(mode, text));
    }
    if text.is_some() && name != "expert" && SPECS.iter().any(|spec| spec.name == name && spec.arguments.is_empty()) {
        return Err(format!("/{name} takes nothing after it"));
    }
    let job = match name.as_str() {
        "cost" => return Ok(Command::Cost),
        "copy" => return Ok(Command::Copy { only_code: switch("code")? }),
        "mouse" => return Ok(Command::Mouse),
        "help" => return Ok(Command::Help),
        "exit" | "quit" => return Ok(Command::Exit),
        "evals" if rest.eq_ignore_ascii_case("help") => return Ok(Command::EvalsHelp),
        "evals" => Job::Evals(evals(rest)?),
        "model" => Job::Model(argument(text)?),
        "effort" => Job::Effort(argument(text)?),
        "reasoning" => Job::Reasoning(argument(text)?),
        "expert" => Job::Reasoning(argument(text)?.or(Some(Reasoning::High))),
        "context" => Job::Context(argument(text)?),
        "keys" => {
            let mut words = rest.split_whitespace();
            Job::Keys { provider: words.next().map(str::to_owned), key: words.next().map(Key::new) }
        }
        "undo" => Job::Revert { direction: Direction::Undo, force: switch("--force")? },
        "redo" => Job::Revert { direction: Direction::Redo, force: switch("--force")? },
        "diff" => Job::Diff,
        "permissions" => Job::Permissions { clear: switch("clear")? },
        "compact" => Job::Compact,
        "new" => Job::Open { resume: None },
        "sessions" if text.is_some() => Job::Open { resume: text },
        "sessions" => Job::Sessions,
        "init" => Job::Prompt { text: include_str!("init.md").trim_end().to_owned(), mode: Mode::Build },
        "test" => Job::Test(text),
        _ if std::path::Path::new(first).exists() => return Ok(Command::Say(line.to_owned())),
        _ => return Err(format!("there is no /{name:.40}; did you mean /{}?", nearest(&name))),
    };
    Ok(Command::Work(job))
}

fn argument<T: FromStr<Err: Display>>(text: Option<String>) -> Result<Option<T>, String> {
    text.map(|text| text.parse().map_err(|error: T::Err| error.to_string())).transpose()
}

fn nearest(name: &str) -> &'static str {
    let likeness = |spec: &&Spec| strsim::jaro_winkler(name, spec.name);
    SPECS.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).map_or("help", |spec| spec.name)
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
                    models.extend(argument(Some(name.to_owned()))?);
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
        for spec in SPECS {
            let command = parse(&format!("/{}", spec.name)).unwrap();
            assert!(!matches!(command, Command::Say(_)), "{}", spec.name);
        }
    }

    #[test]
    fn a_path_is_a_prompt_and_a_slip_gets_a_suggestion() {
        for line in ["/etc/hosts is wrong", "/tmp is full", "/app.py fails", "/"] {
            assert!(matches!(parse(line), Ok(Command::Say(text)) if text == line));
        }
        assert_eq!(parse("/udno").unwrap_err(), "there is no /udno; did you mean /undo?");
        assert_eq!(parse("/compact but keep the plan").unwrap_err(), "/compact takes nothing after it");
    }

    #[test]
    fn a_space_before_a_command_does_not_send_it_to_the_model() {
        assert!(matches!(parse(" /keys groq gsk_1"), Ok(Command::Work(Job::Keys { .. }))));
    }

    #[test]
    fn evals_take_names_models_and_repeats_in_any_order() {
        let models = vec!["groq:a".parse().unwrap(), "ollama:b:1".parse().unwrap()];
        let expected = EvalJob::Run { names: vec!["smoke".to_owned()], models, repeat: 3, resume: false };
        assert_eq!(evals("--repeat 3 matrix groq:a, ollama:b:1 smoke").unwrap(), expected);
        assert!(evals("--repeat 0").unwrap_err().contains("takes a number"));
    }
}
