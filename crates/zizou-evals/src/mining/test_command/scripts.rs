//! What `npm test` really runs. A test script often lints and checks types too, and neither is a test.

use serde_json::Value;

use super::runners::Invocation;
use super::steps::{self, Step};

const PACKAGE_MANAGERS: [&str; 4] = ["bun", "npm", "pnpm", "yarn"];
const MAX_NESTING: usize = 8;
/// For a script that hides its runner behind a wrapper, each runner's package and command.
const RUNNER_PACKAGES: [(&str, &[&str]); 3] =
    [("vitest", &["vitest", "run"]), ("jest", &["jest"]), ("mocha", &["mocha"])];

/// A `package.json`.
pub(super) struct Package(Value);

impl Package {
    pub(super) fn parse(text: &str) -> Self {
        Self(serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default())
    }

    /// The builds and test runners behind `step`, if it runs a script of this package that has a known runner.
    pub(super) fn resolve(&self, step: &Step) -> Option<Vec<Step>> {
        let script = self.script_of(step)?;
        let steps = self.expand(script, MAX_NESTING);
        if steps.iter().any(|step| Invocation::of(step).is_some()) {
            return Some(steps);
        }
        let depends_on =
            |name: &str| ["devDependencies", "dependencies"].iter().any(|list| self.0[list][name].is_string());
        let (_, command) = RUNNER_PACKAGES.iter().find(|(name, _)| depends_on(name))?;
        Some([steps, vec![command.iter().map(|word| (*word).to_owned()).collect()]].concat())
    }

    /// The name of the script that `step` runs with no further arguments.
    fn script_of<'s>(&self, step: &'s Step) -> Option<&'s str> {
        let name = match step.as_slice() {
            [manager, name] if PACKAGE_MANAGERS.contains(&manager.as_str()) && manager != "bun" => name,
            [manager, run, name] if PACKAGE_MANAGERS.contains(&manager.as_str()) && run == "run" => name,
            _ => return None,
        };
        self.0["scripts"][name].is_string().then_some(name)
    }

    fn expand(&self, script: &str, nesting: usize) -> Vec<Step> {
        let lines = [format!("pre{script}"), script.to_owned()].map(|name| self.0["scripts"][name].as_str());
        let mut kept = Vec::new();
        for step in lines.into_iter().flatten().filter_map(steps::split).flatten() {
            match self.script_of(&step) {
                Some(inner) if inner.starts_with("build") || inner.starts_with("compile") => {
                    kept.push(vec!["npm".to_owned(), "run".to_owned(), inner.to_owned()]);
                }
                Some(inner) if nesting > 0 && inner != script => kept.extend(self.expand(inner, nesting - 1)),
                None if Invocation::of(&step).is_some() || is_compilation(&step) => kept.push(step),
                _ => {}
            }
        }
        kept
    }
}

fn is_compilation(step: &Step) -> bool {
    step[0] == "tsc" && !step.iter().any(|word| word == "--noEmit")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_builds_and_runners_are_left_of_a_script() {
        for (package, expected) in [
            (json!({"scripts": {"test": "pnpm lint && vitest run", "lint": "eslint ."}}), Some("vitest run")),
            (json!({"scripts": {"test": "tsc --noEmit && npm run unit", "unit": "jest src"}}), Some("jest src")),
            (
                json!({"scripts": {"pretest": "yarn build", "build": "x", "test": "mocha"}}),
                Some("npm run build; mocha"),
            ),
            (json!({"scripts": {"test": "wrapper test"}, "devDependencies": {"vitest": "4"}}), Some("vitest run")),
            (json!({"scripts": {"test": "npm run again", "again": "npm test"}}), None),
            (json!({"scripts": {"test": "tape test.js"}}), None),
        ] {
            let steps = Package(package).resolve(&vec!["npm".to_owned(), "test".to_owned()]);
            let line = steps.map(|steps| steps.iter().map(|step| step.join(" ")).collect::<Vec<_>>().join("; "));
            assert_eq!(line.as_deref(), expected);
        }
    }
}
