//! The text of a patch, as GPT models are trained to write it.

use std::iter::{Enumerate, Peekable};
use std::path::PathBuf;
use std::str::Lines;

use crate::ToolError;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Add { path: PathBuf, text: String },
    Delete { path: PathBuf },
    Update { path: PathBuf, move_to: Option<PathBuf>, hunks: Vec<Hunk> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Hunk {
    /// Lines to find first, each after the one before.
    pub(super) anchors: Vec<String>,
    pub(super) lines: Vec<Line>,
    pub(super) is_at_end: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Line {
    Kept(String),
    Removed(String),
    Added(String),
}

/// Whatever stands around the two markers, such as a code fence or a shell's heredoc, is passed over.
pub(super) fn parse(patch: &str) -> Result<Vec<Operation>, ToolError> {
    let mut parser = Parser { lines: patch.trim_start_matches('\u{feff}').lines().enumerate().peekable() };
    if !parser.lines.any(|(_, line)| line.trim() == BEGIN) {
        return Err(ToolError::new(format!("BAD_PATCH: it must begin with the line `{BEGIN}`")));
    }
    let mut operations = Vec::new();
    while let Some((index, line)) = parser.lines.next() {
        match line.trim() {
            "" => {}
            END if operations.is_empty() => return Err(ToolError::new("BAD_PATCH: it names no file")),
            END if parser.lines.any(|(_, line)| line.trim_start().starts_with("*** ") && line.trim() != END) => {
                return Err(ToolError::new(format!("BAD_PATCH: more follows `{END}`; send one patch")));
            }
            END => return Ok(operations),
            header => operations.push(parser.operation(index, header)?),
        }
    }
    Err(ToolError::new(format!("BAD_PATCH: it must end with the line `{END}`")))
}

struct Parser<'p> {
    lines: Peekable<Enumerate<Lines<'p>>>,
}

impl<'p> Parser<'p> {
    fn operation(&mut self, index: usize, header: &str) -> Result<Operation, ToolError> {
        let path_after = |marker| path_in(header, marker);
        if let Some(path) = path_after(ADD) {
            Ok(Operation::Add { path, text: self.added_text()? })
        } else if let Some(path) = path_after(DELETE) {
            Ok(Operation::Delete { path })
        } else if let Some(path) = path_after(UPDATE) {
            let moved = self.lines.next_if(|(_, line)| path_in(line, MOVE).is_some());
            let move_to = moved.and_then(|(_, line)| path_in(line, MOVE));
            let hunks = self.hunks()?;
            if hunks.is_empty() && move_to.is_none() {
                return Err(bad_line(index, "has no changes after it"));
            }
            Ok(Operation::Update { path, move_to, hunks })
        } else {
            Err(bad_line(index, &format!("should be `{ADD} PATH`, `{UPDATE} PATH`, `{DELETE} PATH` or `{END}`")))
        }
    }

    /// The lines up to the next header. Blank lines before that header only separate.
    fn body(&mut self) -> Vec<(usize, &'p str)> {
        let is_body = |(_, line): &(usize, &str)| !line.starts_with("*** ") || line.trim_end() == END_OF_FILE;
        let mut body: Vec<_> = std::iter::from_fn(|| self.lines.next_if(is_body)).collect();
        while body.pop_if(|(_, line)| line.is_empty()).is_some() {}
        body
    }

    fn added_text(&mut self) -> Result<String, ToolError> {
        let mut text = String::new();
        for (index, line) in self.body() {
            match line.strip_prefix('+') {
                Some(content) => text += content,
                None if line.is_empty() => {}
                None if line.trim_end() == END_OF_FILE => continue,
                None => return Err(bad_line(index, "is part of a new file, and must begin with `+`")),
            }
            text.push('\n');
        }
        Ok(text)
    }

    fn hunks(&mut self) -> Result<Vec<Hunk>, ToolError> {
        let mut hunks = Vec::new();
        let mut hunk = Hunk::default();
        for (index, line) in self.body() {
            let content = || line[1..].to_owned();
            match line.as_bytes() {
                [b'@', b'@', ..] => {
                    if !hunk.lines.is_empty() {
                        hunks.push(std::mem::take(&mut hunk));
                    }
                    hunk.anchors.extend(anchor_in(&line[2..]));
                }
                [] => hunk.lines.push(Line::Kept(String::new())),
                [b' ', ..] => hunk.lines.push(Line::Kept(content())),
                [b'-', ..] => hunk.lines.push(Line::Removed(content())),
                [b'+', ..] => hunk.lines.push(Line::Added(content())),
                _ if line.trim_end() == END_OF_FILE => hunk.is_at_end = true,
                _ => return Err(bad_line(index, "must begin with a space, `-`, `+` or `@@`")),
            }
        }
        hunks.extend(Some(hunk).filter(|last| !last.lines.is_empty()));
        Ok(hunks)
    }
}

fn path_in(line: &str, marker: &str) -> Option<PathBuf> {
    Some(line.strip_prefix(marker)?.trim()).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The line numbers of a unified diff, as in `@@ -1,3 +1,4 @@`, are no line to look for.
fn anchor_in(header: &str) -> Option<String> {
    let is_numbers = header.trim_start().starts_with('-') && header.contains("@@");
    Some(header.trim().to_owned()).filter(|anchor| !anchor.is_empty() && !is_numbers)
}

fn bad_line(index: usize, problem: &str) -> ToolError {
    ToolError::new(format!("BAD_PATCH: line {} {problem}", index + 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn written(operations: &[Operation]) -> String {
        let mut lines = vec![BEGIN.to_owned()];
        for operation in operations {
            match operation {
                Operation::Add { path, text } => {
                    lines.push(format!("{ADD} {}", path.display()));
                    lines.extend(text.lines().map(|line| format!("+{line}")));
                }
                Operation::Delete { path } => lines.push(format!("{DELETE} {}", path.display())),
                Operation::Update { path, move_to, hunks } => {
                    lines.push(format!("{UPDATE} {}", path.display()));
                    lines.extend(move_to.iter().map(|path| format!("{MOVE} {}", path.display())));
                    lines.extend(hunks.iter().flat_map(written_hunk));
                }
            }
        }
        format!("{}\n{END}\n", lines.join("\n"))
    }

    fn written_hunk(hunk: &Hunk) -> Vec<String> {
        let mut lines = vec!["@@".to_owned()];
        lines.extend(hunk.anchors.iter().map(|anchor| format!("@@ {anchor}")));
        lines.extend(hunk.lines.iter().map(|line| match line {
            Line::Kept(text) => format!(" {text}"),
            Line::Removed(text) => format!("-{text}"),
            Line::Added(text) => format!("+{text}"),
        }));
        lines.extend(hunk.is_at_end.then(|| END_OF_FILE.to_owned()));
        lines
    }

    /// Often something that would be a marker, if it were not for the character before it.
    fn text() -> impl Strategy<Value = String> {
        prop_oneof!["[é a+*@-]{0,6}", prop::sample::select(vec![END, BEGIN, END_OF_FILE, "@@"]).prop_map(String::from)]
    }

    fn operation() -> impl Strategy<Value = Operation> {
        let path = || "[a-z]([a-z /]{0,5}[a-z])?".prop_map(PathBuf::from);
        let line =
            prop_oneof![text().prop_map(Line::Kept), text().prop_map(Line::Removed), text().prop_map(Line::Added)];
        let hunk = (prop::collection::vec("[a-z]{1,4}", 0..3), prop::collection::vec(line, 1..5), any::<bool>());
        let hunk = hunk.prop_map(|(anchors, lines, is_at_end)| Hunk { anchors, lines, is_at_end });
        let file =
            prop::collection::vec(text(), 0..4).prop_map(|lines| lines.into_iter().map(|line| line + "\n").collect());
        prop_oneof![
            (path(), file).prop_map(|(path, text)| Operation::Add { path, text }),
            path().prop_map(|path| Operation::Delete { path }),
            (path(), prop::option::of(path()), prop::collection::vec(hunk, 1..3))
                .prop_map(|(path, move_to, hunks)| Operation::Update { path, move_to, hunks }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_written_is_read_back(operations in prop::collection::vec(operation(), 1..4)) {
            let patch = written(&operations);
            for variant in [patch.clone(), patch.replace('\n', "\r\n"), format!("\u{feff}```\n{patch}```\n")] {
                prop_assert_eq!(&parse(&variant).unwrap(), &operations);
            }
        }

        #[test]
        fn a_patch_that_was_cut_off_is_refused(operations in prop::collection::vec(operation(), 1..4), at in any::<prop::sample::Index>()) {
            let patch = written(&operations);
            let cut = patch.floor_char_boundary(at.index(patch.len() - 1));
            prop_assert!(parse(&patch[..cut]).is_err());
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        let error = parse("*** Begin Patch\n*** Update File: a\n one\ntwo\n*** End Patch").unwrap_err();
        assert_eq!(error.to_string(), "BAD_PATCH: line 4 must begin with a space, `-`, `+` or `@@`");
        assert!(parse(&"*** Begin Patch\n*** Delete File: a\n*** End Patch\n".repeat(2)).is_err());
    }
}
