//! Aider's polyglot exercises as tasks.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::At;
use crate::task::{Assertion, InsidePath, Solved};
use crate::{EvalError, Task};

/// These hold the answers, or the instructions.
const NOT_FOR_THE_AGENT: [&str; 4] = [".meta", ".approaches", ".articles", ".docs"];

struct Track {
    language: &'static str,
    requires: &'static [&'static str],
    /// `{}` stands for the test files, and `{name}` for the exercise.
    command: &'static str,
    /// What switches a test off, and what replaces it.
    switches: &'static [(&'static str, &'static str)],
}

const TRACKS: &[Track] = &[
    Track {
        language: "cpp",
        requires: &["cmake", "make"],
        // The build file takes the exercise's name from its folder's.
        command: "d=$(mktemp -d)/{name} && cp -r . $d && cd $d && cmake -DEXERCISM_RUN_ALL_TESTS=1 . && make",
        switches: &[],
    },
    Track { language: "go", requires: &["go"], command: "go test ./...", switches: &[] },
    Track {
        language: "java",
        requires: &["gradle"],
        command: "gradle --no-daemon -g \"$TMPDIR/gradle\" test",
        switches: &[("@Disabled", "// @Disabled")],
    },
    Track {
        language: "javascript",
        requires: &["npm"],
        command: "npm install --no-audit --no-fund && npm test",
        switches: &[("xtest(", "test("), ("xit(", "it("), ("xdescribe(", "describe(")],
    },
    Track { language: "python", requires: &["python3"], command: "python3 -m unittest {}", switches: &[] },
    Track { language: "rust", requires: &["cargo"], command: "cargo test -- --include-ignored", switches: &[] },
];

#[derive(Deserialize)]
struct Config {
    files: Files,
}

#[derive(Deserialize)]
struct Files {
    solution: Vec<InsidePath>,
    test: Vec<InsidePath>,
    example: Vec<InsidePath>,
}

/// What an import came to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// How many tasks were written for each language.
    pub by_language: BTreeMap<&'static str, usize>,
}

/// Writes a task into `folder` for each exercise in `checkout`. A task file that is there already is kept.
pub fn import_polyglot(checkout: &Path, folder: &Path) -> Result<Imported, EvalError> {
    let mut counts = BTreeMap::new();
    for track in TRACKS {
        let exercises =
            fs::read_dir(checkout.join(track.language).join("exercises/practice")).into_iter().flatten().flatten();
        for exercise in
            exercises.map(|exercise| exercise.path()).filter(|path| path.join(".meta/config.json").is_file())
        {
            task_of(track, &exercise.canonicalize().at(&exercise)?)?.write_if_absent(folder)?;
            *counts.entry(track.language).or_default() += 1;
        }
    }
    if counts.is_empty() {
        return Err(EvalError::Unfit(format!(
            "{} has no LANGUAGE/exercises/practice; give a checkout of Aider-AI/polyglot-benchmark",
            checkout.display()
        )));
    }
    Ok(Imported { by_language: counts })
}

fn task_of(track: &Track, exercise: &Path) -> Result<Task, EvalError> {
    let config = exercise.join(".meta/config.json");
    let Config { files } = fs::read(&config).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).at(&config)?;
    let name = Task::named(&exercise.file_name().unwrap_or_default().to_string_lossy()).id().to_owned();
    let listed = |paths: &[InsidePath]| paths.iter().map(ToString::to_string).collect::<Vec<_>>();

    let mut task = Task::named(&format!("{} {name}", track.language));
    task.intent = format!("Exercism's {name}, from Aider's polyglot set.");
    let pages = ["introduction.md", "instructions.md", "instructions.append.md"];
    let instructions: Vec<_> =
        pages.iter().filter_map(|page| fs::read_to_string(exercise.join(".docs").join(page)).ok()).collect();
    task.prompt = format!(
        "{}\n\nWrite the solution in {}. Keep the names that the tests use.\n",
        instructions.join("\n").trim(),
        listed(&files.solution).join(", ")
    );
    task.tags = vec!["polyglot".to_owned(), track.language.to_owned()];
    task.requires = track.requires.iter().map(|program| (*program).to_owned()).collect();
    let tests = shlex::try_join(listed(&files.test).iter().map(String::as_str)).unwrap_or_default();
    task.assertions = vec![Assertion::CommandSucceeds(track.command.replace("{name}", &name).replace("{}", &tests))];

    task.fixture = text_files(exercise);
    for (_, text) in task.fixture.iter_mut().filter(|(path, _)| files.test.contains(path)) {
        *text = track.switches.iter().fold(text.clone(), |text, (off, on)| {
            text.replace(&format!(" {off}"), &format!(" {on}")).replace(&format!("\n{off}"), &format!("\n{on}"))
        });
    }
    task.hidden = task.fixture.clone();
    task.hidden.retain(|path, _| !files.solution.contains(path));
    task.solution = solution(exercise, &files);
    // An example may be a refactoring exercise's own starting point, or bring dependencies of its own.
    task.hidden.retain(|path, _| !task.solution.contains_key(path));
    Ok(task)
}

fn text_files(exercise: &Path) -> BTreeMap<InsidePath, String> {
    let is_shown = |path: &InsidePath| !NOT_FOR_THE_AGENT.iter().any(|folder| path.as_path().starts_with(folder));
    let with_text = |path: InsidePath| fs::read_to_string(exercise.join(path.as_path())).ok().map(|text| (path, text));
    InsidePath::all_under(exercise).into_iter().filter(is_shown).filter_map(with_text).collect()
}

/// Each example file, in the place of the solution file of its name, or else of its extension.
fn solution(exercise: &Path, files: &Files) -> BTreeMap<InsidePath, Solved> {
    let manifest = InsidePath::try_from(PathBuf::from(".meta/Cargo-example.toml")).ok();
    let place = |example: &Path| {
        let stubs = || files.solution.iter().map(InsidePath::as_path);
        let is_generic = ["example", "proof"]
            .iter()
            .any(|word| example.file_name().unwrap_or_default().to_string_lossy().contains(word));
        let stub = stubs().find(|stub| stub.extension() == example.extension());
        match stub {
            Some(stub) if is_generic => Some(stub.to_owned()),
            Some(stub) => Some(stub.with_file_name(example.file_name()?)),
            None => example.ends_with("Cargo-example.toml").then(|| "Cargo.toml".into()),
        }
    };
    let solved = |example: &InsidePath| {
        Some((place(example.as_path())?.try_into().ok()?, Solved::Text(example.read(exercise)?)))
    };
    files.example.iter().chain(&manifest).filter_map(solved).collect()
}
