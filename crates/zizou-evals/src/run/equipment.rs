//! The user's set-up, taken from the project as it is today into a task's workspace.

use std::fmt;
use std::path::{Path, PathBuf};

use zizou_agent::setup::{Kind, Part, Setup, State};

use crate::EvalError;
use crate::error::At;
use crate::task::InsidePath;
use crate::workspace::TaskWorkspace;

#[derive(Clone, Debug)]
pub(super) struct Equipment {
    pub(super) setup: Setup,
    /// The project's files and folders that hold what was left out.
    withheld: Vec<InsidePath>,
}

impl Equipment {
    pub(super) fn new(setup: Setup) -> Self {
        Self { setup, withheld: Vec::new() }
    }

    pub(super) fn without(&self, name: &str) -> Result<Self, EvalError> {
        let setup = self.setup.clone().without(name).map_err(EvalError::unfit)?;
        let is_gone = |part: &&Part| !active(&setup).any(|kept| kept.id() == part.id());
        let gone: Vec<_> = active(&self.setup).filter(is_gone).collect();
        if gone.is_empty() {
            return Err(EvalError::Unfit(format!(
                "`{name}` is not in use, so leaving it out would change nothing; `zizou setup` says why"
            )));
        }
        let has_own_file = |part: &&Part| matches!(part.kind, Kind::Instructions | Kind::Skill);
        let mut withheld = self.withheld.clone();
        withheld.extend(gone.into_iter().filter(has_own_file).filter_map(place_in_project));
        Ok(Self { setup, withheld })
    }

    /// Opens the folders of the project's skills to the agent, and deletes the task's own copy of what was left out.
    pub(super) fn apply_to(&self, project: &Path, workspace: &mut TaskWorkspace) -> Result<(), EvalError> {
        let skills = active(&self.setup).filter(|part| part.kind == Kind::Skill).filter_map(place_in_project);
        let folders = skills.filter_map(|skill| project.join(skill.as_path()).canonicalize().ok());
        // A link could lead to the whole project, whose history has the answers.
        workspace.surroundings.readable.extend(folders.filter(|folder| !project.starts_with(folder)));

        for path in &self.withheld {
            if workspace.root.join(path.as_path()).symlink_metadata().is_ok() {
                path.clear(&workspace.root).at(path.as_path())?;
            }
        }
        Ok(())
    }
}

fn active(setup: &Setup) -> impl Iterator<Item = &Part> {
    setup.parts().iter().filter(|part| part.state == State::Active)
}

fn place_in_project(part: &Part) -> Option<InsidePath> {
    InsidePath::try_from(PathBuf::from(&part.source)).ok().filter(|path| !path.as_path().starts_with("~"))
}

impl fmt::Display for Equipment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids: Vec<_> = active(&self.setup).map(Part::id).collect();
        write!(f, "set-up {:.8}", blake3::hash(ids.join("\n").as_bytes()).to_hex().as_str())
    }
}
