//! Where a name is used as a name.

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;

use super::{Language, parse};

/// The bytes at which `name` is an identifier in `source`: not in a comment, a string or a longer word.
/// Empty for a language with no grammar.
pub fn identifiers(path: &Path, source: &[u8], name: &str) -> Vec<Range<usize>> {
    let Some(tree) = Language::of(path).and_then(|language| parse(language, source)) else { return Vec::new() };
    let is_identifier = |range: &Range<usize>| {
        let node = tree.root_node().descendant_for_byte_range(range.start, range.end);
        node.is_some_and(|node| node.byte_range() == *range && node.kind().contains("identifier"))
    };
    source.find_iter(name).map(|at| at..at + name.len()).filter(is_identifier).collect()
}
