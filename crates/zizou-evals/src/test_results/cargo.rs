//! What `cargo test` prints. Its test harness has no other format on stable Rust.

use std::collections::HashMap;

use super::{Outcome, full_name};

/// Documentation tests are left out: they are part of the source, and their names hold line numbers.
pub(super) fn parse(report: &str) -> Vec<(String, Outcome)> {
    let mut outcomes = Vec::new();
    let mut messages: HashMap<String, String> = HashMap::new();
    let mut target = None;
    let mut quoted_test = None;
    for line in report.lines() {
        if let Some(running) = line.strip_prefix("     Running ") {
            target = target_name(running);
            quoted_test = None;
        } else if line.starts_with("   Doc-tests ") {
            target = None;
        }
        let Some(target) = &target else { continue };
        if let Some(test) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            quoted_test = Some(full_name([target.as_str(), test]));
        } else if line == "failures:" {
            quoted_test = None;
        } else if let Some(name) = &quoted_test {
            messages.entry(name.clone()).or_default().extend([line, "\n"]);
        } else if let Some((test, result)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ")) {
            let outcome = match result {
                "ok" => Outcome::Passed,
                "FAILED" => Outcome::Failed(String::new()),
                _ => Outcome::Skipped,
            };
            outcomes.push((full_name([target.as_str(), test.trim_end_matches(" - should panic")]), outcome));
        }
    }
    for (name, outcome) in &mut outcomes {
        if let Outcome::Failed(message) = outcome {
            *message = messages.remove(name).unwrap_or_default();
        }
    }
    outcomes
}

/// `cart src/lib.rs`, from `unittests src/lib.rs (target/debug/deps/cart-5d41402a)`.
fn target_name(running: &str) -> Option<String> {
    let (source, program) = running.trim_start_matches("unittests ").split_once(" (")?;
    let (name, _hash) = program.rsplit('/').next()?.rsplit_once('-')?;
    Some(format!("{name} {source}"))
}
