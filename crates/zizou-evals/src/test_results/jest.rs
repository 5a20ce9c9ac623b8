//! What `jest --json` writes.

use serde::Deserialize;

use super::{Outcome, full_name};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Report {
    test_results: Vec<TestFile>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TestFile {
    name: String,
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Vec<String>,
}

pub(super) fn parse(report: &str) -> Vec<(String, Outcome)> {
    let report: Report = serde_json::from_str(report).unwrap_or_default();
    let mut outcomes = Vec::new();
    for file in report.test_results {
        // A file that cannot be loaded has no tests, and only a message.
        if file.assertion_results.is_empty() && !file.message.is_empty() {
            outcomes.push((file.name.clone(), Outcome::Failed(file.message)));
        }
        for test in file.assertion_results {
            let parts = [&file.name].into_iter().chain(&test.ancestor_titles).chain([&test.title]);
            let outcome = match test.status.as_str() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed(test.failure_messages.join("\n")),
                _ => Outcome::Skipped,
            };
            outcomes.push((full_name(parts.map(String::as_str)), outcome));
        }
    }
    outcomes
}
