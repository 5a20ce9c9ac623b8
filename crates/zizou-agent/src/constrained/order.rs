//! The order of a small model's plan. It lists steps as the request does, and makes each depend on the one before.

use std::path::Path;

use serde_json::Value;

use super::wording::{Wording, is_among};

const BORROWING: &str = "from import imports importing use uses using require requires calls";

/// Where the steps or the request say whose files they use, that replaces the dependencies that the model gave.
pub(super) fn follow_imports(steps: &mut [Value], request: &str) {
    let sentences: Vec<_> = request.lines().flat_map(|line| line.split(". ")).map(Wording::of).collect();
    let module = |step: &Value| Some(Path::new(step["files"][0].as_str()?).file_stem()?.to_str()?.to_owned());
    let needs = |step: &Value| -> Vec<Value> {
        let details = Wording::of(step["details"].as_str().unwrap_or_default());
        // A sentence that names several files may say anything of any of them.
        let is_about_it = |sentence: &&Wording| sentence.file_names().eq(step["files"][0].as_str());
        let said = sentences.iter().filter(is_about_it).chain([&details]);
        let words: Vec<_> = said.flat_map(Wording::tokens).filter(|word| *word != "the").collect();
        let is_used = |name: &str| {
            words.windows(2).any(|pair| is_among(BORROWING, pair[0]) && pair[1].split('.').next() == Some(name))
        };
        let others = steps.iter().filter(|other| module(other) != module(step));
        others
            .filter(|other| module(other).is_some_and(|name| is_used(&name)))
            .map(|other| other["id"].clone())
            .collect()
    };
    let needs: Vec<_> = steps.iter().map(needs).collect();
    if needs.iter().any(|ids| !ids.is_empty()) {
        for (step, ids) in steps.iter_mut().filter_map(Value::as_object_mut).zip(needs) {
            step.insert("dependsOn".to_owned(), ids.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_step_depends_on_the_file_that_it_uses() {
        let mut steps = [
            json!({"id": "1", "files": ["app.js"], "details": "Shows the user, which it gets from db.js."}),
            json!({"id": "2", "files": ["db.js"], "details": "Holds users for the app.", "dependsOn": ["1"]}),
            json!({"id": "3", "files": ["config.js"], "details": "The settings.", "dependsOn": ["2"]}),
        ];
        follow_imports(&mut steps, "Make db.js, which reads its address from config. Add the rest.");
        assert_eq!(steps.map(|step| step["dependsOn"].clone()), [json!(["2"]), json!(["3"]), json!([])]);
    }
}
