//! What tree-sitter can tell about one file.

mod identifiers;
mod indentation;
mod json;
mod languages;
mod outline;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

pub use identifiers::identifiers;
pub(crate) use languages::{Dialect, Language};
pub use outline::{Definition, definitions};
use tree_sitter::{Node, ParseOptions, Parser, Tree};

/// Larger files are nearly always generated.
pub(crate) const MAX_PARSED_BYTES: usize = 1 << 20;
/// Recovering from errors can take a parser far longer than the file's size suggests.
const PATIENCE: Duration = Duration::from_secs(2);

/// The line of the first syntax error. `None` if there is none, or the language cannot be checked.
pub fn syntax_error(path: &Path, source: &[u8]) -> Option<usize> {
    let source = source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source);
    let extension = path.extension()?.to_str()?.to_lowercase();
    match extension.as_str() {
        "json" | "jsonc" => json::first_error(path, source),
        "toml" => {
            let offset = toml::from_slice::<toml::Table>(source).err()?.span()?.start;
            Some(source.iter().take(offset).filter(|byte| **byte == b'\n').count() + 1)
        }
        _ => {
            let tree = parse(Language::of(path)?, source)?;
            let misplaced = || if extension == "py" { indentation::first_misplaced(&tree) } else { None };
            first_error(tree.root_node()).or_else(misplaced).map(|node| node.start_position().row + 1)
        }
    }
}

fn first_error(mut node: Node<'_>) -> Option<Node<'_>> {
    if !node.has_error() {
        return None;
    }
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
        node = child;
    }
    Some(node)
}

pub(crate) fn parse(language: &Language, source: &[u8]) -> Option<Tree> {
    if source.len() > MAX_PARSED_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&(language.grammar)()).ok()?;
    let began = Instant::now();
    let mut watch = |_: &_| if began.elapsed() < PATIENCE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let options = ParseOptions::new().progress_callback(&mut watch);
    parser.parse_with_options(&mut |at, _| source.get(at..).unwrap_or_default(), None, Some(options))
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_found_on_its_line() {
        for (name, good, bad) in [
            ("a.py", "x = 1\ndef f():\n    return 1\n", "x = 1\ndef f(:\n    return 1\n"),
            ("a.rs", "\nfn f() {}\n", "\nfn f( {}\n"),
            ("a.JSON", "\u{feff}{\n\"a\": 1}", "{\n\"a\": 1,}"),
            ("a.toml", "\r\na = 1\r\n", "\r\na = \r\n"),
        ] {
            assert_eq!(syntax_error(name.as_ref(), good.as_bytes()), None, "{name}");
            assert_eq!(syntax_error(name.as_ref(), bad.as_bytes()), Some(2), "{name}");
        }
    }
}
