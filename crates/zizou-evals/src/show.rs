//! A task's prompt beside the tests that grade it, for judging whether it is fair.

use std::path::{Path, PathBuf};

use crate::task::{NamedTests, Source};
use crate::test_files::{Edit, SplitChange};
use crate::workspace::WorkspaceFactory;
use crate::{EvalError, Project, Task};

/// Describes a task: its prompt, the tests that the agent cannot see, and what must hold.
pub fn show(project: &Project, task: &Task) -> Result<String, EvalError> {
    let mut parts = vec![heading(task), section("Prompt", &task.prompt)];
    let mut hidden: String = task.hidden.iter().map(|(path, text)| format!("{path}:\n{text}\n")).collect();
    if let Some(source) = &task.source {
        hidden += &changed_tests(project, source)?;
    }
    if !hidden.is_empty() {
        parts.push(section("Hidden tests", &hidden));
    }
    let assertions = task.assertions.iter().filter_map(|assertion| toml::Value::try_from(assertion).ok());
    let grading: Vec<_> =
        assertions.map(|value| value.to_string()).chain(task.tests.as_ref().map(named_tests)).collect();
    parts.push(section("Graded by", &grading.join("\n")));
    Ok(parts.join("\n\n"))
}

fn heading(task: &Task) -> String {
    let mut facts = vec![task.id().to_owned(), task.tags.join(", ")];
    if let Some(Source { date, files, lines, prompt_by, .. }) = &task.source {
        facts.extend(date.map(|date| date.to_string()));
        facts.extend(files.zip(*lines).map(|(files, lines)| format!("files changed: {files}, lines: {lines}")));
        facts.extend(prompt_by.as_ref().map(|model| format!("prompt written by {model}")));
    }
    facts.retain(|fact| !fact.is_empty());
    facts.join(" · ")
}

fn section(title: &str, text: &str) -> String {
    format!("── {title} ──\n{}", text.trim_end())
}

fn changed_tests(project: &Project, source: &Source) -> Result<String, EvalError> {
    let repository = WorkspaceFactory::new(project, &[])?.repository(source)?;
    let arguments =
        ["diff-tree", "-r", "-z", "--name-only", "--relative", "--end-of-options", &source.base, &source.fix];
    let listed = repository.text(&arguments)?;
    let paths: Vec<PathBuf> = listed.split_terminator('\0').map(|name| Path::new(name).to_owned()).collect();
    Ok(SplitChange::of(&repository, &source.base, &source.fix, &paths).tests.iter().map(Edit::unified_diff).collect())
}

fn named_tests(tests: &NamedTests) -> String {
    let mended: String = tests.mended.iter().map(|name| format!("  {name}\n")).collect();
    format!("These must come to pass:\n{mended}So must {} that passed before.", tests.kept.len())
}
