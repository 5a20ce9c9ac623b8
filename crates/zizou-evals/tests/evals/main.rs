//! Running, reporting, mining and validating, with scripted models and shell commands as the agents.

#![allow(clippy::unwrap_used, reason = "a helper that cannot do its job fails the test")]

mod formats;
mod mining;
mod projects;
mod running;
mod saving;

use zizou_agent::Settings;
use zizou_evals::{Contestant, Project, Report, Runner, Suite, Validity};
use zizou_testkit::Folder;

const TASK: &str = r#"
id = "greet"
prompt = "Write hello to out.txt."
budget = { max_tool_calls = 3 }
assertions = [{ file_contains = { path = "out.txt", text = "hello" } }, { touched_nothing_but = ["out.txt"] }]

[solution]
"out.txt" = "hello"
"#;

struct Lab {
    folder: Folder,
    project: Project,
    _home: Folder,
}

impl Lab {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = Folder::with(files);
        let home = Folder::empty();
        let variables = [("HOME", home.path().as_os_str().to_owned()), ("PATH", std::env::var_os("PATH").unwrap())];
        let project = Project::new(folder.path(), Settings::from_variables(folder.path(), variables).unwrap()).unwrap();
        Self { folder, project, _home: home }
    }

    fn suite(&self) -> Suite {
        Suite::in_folder(&self.folder.join("tasks")).unwrap()
    }

    fn runner(&self) -> Runner {
        Runner::new(self.project.clone()).jobs(Some(1))
    }

    async fn run(&self, runner: Runner, contestant: Contestant) -> Report {
        runner.run(&self.suite(), &[contestant], std::future::pending(), |_| {}).await.unwrap()
    }

    async fn validities(&self, suite: &Suite) -> Vec<Validity> {
        let mut found = Vec::new();
        zizou_evals::validate(&self.project, suite, |_, validity| found.push(validity.clone())).await.unwrap();
        found
    }
}
