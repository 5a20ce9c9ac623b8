//! A call's source text, as a fenced code block.
//!
//! A Markdown parser would not do: a reply may begin inside the block, and models close a long fence with a short one.

use std::path::Path;

use crate::{Message, ToolCall, ToolSpec};

const SHORTEST_FENCE: usize = 3;
/// The kinds of file that are expected to hold fences of their own.
const DOCUMENTS: [&str; 4] = ["md", "mdx", "markdown", "text"];

/// The text that one call carries, or one file.
#[derive(Debug)]
pub struct Block<'a> {
    pub(super) argument: &'a str,
    /// The file that the call names, or else the tool.
    pub(super) subject: String,
    /// What follows the opening fence: the file's extension.
    label: String,
    /// The tool's own words for the argument.
    description: &'a str,
}

/// A line that opens or closes a block.
struct FenceLine<'a> {
    width: usize,
    label: &'a str,
}

impl<'a> Block<'a> {
    /// `None` if the call's tool takes no text.
    pub(super) fn of(call: &ToolCall, tools: &'a [ToolSpec]) -> Option<Self> {
        let tool = tools.iter().find(|tool| tool.answers_to(&call.name))?;
        let argument = tool.text_argument.as_deref()?;
        let path = call.arguments.as_object()?.get("path").and_then(|path| path.as_str());
        Some(Self {
            argument,
            description: tool.parameters["properties"][argument]["description"].as_str().unwrap_or_default(),
            subject: path.unwrap_or(&tool.name).to_owned(),
            ..Self::for_file(Path::new(path.unwrap_or_default()))
        })
    }

    /// The text of the file at `path`, or a part of it.
    pub fn for_file(path: &Path) -> Self {
        let extension = path.extension().and_then(|extension| extension.to_str());
        let extension = extension.filter(|extension| extension.chars().all(char::is_alphanumeric));
        let label = extension.filter(|extension| !matches!(*extension, "" | "txt")).unwrap_or("text").to_lowercase();
        Self { argument: "", subject: path.display().to_string(), label, description: "" }
    }

    /// A fence for text that is still to be written, longer than any that the model could be copying.
    pub(super) fn fence_for(&self, history: &[Message]) -> String {
        let mut longest = 0;
        for message in history {
            longest = longest.max(longest_run(&message.text()));
            if let Message::Assistant(said) = message {
                let texts = said.calls.iter().filter_map(|call| call.arguments[self.argument].as_str());
                longest = texts.map(longest_run).fold(longest, usize::max);
            }
        }
        self.fence_past(longest)
    }

    /// A fence that `text` cannot close.
    pub fn fence_around(&self, text: &str) -> String {
        self.fence_past(longest_run(text))
    }

    fn fence_past(&self, longest: usize) -> String {
        let shortest = SHORTEST_FENCE + usize::from(self.is_document());
        "`".repeat(shortest.max(longest + 1))
    }

    /// The line that opens the block.
    pub fn opening(&self, fence: &str) -> String {
        format!("{fence}{}\n", self.label)
    }

    pub(super) fn question(&self, fence: &str) -> String {
        let Self { argument, subject, label, description } = self;
        let request = format!("Write the complete {argument} for {subject}. {description}");
        format!("{} Reply with nothing but one code block that opens with {fence}{label}", request.trim_end())
    }

    /// The text in a reply, or `None` if it holds no block.
    ///
    /// Where the block `was_opened` for the model, the reply begins inside it, unless the server ignored the opening or
    /// sent it back.
    pub fn read(&self, reply: &str, fence: &str, was_opened: bool) -> Option<String> {
        let lines: Vec<_> = reply.split_inclusive('\n').collect();
        let (inside, width) = match self.own_opening(&lines, fence.len(), was_opened) {
            Some((position, width)) => (&lines[position + 1..], width),
            None if was_opened => (lines.as_slice(), fence.len()),
            None => return None,
        };
        let may_hold_fences = fence.len() > SHORTEST_FENCE;
        let mut text = inside[..closing(inside, width, may_hold_fences)].concat();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Some(text)
    }

    /// The position and width of the fence with which the reply opens the block itself.
    fn own_opening(&self, lines: &[&str], width: usize, was_opened: bool) -> Option<(usize, usize)> {
        let (position, first) = fence_lines(lines).next()?;
        let is_documents_own = self.is_document() && first.width < width && !DOCUMENTS.contains(&first.label);
        let lines_before = lines[..position].iter().filter(|line| !line.trim().is_empty()).count();
        let follows_a_lead_in = lines_before == 1 && !first.label.is_empty();
        let opens = !was_opened || (!is_documents_own && (lines_before == 0 || follows_a_lead_in));
        opens.then_some((position, first.width))
    }

    fn is_document(&self) -> bool {
        DOCUMENTS.contains(&self.label.as_str())
    }
}

/// How many of `lines` lie before the end of a block that was opened with `width` backticks.
fn closing(lines: &[&str], width: usize, may_hold_fences: bool) -> usize {
    let fences: Vec<_> = fence_lines(lines).collect();
    let is_certain = |fence: &FenceLine<'_>| {
        !may_hold_fences || (width > SHORTEST_FENCE && fence.width >= width && fence.label.is_empty())
    };
    if let Some((position, _)) = fences.iter().find(|(_, fence)| is_certain(fence)) {
        return *position;
    }
    // The text's own fences come in pairs, so a bare one without a bare partner is the end.
    for pair in fences.chunks(2) {
        let (position, first) = &pair[0];
        let is_paired = pair.get(1).is_some_and(|(_, second)| second.label.is_empty());
        if first.label.is_empty() && !is_paired {
            return *position;
        }
    }
    lines.len()
}

fn fence_lines<'l>(lines: &[&'l str]) -> impl Iterator<Item = (usize, FenceLine<'l>)> {
    lines.iter().copied().enumerate().filter_map(|(position, line)| {
        let rest = line.trim_start_matches('`');
        let fence = FenceLine { width: line.len() - rest.len(), label: rest.trim() };
        (fence.width >= SHORTEST_FENCE && !rest.contains('`')).then_some((position, fence))
    })
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(path: &str, history: &str, reply: &str, was_opened: bool) -> Option<String> {
        let tools = [ToolSpec::new("save", "", json!({})).with_text_argument("content")];
        let block = Block::of(&ToolCall::new("save", json!({"path": path})), &tools).unwrap();
        block.read(reply, &block.fence_for(&[Message::user(history)]), was_opened)
    }

    #[test]
    fn the_block_is_found_however_the_server_treats_the_opening() {
        let replies = [
            "x = 1",
            "x = 1\n```",
            "x = 1\n```\nRun it:\n```sh\npython a.py\n```",
            "```py\nx = 1",
            "```python\nx = 1\n```",
            "Here it is:\n\n```python\nx = 1\n```\nDone.",
        ];
        for reply in replies {
            for history in ["", "an earlier ``` fence"] {
                assert_eq!(read("a.py", history, reply, true).unwrap(), "x = 1\n", "{reply}");
            }
        }
    }

    #[test]
    fn a_file_keeps_its_own_fences() {
        let document = "# Use\n```sh\nmake\n```\nOr:\n```\nninja\n```\n";
        for (before, after) in [("", ""), ("", "````\nDone."), ("", "```\nDone."), ("```markdown\n", "```")] {
            assert_eq!(read("README.md", "", &format!("{before}{document}{after}"), true).unwrap(), document);
        }
        let code = "HELP = '''\nRun:\n```sh\nmake\n```\n'''\n";
        assert_eq!(read("a.py", code, code, true).unwrap(), code);
    }

    #[test]
    fn the_text_keeps_its_blank_lines_and_may_be_empty() {
        assert_eq!(read("a.py", "", "\n\tx = 1  \r\n\n```", true).unwrap(), "\n\tx = 1  \r\n\n");
        assert_eq!(read("__init__.py", "", "```", true).unwrap(), "");
    }

    #[test]
    fn prose_is_not_taken_for_a_file() {
        assert_eq!(read("a.py", "", "I cannot write that.", false), None);
    }
}
