//! The map as text: each file, then its symbols, indented.

use std::collections::{BTreeMap, BTreeSet};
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
    for (file, symbols) in choose(files, &Interest::of(prompt), max_bytes - text.len()) {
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

/// The symbols that fit, by file, with the best file first.
fn choose(files: &[File], interest: &Interest<'_>, mut room: usize) -> Vec<(usize, BTreeSet<usize>)> {
    let mut ranked = Vec::new();
    for (at, file) in files.iter().enumerate() {
        ranked.extend(interest.scores(file).enumerate().map(|(symbol, score)| (score, at as u32, symbol as u32)));
    }
    let best_first = |a: &(f32, u32, u32), b: &(f32, u32, u32)| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2)));
    if room / SHORTEST_LINE < ranked.len() {
        ranked.select_nth_unstable_by(room / SHORTEST_LINE, best_first);
        ranked.truncate(room / SHORTEST_LINE);
    }
    ranked.sort_unstable_by(best_first);

    let mut chosen: BTreeMap<usize, (usize, BTreeSet<usize>)> = BTreeMap::new();
    for (rank, (_, at, symbol)) in ranked.into_iter().enumerate() {
        let (file, known) = (&files[at as usize], chosen.get(&(at as usize)).map(|(_, symbols)| symbols));
        let mut new = with_parents(file, symbol as usize);
        new.retain(|symbol| known.is_none_or(|known| !known.contains(symbol)));
        let line = |at: usize| indent(file.symbols[at].depth) + file.signatures.lines().nth(at).map_or(0, str::len) + 1;
        let size = new.iter().copied().map(line).sum::<usize>() + if known.is_some() { 0 } else { file.path.len() + 1 };
        if size <= room && known.is_none_or(|known| known.len() < MAX_SYMBOLS_PER_FILE) {
            room -= size;
            chosen.entry(at as usize).or_insert((rank, BTreeSet::new())).1.extend(new);
        }
    }
    let mut chosen: Vec<_> = chosen.into_iter().collect();
    chosen.sort_by_key(|(_, (rank, _))| *rank);
    chosen.into_iter().map(|(file, (_, symbols))| (file, symbols)).collect()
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
