//! The events that `go test -json` prints.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::{Outcome, full_name};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    /// Empty in an event of the whole package.
    test: String,
    output: String,
}

pub(super) fn parse(report: &str) -> Vec<(String, Outcome)> {
    let mut outcomes = Vec::new();
    let mut outputs: HashMap<String, String> = HashMap::new();
    let mut build_output = String::new();
    let mut with_failed_tests = HashSet::new();
    for event in report.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        let name = full_name([event.package.as_str(), &event.test]);
        let is_of_test = !event.test.is_empty();
        match event.action.as_str() {
            "output" => outputs.entry(name).or_default().push_str(&event.output),
            "build-output" => build_output.push_str(&event.output),
            "pass" if is_of_test => outcomes.push((name, Outcome::Passed)),
            "skip" if is_of_test => outcomes.push((name, Outcome::Skipped)),
            "fail" if is_of_test => {
                let output = outputs.remove(&name).unwrap_or_default();
                outcomes.push((name, Outcome::Failed(output)));
                with_failed_tests.insert(event.package);
            }
            // It did not build, or it crashed outside any test.
            "fail" if !with_failed_tests.contains(&event.package) => {
                let output = std::mem::take(&mut build_output) + &outputs.remove(&name).unwrap_or_default();
                outcomes.push((name, Outcome::Failed(output)));
            }
            _ => {}
        }
    }
    outcomes
}
