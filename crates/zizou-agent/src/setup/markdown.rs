//! The parts of a Markdown text that are not meant to be followed: its code and its comments.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// Where the blocks of code are.
pub(super) fn code_blocks(text: &str) -> Vec<Range<usize>> {
    ranges(text, |event| matches!(event, Event::Start(Tag::CodeBlock(_))))
}

/// The word after each `@` that begins a word outside code.
pub(super) fn imports(text: &str) -> Vec<&str> {
    if !text.contains('@') {
        return Vec::new();
    }
    let code = ranges(text, |event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let is_import = |at: &usize| {
        let begins_word =
            text[..*at].chars().next_back().is_none_or(|last| last.is_whitespace() || "(*".contains(last));
        let block = code.partition_point(|range| range.end <= *at);
        begins_word && !code.get(block).is_some_and(|range| range.contains(at))
    };
    let starts = text.match_indices('@').map(|(at, _)| at).filter(is_import);
    let words = starts.filter_map(|at| text[at + 1..].split([' ', '\t', '\n', '#', '@']).next());
    words
        .map(|word| word.trim_end_matches([',', '.', ';', ':', '!', '?', ')', '*']))
        .filter(|word| !word.is_empty())
        .collect()
}

/// `text` without its blocks of HTML comment, which are notes for people.
pub(super) fn without_comments(text: &str) -> String {
    if !text.contains("<!--") {
        return text.to_owned();
    }
    let mut kept = String::new();
    let mut copied = 0;
    for block in ranges(text, |event| matches!(event, Event::Start(Tag::HtmlBlock))) {
        let html = &text[block.clone()];
        if let Some(end) = html.find("-->").filter(|_| html.trim_start().starts_with("<!--")) {
            kept += &text[copied..block.start];
            copied = block.start + end + "-->".len();
        }
    }
    kept + &text[copied..]
}

fn ranges(text: &str, is_wanted: impl Fn(&Event<'_>) -> bool) -> Vec<Range<usize>> {
    Parser::new(text).into_offset_iter().filter(|(event, _)| is_wanted(event)).map(|(_, range)| range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_addresses_import_nothing() {
        let text = "@a.md, (@~/b.md#part) me@c.md `see @d.md`\n\n```\n@e.md\n```\n- @f.md.\n";
        assert_eq!(imports(text), ["a.md", "~/b.md", "f.md"]);
    }

    #[test]
    fn a_comment_goes_unless_it_is_in_code() {
        assert_eq!(without_comments("a\n\n<!-- x\ny -->b\n```\n<!-- z -->\n```"), "a\n\nb\n```\n<!-- z -->\n```");
    }
}
