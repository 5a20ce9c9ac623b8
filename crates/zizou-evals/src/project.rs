//! The project that a suite runs in: where its tasks, reports and failures are kept.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use zizou_agent::Settings;
use zizou_agent::journal::{private_folder, project_folder, project_key, save_atomically};

use crate::error::{At, EvalError};
use crate::fingerprint::Fingerprint;
use crate::git::Repository;
use crate::{Report, Row};

/// Where mined tasks go by default, inside `.zizou`.
pub(crate) const MINED_FOLDER: &str = "evals/mined";
const PRIVATE_REPORTS: &str = ".zizou/evals/reports";

/// A project's folder, with the user's settings.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    settings: Settings,
}

/// A model's latest result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Standing {
    /// Its figures.
    pub row: Row,
    /// The commit that it was measured at.
    pub commit: Option<String>,
    /// Whether the project is at another commit now.
    pub is_stale: bool,
    /// What was picked, if it was not the whole suite.
    pub scope: Option<String>,
    /// When it was measured.
    pub created: Timestamp,
}

/// A folder of the project that evals write to.
#[derive(Clone, Copy)]
pub(crate) enum EvalFolder {
    Tasks,
    Reports,
    Artifacts,
}

impl Project {
    /// The project in the folder `root`.
    pub fn new(root: impl AsRef<Path>, settings: Settings) -> Result<Self, EvalError> {
        Ok(Self { root: root.as_ref().canonicalize().at(root.as_ref())?, settings })
    }

    /// The project's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The user's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Writes a report as JSON, Markdown and HTML, and returns the path of the JSON.
    pub fn save(&self, report: &Report) -> Result<PathBuf, EvalError> {
        let shard = report.shard.map(|shard| format!("-shard-{}", shard.to_string().replace('/', "-of-")));
        let name = format!("{}{}.json", report.created.strftime("%Y%m%dT%H%M%S%3fZ"), shard.unwrap_or_default());
        let path = self.make(EvalFolder::Reports)?.join(name);
        let json = report.to_json();
        fs::write(path.with_extension("md"), report.to_markdown()).at(&path)?;
        fs::write(path.with_extension("html"), report.to_html()).at(&path)?;
        if report.tuning.is_some() {
            fs::write(path.with_extension("svg"), report.to_svg()).at(&path)?;
        }
        // A replayed tuning replaces the report of runs that were paid for, so a failed write must leave that whole.
        let draft = path.with_extension("part");
        fs::write(&draft, &json).and_then(|()| fs::rename(&draft, &path)).at(&path)?;

        for row in report.models.iter().filter(|row| report.is_built_in && row.runs > 0) {
            let copy = self.built_in_result(&row.model);
            if matches!(Report::read(&copy), Err(EvalError::Newer { .. })) {
                continue;
            }
            copy.parent()
                .map(private_folder)
                .transpose()
                .and_then(|_| save_atomically(&copy, json.as_bytes()))
                .at(&copy)?;
        }
        Ok(path)
    }

    /// Each saved report with its path, the latest first.
    pub fn reports(&self) -> impl Iterator<Item = Result<(PathBuf, Report), EvalError>> {
        // Those from before the project had tasks of its own are still where they were written.
        let folders = BTreeSet::from([self.path_of(EvalFolder::Reports), self.root.join(PRIVATE_REPORTS)]);
        let files = folders.into_iter().flat_map(fs::read_dir).flatten().flatten().map(|file| file.path());
        let mut paths: Vec<_> =
            files.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect();
        paths.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        paths.into_iter().rev().map(|path| Report::read(&path).map(|report| (path, report)))
    }

    /// The latest result of `model` here, or else the user's latest on the built-in tasks.
    pub fn standing(&self, model: &str) -> Option<Standing> {
        let standing = |report: Report, is_own: bool| {
            let row = report.models.iter().find(|row| row.model == model && row.runs > 0)?.clone();
            let is_stale = (is_own || report.commit.is_some()) && report.commit != self.commit();
            let shard = report.shard.map(|shard| format!("shard {shard}"));
            let limits = [report.partial.then(|| "partial".to_owned()), report.scope, shard];
            let scope = limits.into_iter().flatten().reduce(|all, limit| format!("{all}, {limit}"));
            Some(Standing { row, commit: report.commit, is_stale, scope, created: report.created })
        };
        let own = self.reports().flatten().find_map(|(_, report)| standing(report, true));
        own.or_else(|| standing(Report::read(&self.built_in_result(model)).ok()?, false))
    }

    pub(crate) fn commit(&self) -> Option<String> {
        Repository(self.root.clone()).head()
    }

    pub(crate) fn task_folders(&self) -> [PathBuf; 2] {
        [self.root.join(".zizou/evals/tasks"), self.root.join("evals/tasks")]
    }

    fn has_own_suite(&self) -> bool {
        self.root.join("evals/tasks").is_dir()
    }

    fn path_of(&self, kind: EvalFolder) -> PathBuf {
        self.root.join(match (kind, self.has_own_suite()) {
            (EvalFolder::Tasks, true) => "evals/tasks",
            (EvalFolder::Reports, true) => "evals/reports",
            (EvalFolder::Artifacts, true) => "evals/.artifacts",
            (EvalFolder::Tasks, false) => ".zizou/evals/tasks",
            (EvalFolder::Reports, false) => PRIVATE_REPORTS,
            (EvalFolder::Artifacts, false) => ".zizou/evals/artifacts",
        })
    }

    pub(crate) fn make(&self, kind: EvalFolder) -> Result<PathBuf, EvalError> {
        let folder = self.path_of(kind);
        if !self.has_own_suite() {
            project_folder(&self.root, "evals").at(&folder)?;
        }
        fs::create_dir_all(&folder).at(&folder)?;
        if matches!(kind, EvalFolder::Artifacts) && !folder.join(".gitignore").exists() {
            save_atomically(&folder.join(".gitignore"), b"*\n").at(&folder)?;
        }
        Ok(folder)
    }

    fn built_in_result(&self, model: &str) -> PathBuf {
        self.settings.state_folder.join("evals").join(format!("{}.json", project_key(model.as_ref())))
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let own = [
            self.path_of(EvalFolder::Reports),
            self.path_of(EvalFolder::Artifacts),
            self.settings.state_folder.clone(),
            std::env::temp_dir(),
        ];
        Fingerprint::of(&self.root, &own)
    }
}
