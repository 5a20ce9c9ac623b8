//! A command line as far as it can be made out.
//!
//! A [`Script`](super::script::Script) gives up when in doubt, as a grant must. A sketch finds what it can in any line,
//! for what may refuse a command, and for guesses that the sandbox makes harmless.

use tree_sitter::Node;

use super::script::{Word, parse};

/// Longer than any line that the system would hand to a shell.
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub(crate) struct Sketch {
    /// Each starts with its program.
    pub(crate) commands: Vec<Vec<Word>>,
    pub(crate) reads: Vec<Word>,
    pub(crate) writes: Vec<Word>,
    /// The variables that it sets or uses.
    pub(crate) variables: Vec<String>,
    /// Whether all of it was understood.
    pub(crate) is_whole: bool,
}

impl Sketch {
    pub(crate) fn of(line: &str) -> Self {
        let line = line.replace("\\\n", "");
        let Some(tree) = (line.len() <= MAX_BYTES).then(|| parse(&line)).flatten() else { return Self::default() };
        let mut sketch = Self { is_whole: !tree.root_node().has_error(), ..Self::default() };
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            sketch.note(node, &line);
            let children: Vec<_> = node.named_children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev());
        }
        if !sketch.is_whole {
            let pieces = line.split(|c| ";&|()`\n".contains(c));
            let words = |piece: &str| piece.split_whitespace().map(|word| Word::Literal(word.to_owned())).collect();
            sketch.commands.extend(pieces.map(words).filter(|words: &Vec<_>| !words.is_empty()));
        }
        sketch
    }

    fn note(&mut self, node: Node<'_>, line: &str) {
        match node.kind() {
            "command" => {
                let name = node.child_by_field_name("name").and_then(|name| name.child(0));
                let mut cursor = node.walk();
                let words = name.into_iter().chain(node.children_by_field_name("argument", &mut cursor));
                let words: Vec<_> = words.map(|part| word(part, line)).collect();
                self.commands.extend((!words.is_empty()).then_some(words));
            }
            "file_redirect" => self.redirect(node, line),
            "variable_name" => self.variables.push(line[node.byte_range()].to_owned()),
            // A function can shadow any program, so its definition counts as an unknown command.
            "function_definition" => self.commands.push(vec![Word::Computed]),
            _ => {}
        }
    }

    fn redirect(&mut self, node: Node<'_>, line: &str) {
        let operator = node.children(&mut node.walk()).find(|child| !child.is_named()).map(|child| child.kind());
        let mut cursor = node.walk();
        let mut words = node.children_by_field_name("destination", &mut cursor).map(|part| word(part, line));
        let Some(target) = words.next() else { return };
        let is_stream = |text: &str| {
            ["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&text)
                || (matches!(operator, Some(">&" | "<&")) && text.parse::<u8>().is_ok())
        };
        match operator {
            _ if target.literal().is_some_and(is_stream) => {}
            Some("<") => self.reads.push(target),
            _ => self.writes.push(target),
        }
        // The grammar gives a redirect the arguments that follow it.
        if let Some(command) = self.commands.last_mut() {
            command.extend(words);
        }
    }
}

pub(super) fn word(node: Node<'_>, line: &str) -> Word {
    let mut is_pattern = false;
    let mut pending = vec![node];
    while let Some(part) = pending.pop() {
        match part.kind() {
            "word" => is_pattern |= line[part.byte_range()].contains(['*', '?']),
            "number" | "raw_string" | "string_content" => {}
            "string" | "concatenation" => pending.extend(part.named_children(&mut part.walk())),
            _ => return Word::Computed,
        }
    }
    match shlex::split(&line[node.byte_range()]).map(<[String; 1]>::try_from) {
        Some(Ok([text])) if is_pattern => Word::Pattern(text),
        Some(Ok([text])) => Word::Literal(text),
        _ => Word::Computed,
    }
}
