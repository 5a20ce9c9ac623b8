//! How much each symbol matters to the project, going by the files that mention it.

use rustc_hash::FxHashMap;

use super::index::{File, NameId};
use crate::Definition;

const PERIPHERAL_FOLDERS: &[&str] = &[
    "__tests__",
    "bench",
    "benches",
    "benchmarks",
    "deps",
    "docs",
    "example",
    "examples",
    "fixtures",
    "migrations",
    "test",
    "testdata",
    "tests",
    "third_party",
    "vendor",
];
const PERIPHERAL_SHARE: f32 = 0.05;

/// Tests, examples, type stubs and other people's code.
pub(super) fn is_peripheral(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_test =
        name.starts_with("test") || ["_test.", ".test.", ".spec.", "Test."].iter().any(|mark| name.contains(mark));
    let is_stub = name.ends_with(".pyi") || name.ends_with(".d.ts");
    is_test || is_stub || path.split('/').any(|part| PERIPHERAL_FOLDERS.contains(&part))
}

/// A call to `get` or `len` is seldom a call to the project's own, and a private name is never called from outside.
pub(super) fn distinctness(path: &str, definition: &Definition) -> f32 {
    let (name, signature) = (definition.name.as_str(), definition.signature.as_str());
    let is_member = definition.depth > 0 || signature.starts_with("func (");
    let is_one_word = !name.trim_matches('_').chars().skip(1).any(|c| c == '_' || c.is_uppercase());
    let is_private = name.starts_with('_')
        || signature.starts_with("private ")
        || (path.ends_with(".rs") && !signature.starts_with("pub") && !signature.starts_with("macro_rules"))
        || (path.ends_with(".go") && !name.starts_with(char::is_uppercase))
        || (path.ends_with(".c") && signature.starts_with("static "));
    let shares = [
        (is_member, 0.3),
        (is_member && is_one_word, 0.1),
        (is_one_word && !name.starts_with(char::is_uppercase), 0.3),
        (is_private, 0.05),
        (signature.starts_with("impl"), 0.0),
        (is_peripheral(path), PERIPHERAL_SHARE),
    ];
    shares.into_iter().filter(|(applies, _)| *applies).map(|(_, share)| share).product()
}

#[derive(Clone, Copy, Default)]
struct Tally {
    definitions: f32,
    mentions: f32,
}

pub(super) fn weigh(files: &mut [File]) {
    let mut names: FxHashMap<NameId, Tally> = FxHashMap::default();
    for symbol in files.iter().flat_map(|file| &file.symbols) {
        names.entry(symbol.name).or_default().definitions += symbol.distinctness.sqrt();
    }
    let mention_weight = |file: &File| if is_peripheral(&file.path) { 0.3 } else { 1.0 };
    for file in files.iter() {
        let mention_weight = mention_weight(file);
        for name in &file.mentions {
            if let Some(tally) = names.get_mut(name) {
                tally.mentions += mention_weight;
            }
        }
    }
    for file in files {
        let mention_weight = mention_weight(file);
        for symbol in &mut file.symbols {
            let tally = names.get(&symbol.name).copied().unwrap_or_default();
            let own = if file.mentions.binary_search(&symbol.name).is_ok() { mention_weight } else { 0.0 };
            symbol.weight = symbol.distinctness * (tally.mentions - own + 0.1) / tally.definitions.max(1.0);
        }
        // A widely used symbol raises the weight of the other symbols in its file.
        let best = file.symbols.iter().map(|symbol| symbol.weight).fold(0.0, f32::max);
        for symbol in &mut file.symbols {
            symbol.weight = symbol.weight.powf(0.7) * best.powf(0.3);
        }
    }
}
