//! The `Dockerfile` of a task: a toolchain, and the step that installs what the project needs.

use std::fs;
use std::path::Path;

use crate::Task;
use crate::lending::virtualenvs;

const PYTHON_IMAGE: &str = "python:3.12";
/// The programs that a task may need, the file of a project that uses them, and an image that has them.
const IMAGES: [(&[&str], &str, &str); 5] = [
    (&["cargo"], "Cargo.toml", "rust:1"),
    (&["go"], "go.mod", "golang:1"),
    (&["node", "npm"], "package.json", "node:22"),
    (&["gradle"], "build.gradle", "gradle:8"),
    (&["mvn"], "pom.xml", "maven:3"),
];
/// For each file that a project may have, what installs its dependencies. Of Node's, only the first counts.
const NODE_INSTALLERS: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "npx --yes corepack pnpm install"),
    ("yarn.lock", "npx --yes corepack yarn install"),
    ("package-lock.json", "npm ci || npm install"),
    ("package.json", "npm install"),
];
const OTHER_INSTALLERS: [(&str, &str); 2] = [("Cargo.toml", "cargo fetch"), ("go.mod", "go mod download")];
const PYTHON_MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];
/// The image has no git history from which a build could tell its version.
const PRETENDED_VERSION: &str = "SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0";

/// `workspace` has the task's first files, and `project` is where a mined task came from.
pub(super) fn dockerfile(task: &Task, workspace: &Path, project: Option<&Path>) -> String {
    let image = image(task, workspace);
    let mut lines = vec![format!("FROM {image}")];
    if task.requires.iter().any(|program| program == "cmake") {
        lines.push("RUN apt-get update && apt-get install -y cmake libboost-all-dev".to_owned());
    }
    if task.tests.is_some() && image != PYTHON_IMAGE {
        lines.push("RUN command -v python3 || (apt-get update && apt-get install -y python3)".to_owned());
    }
    lines.extend(["WORKDIR /app", "COPY workspace/ /app/"].map(str::to_owned));

    let steps = match (&task.setup, project) {
        (Some(setup), _) => vec![setup.clone()],
        (None, Some(project)) if image == PYTHON_IMAGE => python_steps(workspace, project),
        (None, Some(_)) => {
            let is_there = |(file, _): &&(&str, &str)| workspace.join(file).is_file();
            let installers =
                NODE_INSTALLERS.iter().find(is_there).into_iter().chain(OTHER_INSTALLERS.iter().filter(is_there));
            installers.map(|(_, command)| (*command).to_owned()).collect()
        }
        (None, None) => return lines.join("\n") + "\n",
    };
    let sources = ["", "src", "lib"].into_iter().filter(|folder| {
        let folder = workspace.join(folder);
        folder.is_dir() && !folder.join("__init__.py").exists()
    });
    let sources: Vec<_> = sources.map(|folder| format!("/app/{folder}")).collect();
    lines.push(format!("ENV PYTHONPATH={} PATH=/app/.venv/bin:/app/node_modules/.bin:$PATH", sources.join(":")));
    // In JSON, a step may have line breaks and quotes.
    lines.extend(steps.iter().map(|step| format!("RUN {}", serde_json::json!(["bash", "-c", step]))));
    lines.join("\n") + "\n"
}

fn image(task: &Task, workspace: &Path) -> &'static str {
    let is_required = |programs: &[&str]| task.requires.iter().any(|required| programs.contains(&required.as_str()));
    let by_program = IMAGES.iter().find(|(programs, ..)| is_required(programs));
    let by_file = || IMAGES.iter().find(|(_, file, _)| task.requires.is_empty() && workspace.join(file).is_file());
    by_program.or_else(by_file).map_or(PYTHON_IMAGE, |(.., image)| image)
}

/// The very packages that the tests were mined with, or else those that the project declares.
fn python_steps(workspace: &Path, project: &Path) -> Vec<String> {
    let mut steps = vec!["python3 -m venv .venv".to_owned()];
    let pinned = virtualenvs(project).first().map(|environment| installed_packages(environment)).unwrap_or_default();
    let is_package = PYTHON_MANIFESTS.iter().any(|name| workspace.join(name).is_file());
    // A manifest may only configure tools, and the tests find the code without it.
    let install_itself =
        |flags| format!("{PRETENDED_VERSION} pip install {flags} || echo 'The project is no package.'");
    if pinned.is_empty() {
        steps.push("pip install pytest".to_owned());
        let lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
        let lists = lists.into_iter().filter(|name| workspace.join(name).is_file());
        steps.extend(lists.map(|name| format!("pip install -r {name}")));
        steps.extend(is_package.then(|| install_itself("-e '.[test,tests,testing]'")));
    } else {
        let packages = shlex::try_join(pinned.iter().map(String::as_str)).unwrap_or_default();
        steps.push(format!("pip install {packages}"));
        steps.extend(is_package.then(|| install_itself("--no-deps -e .")));
    }
    steps
}

/// `name==version` for each package that came from an index.
fn installed_packages(environment: &Path) -> Vec<String> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let records =
        entries(&environment.join("lib")).flat_map(|python| entries(&python.join("site-packages")).collect::<Vec<_>>());
    let pin = |record: std::path::PathBuf| {
        let (name, version) = record.file_name()?.to_str()?.strip_suffix(".dist-info")?.split_once('-')?;
        (name != "pip" && !record.join("direct_url.json").exists()).then(|| format!("{name}=={version}"))
    };
    let mut packages: Vec<_> = records.filter_map(pin).collect();
    packages.sort();
    packages
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn the_image_installs_what_the_tests_ran_with() {
        let project = Folder::with(&[
            (".venv/lib/python3.12/site-packages/freezegun-1.5.0.dist-info/METADATA", ""),
            (".venv/lib/python3.12/site-packages/cart-2.0.dist-info/direct_url.json", ""),
        ]);
        let file = |task: &Task, files| dockerfile(task, Folder::with(files).path(), Some(project.path()));
        let mut task = Task::named("a");
        assert!(file(&task, &[]).contains(r#""pip install 'freezegun==1.5.0'"]"#), "{}", file(&task, &[]));

        let monorepo = file(&task, &[("package.json", ""), ("pnpm-lock.yaml", "")]);
        assert!(monorepo.starts_with("FROM node:") && monorepo.ends_with("pnpm install\"]\n"), "{monorepo}");

        task.setup = Some("echo \"a\"\nmake".to_owned());
        assert!(file(&task, &[]).ends_with("$PATH\nRUN [\"bash\",\"-c\",\"echo \\\"a\\\"\\nmake\"]\n"));
    }
}
