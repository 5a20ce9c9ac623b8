//! Running the test that a request names. A small model does not think to, and its output says where to look.

use std::path::Path;

use zizou_tools::detect_test_command;

use super::block::language;
use super::focus::{Focus, is_test};
use crate::dispatch::Dispatcher;

pub(super) struct NamedTest {
    command: String,
    /// Output that lacks this is about the machine, such as a missing program, and not about the code.
    file_stem: String,
}

pub(super) enum TestResult {
    Passed,
    Failed(String),
    /// It was refused, or could not start.
    NotRun,
}

impl NamedTest {
    pub(super) fn find(dispatcher: &Dispatcher, focus: &Focus) -> Option<Self> {
        let path = focus.background.iter().find(|path| is_test(path))?;
        let (text, root) = (dispatcher.workspace.peek(path).ok()?, dispatcher.workspace.root());
        let runner = match language(path) {
            "python" if text.contains("def test") && !text.contains("__main__") => {
                detect_test_command(root).filter(|command| command.contains("python"))?
            }
            "python" if path.parent() == Some(Path::new("")) => "python3 -B".to_owned(),
            "python" => "PYTHONPATH=. python3 -B".to_owned(),
            "javascript" if text.contains("assert") => "node".to_owned(),
            _ => return None,
        };
        let command = format!("{runner} {}", shlex::try_quote(path.to_str()?).ok()?);
        Some(Self { command, file_stem: path.file_stem()?.to_str()?.to_owned() })
    }

    pub(super) async fn run(&self, dispatcher: &mut Dispatcher) -> TestResult {
        match dispatcher.run_command(&self.command, None).await {
            Some(result) if !result.is_error => TestResult::Passed,
            Some(result) if result.output.contains(&self.file_stem) => {
                let output = result.output.replace(&format!("{}/", dispatcher.workspace.root().display()), "");
                let telling =
                    output.lines().filter(|line| !line.contains("node:") && line.contains(char::is_alphanumeric));
                TestResult::Failed(format!("`{}` fails:\n{}", self.command, telling.collect::<Vec<_>>().join("\n")))
            }
            _ => TestResult::NotRun,
        }
    }
}
