//! Set-ups that were made for other agents.

mod bill;
mod instructions;
mod pages;
mod reading;
mod scripts;

use std::path::PathBuf;

use zizou_agent::setup::{Setup, State};
use zizou_agent::{Settings, Value};

use crate::*;

/// A home folder, and a project beside it.
struct Desk {
    home: Folder,
    project: Folder,
    workspace: PathBuf,
}

impl Desk {
    /// A name that begins with `~/` is in the home folder.
    fn with(files: &[(&str, &str)]) -> Self {
        let (home, project) = (Folder::empty(), Folder::empty());
        for (name, text) in files {
            match name.strip_prefix("~/") {
                Some(name) => home.write(name, text),
                None => project.write(name, text),
            }
        }
        Self { workspace: project.path().to_owned(), home, project }
    }

    fn trusted(files: &[(&str, &str)]) -> Self {
        let desk = Self::with(files);
        desk.setup().trust().unwrap();
        desk
    }

    fn settings(&self) -> Settings {
        let variables = [("HOME", self.home.path().to_str().unwrap()), ("PATH", "/usr/bin:/bin")];
        Settings::from_variables(&self.workspace, variables).unwrap()
    }

    fn setup(&self) -> Setup {
        self.settings().setup(&self.workspace)
    }

    fn builder(&self, model: &ScriptedModel) -> Builder {
        Agent::builder(&self.workspace).settings(&self.settings()).model(model.clone())
    }

    /// The ids of the parts in this state.
    fn ids(&self, state: State) -> Vec<String> {
        self.setup().parts().iter().filter(|part| part.state == state).map(|part| part.id()).collect()
    }
}

fn page(fields: &str, body: &str) -> String {
    format!("---\n{fields}\n---\n{body}\n")
}

fn hook(event: &str, matcher: &str, command: &str) -> String {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

fn skill(name: &str) -> Reply {
    Reply::call("skill", json!({"name": name}))
}

fn first_request(model: &ScriptedModel) -> SeenRequest {
    requests(model, Stage::Build).remove(0)
}
