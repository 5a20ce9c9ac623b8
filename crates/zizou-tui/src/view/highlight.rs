//! Colouring code.

use std::collections::VecDeque;
use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::Span;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// Longer lines are left plain: some grammars take quadratic time.
const MAX_LINE_BYTES: usize = 500;
const MAX_LINES: usize = 1_500;
const REMEMBERED_BLOCKS: usize = 32;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let plain = Style::new();
    let styles = [
        ("comment", plain.dim().italic()),
        ("string", plain.green()),
        ("markup.inserted", plain.green()),
        ("markup.deleted", plain.red()),
        ("markup.heading", plain.bold()),
        ("constant", plain.yellow()),
        ("keyword.operator", plain),
        ("keyword", plain.magenta()),
        ("storage", plain.magenta()),
        ("entity.name", plain.blue()),
        ("support", plain.cyan()),
    ];
    styles.into_iter().filter_map(|(scope, style)| Some((Scope::new(scope).ok()?, style))).collect()
});

/// Remembers where it stopped in recent blocks, so that a streaming one costs only its new lines.
#[derive(Default)]
pub(super) struct Highlighter(VecDeque<Block>);

struct Block {
    language: String,
    source: String,
    lines: Vec<Vec<Span<'static>>>,
    parser: Parser,
}

#[derive(Clone)]
struct Parser(ParseState, ScopeStack);

impl Highlighter {
    /// The spans of each line.
    pub(super) fn lines(&mut self, language: &str, code: &str) -> Vec<Vec<Span<'static>>> {
        let Some(mut block) = self.resume(language, code) else {
            return code.lines().map(|line| vec![Span::raw(line.to_owned())]).collect();
        };
        // The last line may still grow, even if the Markdown parser has closed it.
        let settled = code.trim_end_matches('\n').rfind('\n').map_or(0, |at| at + 1).max(block.source.len());
        for line in code[block.source.len()..settled].lines() {
            let spans = (block.lines.len() < MAX_LINES).then(|| block.parser.spans(line)).flatten();
            block.lines.push(spans.unwrap_or_else(|| vec![Span::raw(line.to_owned())]));
        }
        code[..settled].clone_into(&mut block.source);

        let (mut lines, mut parser) = (block.lines.clone(), block.parser.clone());
        let last = code[settled..].lines();
        lines.extend(last.map(|line| parser.spans(line).unwrap_or_else(|| vec![Span::raw(line.to_owned())])));
        self.0.push_front(block);
        self.0.truncate(REMEMBERED_BLOCKS);
        lines
    }

    fn resume(&mut self, language: &str, code: &str) -> Option<Block> {
        let continues = |block: &Block| block.language == language && code.starts_with(&block.source);
        if let Some(position) = self.0.iter().position(continues) {
            return self.0.remove(position);
        }
        let syntax =
            Some(language).filter(|name| !name.is_empty()).and_then(|name| SYNTAXES.find_syntax_by_token(name))?;
        let parser = Parser(ParseState::new(syntax), ScopeStack::new());
        Some(Block { language: language.to_owned(), source: String::new(), lines: Vec::new(), parser })
    }
}

impl Parser {
    fn spans(&mut self, line: &str) -> Option<Vec<Span<'static>>> {
        let line = (line.len() <= MAX_LINE_BYTES).then(|| format!("{line}\n"))?;
        let operations = self.0.parse_line(&line, &SYNTAXES).ok()?;
        let mut spans = Vec::new();
        for (text, operation) in ScopeRegionIterator::new(&operations, &line) {
            self.1.apply(operation).ok()?;
            let style_of = |scope: &Scope| STYLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
            let style = self.1.as_slice().iter().rev().find_map(style_of).map(|(_, style)| *style);
            spans.push(Span::styled(text.trim_end_matches('\n').to_owned(), style.unwrap_or_default()));
        }
        Some(spans)
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Color;

    use super::*;

    #[test]
    fn a_streamed_block_ends_up_as_a_whole_one_does() {
        let code = "/* a\nb */\nfn main() {\n\n    let s = \"x\";\n}\n";
        let mut streaming = Highlighter::default();
        (0..code.len()).for_each(|end| drop(streaming.lines("rust", &code[..end])));
        let whole = Highlighter::default().lines("rust", code);
        assert_eq!(streaming.lines("rust", code), whole);
        assert!(whole[2].iter().any(|span| span.content == "fn" && span.style.fg == Some(Color::Magenta)));
    }
}
