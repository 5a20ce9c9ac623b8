//! How every front end words what it shows.

use zizou_journal::Change;
use zizou_tools::{Access, ToolKind};

use crate::approver::Permission;
use crate::outcome::Evidence;

/// What people call a tool. The name that the model knows it by is used only where its kind says nothing.
pub fn tool_title(kind: ToolKind, name: &str) -> String {
    let title = match kind {
        ToolKind::Read => "Read",
        ToolKind::Write => "Write",
        ToolKind::Edit => "Edit",
        ToolKind::Delete => "Delete",
        ToolKind::Find => "Find",
        ToolKind::Search => "Search",
        ToolKind::List => "List",
        ToolKind::Fetch => "Fetch",
        ToolKind::Command => "Run",
        ToolKind::Subagent => "Agent",
        _ => return in_words(name),
    };
    title.to_owned()
}

/// The name of the action in a question about a permission.
pub fn permission_title(permission: &Permission) -> String {
    let kind = match permission.access {
        Access::Command(_) => ToolKind::Command,
        Access::Write(_) if permission.preview.as_ref().is_some_and(|file| file.change == Change::Modified) => {
            ToolKind::Edit
        }
        Access::Write(_) => ToolKind::Write,
        Access::Delete(_) => ToolKind::Delete,
        Access::Read(_) => ToolKind::Read,
        _ => ToolKind::Other,
    };
    tool_title(kind, &permission.tool)
}

/// The badge of a step. Only passing tests earn the word "verified".
pub fn verdict_title(passed: bool, evidence: Evidence) -> &'static str {
    match (passed, evidence) {
        (true, Evidence::TestsPassed) => "Verified: tests passed",
        (true, Evidence::TestsFailed) => "Tests failed",
        (true, Evidence::Reviewed) => "Reviewed: no test ran",
        (true, Evidence::Unchecked) => "Unchecked",
        (false, Evidence::TestsPassed) => "Failed verification, though tests passed",
        (false, Evidence::TestsFailed) => "Failed verification: tests failed",
        (false, Evidence::Reviewed | Evidence::Unchecked) => "Failed verification",
    }
}

/// One answer for each of the planner's questions, as one reply. `None` if all of them are empty.
pub fn numbered_answers(answers: &[String]) -> Option<String> {
    let line = |(number, answer): (usize, &String)| match answer.trim() {
        "" => format!("{number}. (no answer; assume, and say what you assumed)"),
        answer => format!("{number}. {answer}"),
    };
    let lines: Vec<_> = (1..).zip(answers).map(line).collect();
    answers.iter().any(|answer| !answer.trim().is_empty()).then(|| lines.join("\n"))
}

fn in_words(name: &str) -> String {
    match name.split_once("__") {
        Some((server, tool)) => format!("{} ({server})", in_words(tool)),
        None => {
            let words = heck::ToSnakeCase::to_snake_case(name).replace('_', " ");
            let mut letters = words.chars();
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
        }
    }
}

/// `text` as a block of Markdown, in a fence that it cannot close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_goes_by_its_kind_or_else_by_its_name_in_words() {
        assert_eq!(tool_title(ToolKind::Edit, "apply_patch"), "Edit");
        assert_eq!(tool_title(ToolKind::Other, "findTools"), "Find tools");
        assert_eq!(tool_title(ToolKind::Other, "github__create_issue"), "Create issue (github)");
    }

    #[test]
    fn a_fence_is_longer_than_any_inside_it() {
        assert_eq!(fenced("md", "```\nx\n```\n"), "````md\n```\nx\n```\n````");
    }
}
