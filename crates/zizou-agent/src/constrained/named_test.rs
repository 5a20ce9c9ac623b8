//! Running the test or script that a request says is failing. A small model does not think to, and the output
//! says where to look.

use std::path::{Path, PathBuf};

use zizou_tools::TestCommand;

use super::Bearings;
use super::focus::is_test;
use super::language::Language;
use crate::dispatch::Dispatcher;

const TIMEOUT_SECONDS: u64 = 30;
/// What marks the lines of Node's output that say nothing of the fault.
const NOISE: [&str; 6] = ["node:", "Node.js v", "new AssertionError", "generatedMessage:", "code: '", "operator: '"];
const FAILING: &str = "fail fails failing crash crashes error traceback throws running";

pub(super) struct NamedTest {
    command: String,
    path: PathBuf,
}

pub(super) enum TestResult {
    Passed,
    Failed(String),
    /// It was refused, or could not start.
    NotRun,
}

impl NamedTest {
    pub(super) fn find(dispatcher: &Dispatcher, Bearings { wording, focus, .. }: &Bearings) -> Option<Self> {
        let script = || {
            // A file with nothing but definitions does nothing when it is run.
            let acts = |line: &str| {
                line.starts_with("if __name__") || line.starts_with("print(") || line.starts_with("console.")
            };
            let is_script = |path: &&PathBuf| dispatcher.workspace.peek(path).is_ok_and(|text| text.lines().any(acts));
            focus
                .files
                .iter()
                .find(is_script)
                .filter(|_| focus.is_named && (wording.says(FAILING) || wording.names_an_error()))
        };
        let path = focus.background.iter().find(|path| is_test(path)).or_else(script)?;
        let (text, root) = (dispatcher.workspace.peek(path).ok()?, dispatcher.workspace.root());
        let quoted = shlex::try_quote(path.to_str()?).ok()?;
        let command = match Language::of(path) {
            Language::Python if text.contains("def test") && !text.contains("__main__") => {
                TestCommand::detect(root)?.for_files(path.to_str())?
            }
            Language::Python if path.parent() == Some(Path::new("")) => format!("python3 -B {quoted}"),
            Language::Python => format!("PYTHONPATH=. python3 -B {quoted}"),
            Language::JavaScript if text.contains("assert") || !is_test(path) => format!("node {quoted}"),
            _ => return None,
        };
        Some(Self { command, path: path.clone() })
    }

    pub(super) async fn run(&self, dispatcher: &mut Dispatcher) -> TestResult {
        // Output that does not name the file is about the machine, such as a missing program, and not about the code.
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        match dispatcher.run_briefly(&self.command, TIMEOUT_SECONDS).await {
            Some(result) if !result.is_error => TestResult::Passed,
            Some(result) if result.output.contains(&*stem) && !result.output.contains("EOFError") => {
                let output = result.output.replace(&format!("{}/", dispatcher.workspace.root().display()), "");
                let is_telling = |line: &&str| {
                    line.contains(char::is_alphanumeric) && !NOISE.iter().any(|noise| line.contains(noise))
                };
                let source = dispatcher.workspace.peek(&self.path).unwrap_or_default();
                let telling = output.lines().filter(is_telling).map(|line| self.quoted(line, &source).unwrap_or(line));
                TestResult::Failed(format!("`{}` fails:\n{}", self.command, telling.collect::<Vec<_>>().join("\n")))
            }
            _ => TestResult::NotRun,
        }
    }

    /// The line of the test that a frame of Node's only gives the number of.
    fn quoted<'s>(&self, frame: &str, source: &'s str) -> Option<&'s str> {
        let (_, place) = frame.trim_start().strip_prefix("at ")?.split_once(&format!("{}:", self.path.display()))?;
        let number: usize = place.split(':').next()?.parse().ok()?;
        source.lines().nth(number.checked_sub(1)?)
    }
}

/// The innermost of the project's own files in a stack trace, unless that is a test.
pub(super) fn culprit<'f>(output: &str, files: &'f [PathBuf]) -> Option<&'f PathBuf> {
    let (lines, is_python) = (output.lines().skip(1), output.contains("Traceback"));
    let names = lines.flat_map(|line| line.split(['"', ' ', '(', ':'])).filter(|word| word.contains('.'));
    let mut frames = names.filter_map(|name| files.iter().find(|file| file.as_path() == Path::new(name)));
    if is_python { frames.last() } else { frames.next() }.filter(|file| !is_test(file))
}
