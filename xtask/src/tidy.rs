//! The rules of the repository that no compiler checks.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use xtask::{metadata, root};

use crate::circles;

/// Each crate, and those that it may depend on.
const LAYERS: [(&str, &[&str]); 13] = [
    ("zizou", &["zizou-tui", "zizou-acp", "zizou-agent"]),
    ("zizou-eval", &["zizou-evals", "zizou-agent"]),
    ("zizou-tui", &["zizou-evals", "zizou-agent"]),
    ("zizou-acp", &["zizou-agent"]),
    ("zizou-evals", &["zizou-agent", "zizou-eval-tasks"]),
    ("zizou-agent", &["zizou-tools", "zizou-providers", "zizou-journal", "zizou-ledger"]),
    ("zizou-tools", &["zizou-journal"]),
    ("zizou-providers", &["zizou-ledger"]),
    ("zizou-journal", &[]),
    ("zizou-ledger", &[]),
    ("zizou-eval-tasks", &[]),
    ("zizou-testkit", &[]),
    ("xtask", &[]),
];
const MAX_SOURCE_LINES: usize = 600;
const VAGUE_NAMES: [&str; 5] = ["util", "utils", "helpers", "common", "misc"];

pub(crate) fn run() -> Result<()> {
    let mut problems = Vec::new();
    for package in metadata()?["packages"].as_array().into_iter().flatten() {
        problems.extend(wrong_edges(package));
        problems.extend(missing_files(package));
        problems.extend(module_circles(package)?);
    }
    for path in files(root())? {
        let name = path.strip_prefix(root())?.display();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("rs") if fs::read_to_string(&path)?.lines().count() > MAX_SOURCE_LINES => {
                problems.push(format!("{name} is over {MAX_SOURCE_LINES} lines; split it"));
            }
            Some("rs") if VAGUE_NAMES.iter().any(|vague| path.with_extension("").ends_with(vague)) => {
                problems.push(format!("{name} should be named for its one job"));
            }
            Some("md") => {
                let text = fs::read_to_string(&path)?;
                let broken = local_links(&text).filter(|link| !path.with_file_name(link).exists());
                problems.extend(broken.map(|link| format!("{name} links to {link}, which does not exist")));
            }
            _ => {}
        }
    }
    ensure!(problems.is_empty(), "the repository is untidy:\n{}", problems.join("\n"));
    Ok(())
}

fn wrong_edges(package: &Value) -> Vec<String> {
    let name = package["name"].as_str().unwrap_or_default();
    let Some((_, allowed)) = LAYERS.iter().find(|(known, _)| *known == name) else {
        return vec![format!("{name} has no place among the layers in xtask/src/tidy.rs")];
    };
    let own = package["dependencies"].as_array().into_iter().flatten().filter(|edge| edge["path"].is_string());
    let targets = own.filter(|edge| edge["kind"] != "dev" || edge["name"] != "zizou-testkit");
    let wrong = targets.filter_map(|edge| edge["name"].as_str()).filter(|target| !allowed.contains(target));
    wrong.map(|target| format!("{name} must not depend on {target}")).collect()
}

fn module_circles(package: &Value) -> Result<Vec<String>> {
    let name = package["name"].as_str().unwrap_or_default();
    let mut problems = Vec::new();
    let targets = package["targets"].as_array().into_iter().flatten();
    for target in targets.filter(|target| target["kind"][0] == "lib" || target["kind"][0] == "bin") {
        let root_file = Path::new(target["src_path"].as_str().unwrap_or_default());
        for circle in circles::find(root_file).with_context(|| format!("cannot look for circles in {name}"))? {
            problems.push(format!("the modules of {name} form a circle: {circle}"));
        }
    }
    Ok(problems)
}

fn missing_files(package: &Value) -> Vec<String> {
    let manifest = Path::new(package["manifest_path"].as_str().unwrap_or_default());
    let wanted = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"].into_iter().filter(|_| package["publish"].is_null());
    let missing = wanted.filter(|file| !manifest.with_file_name(file).is_file());
    missing.map(|file| format!("the package {} lacks {file}", package["name"])).collect()
}

fn local_links(markdown: &str) -> impl Iterator<Item = &str> {
    let targets = markdown.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
    targets.filter(|target| !target.is_empty() && !target.contains("://"))
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        match entry.file_type()?.is_dir() {
            true if name.starts_with('.') || ["target", "reports"].contains(&name.as_str()) => {}
            true => found.extend(files(&entry.path())?),
            false => found.push(entry.path()),
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edge_that_points_up_is_named() {
        let edge = |name, kind: Value| json!({"name": name, "path": "…", "kind": kind});
        let edges =
            [edge("zizou-agent", Value::Null), edge("zizou-journal", Value::Null), edge("zizou-testkit", json!("dev"))];
        let problems = wrong_edges(&json!({"name": "zizou-tools", "dependencies": edges}));
        assert_eq!(problems, ["zizou-tools must not depend on zizou-agent"]);
    }
}
