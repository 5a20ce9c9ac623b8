//! The tasks to run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{At, EvalError};
use crate::project::MINED_FOLDER;
use crate::{Project, Task};

/// Tasks, in the order of their ids.
#[derive(Clone, Debug)]
pub struct Suite {
    tasks: Vec<Task>,
    /// Where the files are, which no run may read.
    pub(crate) folders: Vec<PathBuf>,
    /// What was picked, if this is not the whole of the project's suite.
    pub(crate) scope: Option<String>,
}

impl Suite {
    /// The tasks that ship with Zizou.
    pub fn built_in() -> Result<Self, EvalError> {
        let tasks = zizou_eval_tasks::TASKS.iter().map(|(name, text)| Task::parse(name.as_ref(), text));
        Ok(Self { tasks: tasks.collect::<Result<_, _>>()?, folders: Vec::new(), scope: None })
    }

    /// The built-in tasks and the project's own, which replace any of the same id.
    pub fn of_project(project: &Project) -> Result<Self, EvalError> {
        let folders: Vec<_> = project.task_folders().into_iter().filter(|folder| folder.is_dir()).collect();
        let mut tasks: BTreeMap<_, _> =
            Self::built_in()?.tasks.into_iter().map(|task| (task.id().to_owned(), task)).collect();
        for folder in &folders {
            tasks.extend(read_folder(folder)?);
        }
        Ok(Self { tasks: tasks.into_values().collect(), folders, scope: None })
    }

    /// The tasks in `folder` alone.
    pub fn in_folder(folder: &Path) -> Result<Self, EvalError> {
        let tasks: Vec<_> = read_folder(folder)?.into_values().collect();
        if tasks.is_empty() {
            return Err(EvalError::Unfit(format!("{} holds no .toml task files", folder.display())));
        }
        let folder = folder.canonicalize().at(folder)?;
        let scope = folder.file_name().map(|name| name.to_string_lossy().into_owned());
        Ok(Self { tasks, folders: vec![folder], scope })
    }

    /// The one task whose id is `name`, or begins with it.
    pub fn find(&self, name: &str) -> Result<&Task, EvalError> {
        let name = name.to_lowercase();
        let matching: Vec<_> = self.tasks.iter().filter(|task| task.id().to_lowercase().starts_with(&name)).collect();
        let exact = matching.iter().find(|task| task.id().eq_ignore_ascii_case(&name));
        match (exact, matching.as_slice()) {
            (Some(task), _) | (None, [task]) => Ok(task),
            (None, _) => {
                let offered = if matching.is_empty() { self.tasks.iter().collect() } else { matching };
                let known = offered.iter().map(|task| task.id().to_owned()).collect();
                Err(EvalError::Unknown { kind: "task", given: name, known })
            }
        }
    }

    /// The tasks that were mined into the usual folder, if there are any.
    pub fn mined(project: &Project) -> Result<Option<Self>, EvalError> {
        let folder = project.root().join(".zizou").join(MINED_FOLDER);
        let has_tasks = folder.is_dir() && !read_folder(&folder)?.is_empty();
        has_tasks.then(|| Self::in_folder(&folder)).transpose()
    }

    /// The project's suite, and the tasks that were mined into the usual folder.
    pub fn with_mined(project: &Project) -> Result<Self, EvalError> {
        let mut suite = Self::of_project(project)?;
        if let Some(mined) = Self::mined(project)? {
            let all = mined.tasks.into_iter().chain(suite.tasks);
            let tasks: BTreeMap<_, _> = all.map(|task| (task.id().to_owned(), task)).collect();
            suite.tasks = tasks.into_values().collect();
            suite.folders.extend(mined.folders);
        }
        Ok(suite)
    }

    /// Keeps the tasks that have one of these ids or tags. With none of either, it keeps all.
    pub fn select(mut self, ids: &[String], tags: &[String]) -> Result<Self, EvalError> {
        let known_ids = self.tasks.iter().map(Task::id).collect();
        check_known("task", ids, &known_ids)?;
        check_known("tag", tags, &self.tasks.iter().flat_map(Task::tags).map(String::as_str).collect())?;
        if !ids.is_empty() || !tags.is_empty() {
            let is_among =
                |name: &str, wanted: &[String]| wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(name));
            self.tasks.retain(|task| is_among(task.id(), ids) || task.tags().iter().any(|tag| is_among(tag, tags)));
            self.scope = Some([tags, ids].concat().join(", "));
        }
        Ok(self)
    }

    /// The tasks.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }
}

fn check_known(kind: &'static str, given: &[String], known: &BTreeSet<&str>) -> Result<(), EvalError> {
    match given.iter().find(|given| !known.iter().any(|known| known.eq_ignore_ascii_case(given))) {
        Some(given) => Err(EvalError::Unknown {
            kind,
            given: given.clone(),
            known: known.iter().map(|name| (*name).to_owned()).collect(),
        }),
        None => Ok(()),
    }
}

fn read_folder(folder: &Path) -> Result<BTreeMap<String, Task>, EvalError> {
    let paths = fs::read_dir(folder).at(folder)?.flatten().map(|entry| entry.path());
    let is_task = |path: &PathBuf| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !is_hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
    };
    let mut tasks = BTreeMap::new();
    let mut homes = BTreeMap::new();
    for path in paths.filter(is_task).collect::<BTreeSet<_>>() {
        let task = Task::read(&path)?;
        if let Some(first) = homes.insert(task.id().to_lowercase(), path.clone()) {
            let first = first.display();
            let second = path.display();
            let id = task.id();
            return Err(EvalError::InvalidTask(format!("{first} and {second} both have the id `{id}`; rename one")));
        }
        tasks.insert(task.id().to_owned(), task);
    }
    Ok(tasks)
}
