//! The map as text: each file, then its symbols, indented.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::index::{File, NameId, name_id};

/// So that one large file cannot fill the map.
const MAX_SYMBOLS_PER_FILE: usize = 12;
/// No line of the map is shorter, which bounds how many symbols are worth sorting.
const SHORTEST_LINE: usize = 8;
/// More than any weight that mentions can give.
const ASKED_ABOUT: f32 = 1e6;

/// The words of a prompt, as symbol names and as file names.
struct Interest<'a> {
    names: FxHashSet<NameId>,
    words: FxHashSet<&'a str>,
}

impl<'a> Interest<'a> {
    fn of(prompt: &'a str) -> Self {
        let words = prompt.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.len() > 2);
        let words: FxHashSet<_> = words.collect();
        // A plain word such as `update` is more often English than a name.
        let is_code = |word: &str| word.chars().skip(1).any(|c| c == '_' || c.is_uppercase() || c.is_numeric());
        let is_marked = |word: &str| word.starts_with(char::is_uppercase) || prompt.contains(&format!("{word}("));
        let names = words.iter().filter(|word| is_code(word) || (prompt.len() < 10_000 && is_marked(word)));
        Self { names: names.map(|word| name_id(word.as_bytes())).collect(), words }
    }

    fn names_file(&self, file: &File) -> bool {
        let name = file.path.rsplit('/').next().unwrap_or_default();
        self.words.contains(name.split('.').next().unwrap_or_default())
    }

    fn scores<'f>(&'f self, file: &'f File) -> impl Iterator<Item = f32> + 'f {
        let is_named = self.names_file(file);
        file.symbols.iter().map(move |symbol| match self.names.contains(&symbol.name) {
            true => ASKED_ABOUT * symbol.distinctness + symbol.weight,
            false if is_named => (symbol.weight + symbol.distinctness) * 20.0,
            false => symbol.weight,
        })
    }
}

pub(super) fn ranked_files(files: &[File], prompt: &str) -> Vec<PathBuf> {
    let interest = Interest::of(prompt);
    let score = |file| interest.scores(file).sum::<f32>() + if interest.names_file(file) { ASKED_ABOUT } else { 0.0 };
    let mut scored: Vec<_> = files.iter().map(|file| (score(file), &file.path)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, path)| path.into()).collect()
}

pub(super) fn render(files: &[File], prompt: &str, max_bytes: usize) -> String {
    let mut text = String::new();
    let indents = |file: &File| file.symbols.iter().map(|symbol| indent(symbol.depth)).sum::<usize>();
    let mut sizes = files.iter().map(|file| file.path.len() + 1 + file.signatures.len() + indents(file));
    if sizes.try_fold(max_bytes, usize::checked_sub).is_some() {
        files.iter().for_each(|file| write_file(&mut text, file, |_| true));
        return text;
    }
    text = top_level(files, max_bytes / 6);
    for Excerpt { file, symbols } in choose(files, &Interest::of(prompt), max_bytes - text.len()) {
        write_file(&mut text, &files[file], |symbol| symbols.contains(&symbol));
    }
    text
}

/// One line on what is at the project's root, if it fits.
fn top_level(files: &[File], max_bytes: usize) -> String {
    let mut line = format!("({} files; the most used follow)", files.len());
    let mut names: Vec<_> = files.iter().filter_map(|file| file.path.split_inclusive('/').next()).collect();
    names.dedup();
    names.retain(|name| !name.starts_with('.'));
    names.sort_by_key(|name| !name.ends_with('/'));
    for name in names {
        if line.len() + name.len() + 2 <= max_bytes {
            let _ = write!(line, " {name}");
        }
    }
    if line.len() < max_bytes { line + "\n" } else { String::new() }
}

/// A symbol, by its place in the index.
struct Candidate {
    score: f32,
    file: usize,
    symbol: usize,
}

/// The symbols of one file that are shown.
struct Excerpt {
    file: usize,
    symbols: BTreeSet<usize>,
}

/// The `count` best symbols, best first.
fn best_symbols(files: &[File], interest: &Interest<'_>, count: usize) -> Vec<Candidate> {
    let mut all = Vec::new();
    for (file, entry) in files.iter().enumerate() {
        all.extend(interest.scores(entry).enumerate().map(|(symbol, score)| Candidate { score, file, symbol }));
    }
    let best_first = |a: &Candidate, b: &Candidate| {
        b.score.total_cmp(&a.score).then_with(|| (a.file, a.symbol).cmp(&(b.file, b.symbol)))
    };
    if count < all.len() {
        all.select_nth_unstable_by(count, best_first);
        all.truncate(count);
    }
    all.sort_unstable_by(best_first);
    all
}

/// The symbols that fit, by file, with the best file first.
fn choose(files: &[File], interest: &Interest<'_>, mut room: usize) -> Vec<Excerpt> {
    let mut chosen: Vec<Excerpt> = Vec::new();
    for candidate in best_symbols(files, interest, room / SHORTEST_LINE) {
        let file = &files[candidate.file];
        let known = chosen.iter_mut().find(|excerpt| excerpt.file == candidate.file);
        let mut new = with_parents(file, candidate.symbol);
        new.retain(|symbol| known.as_ref().is_none_or(|known| !known.symbols.contains(symbol)));
        let line = |at: usize| indent(file.symbols[at].depth) + file.signatures.lines().nth(at).map_or(0, str::len) + 1;
        let heading = if known.is_some() { 0 } else { file.path.len() + 1 };
        let size = heading + new.iter().copied().map(line).sum::<usize>();
        match known {
            _ if size > room => continue,
            Some(known) if known.symbols.len() >= MAX_SYMBOLS_PER_FILE => continue,
            Some(known) => known.symbols.extend(new),
            None => chosen.push(Excerpt { file: candidate.file, symbols: new.into_iter().collect() }),
        }
        room -= size;
    }
    chosen
}

fn with_parents(file: &File, symbol: usize) -> Vec<usize> {
    let parent = |&child: &usize| {
        let depth = file.symbols[child].depth.checked_sub(1)?;
        file.symbols[..child].iter().rposition(|earlier| earlier.depth <= depth)
    };
    std::iter::successors(Some(symbol), parent).collect()
}

fn indent(depth: u8) -> usize {
    2 * (usize::from(depth) + 1)
}

fn write_file(text: &mut String, file: &File, is_shown: impl Fn(usize) -> bool) {
    let _ = writeln!(text, "{}", file.path);
    for (at, (symbol, signature)) in file.symbols.iter().zip(file.signatures.lines()).enumerate() {
        if is_shown(at) {
            let _ = writeln!(text, "{:1$}{signature}", "", indent(symbol.depth));
        }
    }
}
