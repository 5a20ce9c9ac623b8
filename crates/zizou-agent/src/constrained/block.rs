//! A file's text inside a fenced code block.

use std::path::Path;

use super::language::Language;

pub(super) const FENCE: &str = "```";

pub(super) fn fenced(path: &Path, text: &str) -> String {
    format!("{FENCE}{}\n{}\n{FENCE}", Language::of(path).label(), text.trim_end_matches('\n'))
}

/// The file in a reply. The reply may begin inside the block, since it was asked to, or open one itself.
/// With `may_hold_fences`, the block runs to the last fence that has no partner.
pub(super) fn unfenced(reply: &str, was_opened: bool, may_hold_fences: bool) -> String {
    let lines: Vec<_> = reply.lines().collect();
    let is_fence = |line: &&str| line.starts_with(FENCE);
    let first_fence = lines.iter().position(is_fence);
    let opens_itself = first_fence.is_some_and(|at| {
        let is_labelled = !lines[at].trim_matches(['`', ' ']).is_empty();
        !was_opened || lines[..at].iter().all(|line| line.trim().is_empty()) || (is_labelled && !may_hold_fences)
    });
    let inside = &lines[first_fence.filter(|_| opens_itself).map_or(0, |at| at + 1)..];

    let fences: Vec<_> = (0..inside.len()).filter(|at| is_fence(&inside[*at])).collect();
    let end = if may_hold_fences { fences.last().filter(|_| fences.len() % 2 == 1) } else { fences.first() };
    let text = inside[..end.copied().unwrap_or(inside.len())].join("\n");
    let text = text.trim_start_matches('\n').trim_end();
    if text.is_empty() { String::new() } else { format!("{text}\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_block_is_found_however_the_server_treats_the_opening() {
        for reply in
            ["x = 1", "x = 1\n```\nThat is all.", "```python\nx = 1\n```", "Here:\n```python\nx = 1\n```\nDone."]
        {
            assert_eq!(unfenced(reply, true, false), "x = 1\n", "{reply}");
        }
    }

    #[test]
    fn a_document_keeps_its_own_blocks() {
        let document = "# Use\n```sh\nmake\n```\nMore.\n";
        assert_eq!(unfenced(&format!("{document}```\nDone."), true, true), document);
        assert_eq!(unfenced(document, true, true), document);
    }
}
