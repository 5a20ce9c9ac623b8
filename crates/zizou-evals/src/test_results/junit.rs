//! JUnit's XML, which pytest, Vitest, Mocha, node:test and most other runners can write.

use std::sync::LazyLock;

use regex::Regex;
use roxmltree::{Document, Node};

use super::{Outcome, full_name};

/// node:test gives every test this class, and says where it is by nesting its suites.
const NO_CLASS: &str = "test";

/// Runners copy colour codes into their messages, and XML allows no control characters.
static CONTROL_CHARACTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(x0*1[0-9a-f]|x0*[0-8bcef]|27);").expect("the pattern is valid")
});

pub(super) fn parse(report: &str) -> Vec<(String, Outcome)> {
    let report = CONTROL_CHARACTER.replace_all(report, "");
    let Ok(document) = Document::parse(report.trim_start()) else { return Vec::new() };
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    cases.map(|case| (name(case), outcome(case))).collect()
}

fn name(case: Node<'_, '_>) -> String {
    let mut parts = vec![case.attribute("name").unwrap_or_default()];
    match case.attribute("classname") {
        Some(class) if class != NO_CLASS => parts.push(class),
        _ => {
            let suites = case.ancestors().filter(|node| node.has_tag_name("testsuite"));
            parts.extend(suites.filter_map(|suite| suite.attribute("name")));
        }
    }
    full_name(parts.into_iter().rev())
}

fn outcome(case: Node<'_, '_>) -> Outcome {
    let child = |tag| case.children().find(|child| child.has_tag_name(tag));
    match child("failure").or_else(|| child("error")) {
        Some(failure) => {
            let text = failure.text().map(str::trim).filter(|text| !text.is_empty());
            Outcome::Failed(text.or(failure.attribute("message")).unwrap_or_default().to_owned())
        }
        None if child("skipped").is_some() => Outcome::Skipped,
        None => Outcome::Passed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colour_code_in_one_message_does_not_cost_the_other_results() {
        let report = "<testsuite name='s'><testcase name='a'/>\
            <testcase name='b'><error>&#x1B;[31mno\x1b</error></testcase></testsuite>";
        let failed = Outcome::Failed("[31mno".to_owned());
        assert_eq!(parse(report), [("s > a".to_owned(), Outcome::Passed), ("s > b".to_owned(), failed)]);
    }
}
