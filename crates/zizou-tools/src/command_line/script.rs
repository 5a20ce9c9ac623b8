//! A command line taken apart. Anything that is not known for certain makes it unreadable.

use tree_sitter::{Node, Parser, Tree};

const MAX_BYTES: usize = 16 << 10;
const MAX_DEPTH: usize = 32;

/// Everything that a line runs and redirects, wherever it is nested.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Script {
    /// Each starts with its program.
    pub(crate) commands: Vec<Vec<Word>>,
    pub(crate) reads: Vec<String>,
    pub(crate) writes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Word {
    Literal(String),
    /// Holds `*` or `?`, and so stands for file names.
    Pattern(String),
    /// Known only when the command runs.
    Computed,
}

impl Word {
    pub(crate) fn literal(&self) -> Option<&str> {
        if let Self::Literal(text) = self { Some(text) } else { None }
    }

    /// The word's text. A computed word gives a zero byte, which matches no word of a rule or a list.
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Literal(text) | Self::Pattern(text) => text,
            Self::Computed => "\0",
        }
    }
}

/// Whether `word` is one of the words of `list`.
pub(crate) fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

pub(super) fn parse(line: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(line, None)
}

impl Script {
    pub(crate) fn read(line: &str) -> Option<Self> {
        // Bash and the grammar disagree about backticks, control characters and unusual spaces.
        let is_doubtful = |c: char| c == '`' || ((c.is_control() || c.is_whitespace()) && !" \t\n".contains(c));
        if line.len() > MAX_BYTES || line.contains(is_doubtful) || line.contains("\\\n") {
            return None;
        }
        let tree = parse(line).filter(|tree| !tree.root_node().has_error())?;
        let root = tree.root_node();
        let mut reader = Reader { line, script: Self::default() };
        reader.statement(root, 0)?;
        let is_all_read = is_blank(&line[..root.start_byte()]) && is_blank(&line[root.end_byte()..]);
        is_all_read.then_some(reader.script)
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

struct Reader<'a> {
    line: &'a str,
    script: Script,
}

impl Reader<'_> {
    fn statement(&mut self, node: Node<'_>, depth: usize) -> Option<()> {
        match node.kind() {
            _ if depth > MAX_DEPTH => None,
            "&&" | "||" | "|" | "|&" | ";" | "&" | "(" | ")" | "$(" | "!" => Some(()),
            "program"
            | "list"
            | "pipeline"
            | "subshell"
            | "negated_command"
            | "redirected_statement"
            | "command_substitution" => {
                self.children(node)?.into_iter().try_for_each(|child| self.statement(child, depth + 1))
            }
            "command" => self.command(node, depth),
            "file_redirect" => self.redirect(node, depth),
            _ => None,
        }
    }

    /// The node's children, if nothing but spaces lies between them.
    fn children<'t>(&self, node: Node<'t>) -> Option<Vec<Node<'t>>> {
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        let mut gaps = children.windows(2).map(|pair| &self.line[pair[0].end_byte()..pair[1].start_byte()]);
        gaps.all(is_blank).then_some(children)
    }

    fn command(&mut self, node: Node<'_>, depth: usize) -> Option<()> {
        let mut words = Vec::new();
        let mut last_end = None;
        for child in self.children(node)? {
            let gap = last_end.replace(child.end_byte()).map(|end| &self.line[end..child.start_byte()]);
            match child.kind() {
                // Bash would see one word where there is no gap, and two commands across a line break.
                _ if gap.is_some_and(|gap| gap.is_empty() || gap.contains('\n')) => return None,
                "file_redirect" => self.redirect(child, depth)?,
                _ => words.push(self.word(child, depth)?),
            }
        }
        words.first()?.literal()?;
        self.script.commands.push(words);
        Some(())
    }

    fn redirect(&mut self, node: Node<'_>, depth: usize) -> Option<()> {
        let mut parts = self.children(node)?;
        parts.retain(|part| part.kind() != "file_descriptor");
        let [operator, target] = parts[..] else { return None };
        let Word::Literal(target) = self.word(target, depth)? else { return None };
        match operator.kind() {
            _ if target == "/dev/null" => {}
            ">&" if target.parse::<u8>().is_ok() => {}
            ">" | ">>" | "&>" | "&>>" | ">|" => self.script.writes.push(target),
            "<" => self.script.reads.push(target),
            _ => return None,
        }
        Some(())
    }

    fn word(&mut self, node: Node<'_>, depth: usize) -> Option<Word> {
        let mut shape = Word::Literal(String::new());
        self.inspect(node, depth, &mut shape)?;
        if shape == Word::Computed {
            return Some(shape);
        }
        let [text] = <[String; 1]>::try_from(shlex::split(&self.line[node.byte_range()])?).ok()?;
        Some(if matches!(shape, Word::Pattern(_)) { Word::Pattern(text) } else { Word::Literal(text) })
    }

    /// Finds the commands inside a word, and lowers `shape` to what is known of its value.
    fn inspect(&mut self, node: Node<'_>, depth: usize, shape: &mut Word) -> Option<()> {
        let text = &self.line[node.byte_range()];
        match node.kind() {
            _ if depth > MAX_DEPTH => return None,
            "raw_string" | "\"" => {}
            "string_content" if !text.contains('$') => {}
            "word" | "number" if text.contains(|c: char| c.is_whitespace() || "$;&|<>()'\"".contains(c)) => {
                return None;
            }
            "word" | "number" if text.contains(['{', '[']) || text.starts_with('~') => *shape = Word::Computed,
            "word" | "number" if text.contains(['*', '?']) && *shape != Word::Computed => {
                *shape = Word::Pattern(String::new());
            }
            "word" | "number" => {}
            "simple_expansion" if text == "$?" => {}
            "simple_expansion" => *shape = Word::Computed,
            "command_substitution" => {
                self.statement(node, depth + 1)?;
                *shape = Word::Computed;
            }
            "command_name" | "concatenation" | "string" => {
                self.children(node)?.into_iter().try_for_each(|child| self.inspect(child, depth + 1, shape))?;
            }
            _ => return None,
        }
        Some(())
    }
}
