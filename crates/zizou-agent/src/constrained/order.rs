//! The order of a small model's plan. It lists steps as the request does, and makes each depend on the one before.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::wording::{Wording, is_among};

const BORROWING: &str = "from import imports importing use uses using require requires calls";

/// Where the request or the steps say whose files they use, that replaces the dependencies that the model gave.
pub(super) fn follow_imports(steps: &mut [Value], request: &str) {
    let sentences: Vec<_> = request.lines().flat_map(|line| line.split(". ")).map(Wording::of).collect();
    let details: Vec<_> = steps.iter().map(|step| Wording::of(step["details"].as_str().unwrap_or_default())).collect();
    let by_the_user = steps.iter().enumerate().flat_map(|(position, step)| {
        // A sentence that names several files may say anything of any of them.
        let own = sentences.iter().filter(|sentence| sentence.file_names().eq(step["files"][0].as_str()));
        own.map(move |sentence| (position, sentence))
    });

    // The user's words come first, so that it is the model's which are dropped to avoid a cycle.
    let mut needs = vec![BTreeSet::new(); steps.len()];
    for (user, text) in by_the_user.chain(details.iter().enumerate()) {
        for (used, step) in steps.iter().enumerate() {
            let is_borrowed = module(step).is_some_and(|name| borrows(text, name));
            if is_borrowed && module(step) != module(&steps[user]) && !depends(&needs, used, user) {
                needs[user].insert(used);
            }
        }
    }
    if needs.iter().all(BTreeSet::is_empty) {
        return;
    }
    let ids: Vec<_> = steps.iter().map(|step| step["id"].clone()).collect();
    for (step, needed) in steps.iter_mut().zip(needs) {
        if let Some(step) = step.as_object_mut() {
            step.insert("dependsOn".to_owned(), needed.into_iter().map(|position| ids[position].clone()).collect());
        }
    }
}

fn module(step: &Value) -> Option<&str> {
    Path::new(step["files"][0].as_str()?).file_stem()?.to_str()
}

fn borrows(text: &Wording, module: &str) -> bool {
    let words: Vec<_> = text.tokens().filter(|word| *word != "the").collect();
    words.windows(2).any(|pair| is_among(BORROWING, pair[0]) && pair[1].split('.').next() == Some(module))
}

/// Whether `step` needs `other`, at any distance.
fn depends(needs: &[BTreeSet<usize>], step: usize, other: usize) -> bool {
    let (mut reached, mut open) = (BTreeSet::new(), vec![step]);
    while let Some(next) = open.pop() {
        open.extend(needs[next].iter().filter(|needed| reached.insert(**needed)));
    }
    reached.contains(&other)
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

    #[test]
    fn the_request_outweighs_details_that_would_close_a_cycle() {
        let mut steps = [
            json!({"id": "1", "files": ["db.js"], "details": "Gets the port from app.js."}),
            json!({"id": "2", "files": ["app.js"], "details": "Serves the page."}),
            json!({"id": "3", "files": ["view.js"], "details": "Draws the page."}),
        ];
        follow_imports(&mut steps, "Make app.js, which uses view. Make view.js, which uses db.");
        assert_eq!(steps.map(|step| step["dependsOn"].clone()), [json!([]), json!(["3"]), json!(["1"])]);
    }
}
