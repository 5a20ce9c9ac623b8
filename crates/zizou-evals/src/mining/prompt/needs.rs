//! The names and texts that the hidden tests need and that the agent's tree lacks.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use zizou_agent::tools::{Definition, definitions};

use super::documentation::is_prose;
use super::tokens::{Kind, Token, added, pattern, words};
use crate::git::Repository;
use crate::mining::candidate::Candidate;
use crate::test_files::{Edit, FileRole, is_code};

/// A shorter piece of a string turns up in tests by chance.
const MIN_FRAGMENT_CHARS: usize = 4;
/// More tests of one text teach nothing new.
const EXAMPLES_PER_FRAGMENT: usize = 3;
const MAX_LINE_BYTES: usize = 300;
const MAX_SIGNATURE_LINES: usize = 20;
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];
const TEST_MODULES: [&str; 2] = ["test", "tests"];
const TYPE_KEYWORDS: [&str; 6] = ["class", "enum", "impl", "interface", "struct", "trait"];

/// What a format string fills in, and escapes.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$?\{[^{}]*\}|%(\(\w+\))?[-+#\d.]*[a-zA-Z]|\\."));

/// What stands before a string that is a test's title or a module's name, and so nothing that a test expects.
static TITLE_OR_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(\b(describe|it|test|suite|context)(\.\w+)*|\.Run|\brequire|^\s*\]?\))\(\s*["'`]$|\b(from|import) +["']$"#,
    )
});

/// The words of code that the new tests use.
pub(super) fn tested_words(candidate: &Candidate) -> BTreeSet<&str> {
    candidate.tests.iter().flat_map(used_words).collect()
}

/// A test is often named after the private function that it exercises, which it does not thereby use. The name of a
/// method counts, since the code under test may call it.
fn used_words(tests: &Edit) -> Vec<&str> {
    let outline = definitions(&tests.path, tests.after.as_bytes());
    let is_free = |(owner, definition): &(Option<&str>, &Definition)| {
        owner.is_none_or(|owner| TEST_MODULES.contains(&owner)) && !definition.signature.starts_with("func (")
    };
    let free = with_owners(&outline).filter(is_free);
    let titles: BTreeSet<_> = free.map(|(_, definition)| (definition.lines.start, definition.name.as_str())).collect();
    let words = added(tests, Kind::Word).into_iter().filter(|token| !titles.contains(&(token.line, token.text)));
    words.map(|token| token.text).collect()
}

/// Whether a line is part of how a function works, and not of what the file declares.
pub(super) fn is_in_function(outline: &[Definition], line: usize) -> bool {
    let is_function = |definition: &Definition| {
        let (opening, parameters) = definition.signature.split_once('(').unzip();
        let is_type = opening.unwrap_or_default().split_whitespace().any(|word| TYPE_KEYWORDS.contains(&word));
        parameters.is_some() && !is_type
    };
    outline
        .iter()
        .any(|definition| is_function(definition) && (definition.lines.start + 1..definition.lines.end).contains(&line))
}

/// The files, signatures, fields and other names that the change brought and that the new tests use.
pub(super) fn names(repository: &Repository, candidate: &Candidate) -> Vec<String> {
    let tested = tested_words(candidate);
    let tested_text: String = candidate.tests.iter().map(Edit::added).collect();
    let mut listed = Vec::new();
    for edit in &candidate.sources {
        let module = edit.path.file_stem().unwrap_or_default().to_string_lossy();
        if edit.before.trim().is_empty() && tested_text.contains(&*module) {
            listed.push(format!("the new file {}", edit.path.display()));
        }
        listed.extend(declarations(edit, &tested));
    }
    // Some new names have no declaration, such as a key, a keyword argument or an attribute that a function sets.
    for edit in &candidate.sources {
        let known = words(&edit.path, &edit.before);
        let brought: BTreeSet<_> = added(edit, Kind::Word).into_iter().map(|token| token.text).collect();
        for name in brought.into_iter().filter(|name| name.len() > 2 && tested.contains(name) && !known.contains(name))
        {
            let is_listed = listed.iter().any(|line| split_words(line).any(|word| word == name));
            if !is_listed && !is_in_code(repository, &candidate.base, name) {
                listed.push(format!("`{name}`, in {}", edit.path.display()));
            }
        }
    }
    listed
}

/// The new signatures, and the new lines outside any function that declare a tested name.
fn declarations(edit: &Edit, tested: &BTreeSet<&str>) -> Vec<String> {
    let Edit { path, before, after, .. } = edit;
    let old_outline = definitions(path, before.as_bytes());
    let known: BTreeSet<_> = with_owners(&old_outline).map(|(owner, old)| (owner, old.signature.as_str())).collect();
    let outline = definitions(path, after.as_bytes());
    let describe = |text: &str, owner: Option<&str>| {
        format!("`{text}`{}, in {}", owner.map(|owner| format!(" of {owner}")).unwrap_or_default(), path.display())
    };

    let old_words = words(path, before);
    let lines: Vec<_> = after.lines().collect();
    let is_new_and_untested = |name: &str| !old_words.contains(name) && !tested.contains(name);

    let mut listed = Vec::new();
    for (owner, Definition { name, signature, lines: place, .. }) in with_owners(&outline) {
        let called_as = owner.filter(|_| CONSTRUCTORS.contains(&name.as_str())).unwrap_or(name);
        // A helper's method may share its name with one that the tests call. Go names the owner in the signature.
        let lead = split_words(signature).take_while(|word| word != name);
        let is_defined_here = |word: &&str| outline.iter().any(|definition| definition.name == *word);
        let is_of_helper = owner.into_iter().chain(lead.filter(is_defined_here)).any(is_new_and_untested);
        if !known.contains(&(owner, signature.as_str())) && tested.contains(called_as) && !is_of_helper {
            let whole = if signature.ends_with('…') { opening(&lines[place.start..]).0 } else { signature.clone() };
            listed.push((place.start, describe(without_body(&whole), owner)));
        }
    }

    let signatures = listed.clone();
    let is_handed_out = |type_name: &str| {
        let is_in = |(_, signature): &(usize, String)| split_words(signature).any(|word| word == type_name);
        signatures.iter().any(is_in)
    };
    let mut next_line = 0;
    for token in added(edit, Kind::Word) {
        if token.line < next_line || !tested.contains(token.text) || old_words.contains(token.text) {
            continue;
        }
        let (whole, length) = opening(&lines[token.line..]);
        let declaration = without_body(&whole);
        let is_declared = !outline.is_empty() && !is_in_function(&outline, token.line) && !is_import(declaration);
        let opens_definition = outline.iter().any(|definition| definition.lines.start == token.line);
        let owner = outline.iter().rfind(|definition| definition.lines.contains(&token.line));
        let owner = owner.map(|owner| owner.name.as_str());
        // No test can reach a field of a type that it never names, unless something hands that type out.
        let is_of_helper = owner.is_some_and(|owner| is_new_and_untested(owner) && !is_handed_out(owner));
        let is_wanted = is_declared && !opens_definition && !is_of_helper;
        if is_wanted && declaration.contains(token.text) && declaration.len() <= MAX_LINE_BYTES {
            listed.push((token.line, describe(declaration, owner)));
            next_line = token.line + length;
        }
    }
    listed.sort();
    listed.dedup();
    listed.into_iter().map(|(_, line)| line).collect()
}

/// The first of `lines`, joined with those that close its brackets and cut before any body, and how many they are.
fn opening(lines: &[&str]) -> (String, usize) {
    let mut text = String::new();
    let mut count = 0;
    for line in lines.iter().take(MAX_SIGNATURE_LINES) {
        text = format!("{text} {}", line.trim());
        count += 1;
        if text.matches('(').count() <= text.matches(')').count() {
            break;
        }
    }
    let mut depth = 0;
    let mut has_parameters = false;
    let body = text.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        has_parameters |= c == ')';
        c == '{' && depth == 0 && has_parameters
    });
    let text = text[..body.unwrap_or(text.len())].trim().trim_end_matches(':');
    (text.replace("( ", "(").replace(", )", ")"), count)
}

/// Each definition, with the name of the one that it is inside.
fn with_owners(outline: &[Definition]) -> impl Iterator<Item = (Option<&str>, &Definition)> {
    let mut owners = Vec::new();
    outline.iter().map(move |definition| {
        owners.truncate(definition.depth.into());
        let owner = owners.last().copied();
        owners.push(definition.name.as_str());
        (owner, definition)
    })
}

/// A value is part of the fix, but a parameter's default is part of the signature.
fn without_body(declaration: &str) -> &str {
    let name = declaration.split_once(" = ").filter(|(name, value)| !name.contains('(') && !value.starts_with('('));
    name.map_or(declaration, |(name, _)| name).trim_end_matches([' ', ',', ';', '{'])
}

fn is_import(line: &str) -> bool {
    ["package ", "import ", "from ", "use ", "#include", "#["].iter().any(|opening| line.starts_with(opening))
}

fn is_in_code(repository: &Repository, commit: &str, word: &str) -> bool {
    let found = repository.text(&["grep", "-lzwFI", "-e", word, commit]).unwrap_or_default();
    let mut paths = found.split('\0').filter_map(|found| Some(Path::new(found.split_once(':')?.1)));
    paths.any(|path| is_code(path) && FileRole::of(path) != FileRole::Other)
}

pub(super) fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The tests' own strings that hold text which the change brought, such as an error message or a line of help.
pub(super) fn texts(candidate: &Candidate) -> Vec<String> {
    let expected: Vec<_> =
        candidate.tests.iter().flat_map(values).filter(|text| text.len() <= MAX_LINE_BYTES).collect();
    let data =
        candidate.others.iter().filter(|edit| !is_prose(&edit.path) && !is_code(&edit.path) && !is_generated(edit));
    let edits: Vec<_> = candidate.sources.iter().chain(data).collect();
    let is_new =
        |text: &str| text.chars().count() >= MIN_FRAGMENT_CHARS && edits.iter().all(|edit| !edit.before.contains(text));

    let mut listed = Vec::new();
    for literal in edits.iter().flat_map(|edit| values(edit)) {
        for fragment in PLACEHOLDER.split(literal).map(str::trim).filter(|fragment| is_new(fragment)) {
            let holds_it = expected.iter().filter(|text| text.contains(fragment)).take(EXAMPLES_PER_FRAGMENT);
            let is_part_of_it = expected.iter().filter(|text| fragment.contains(**text) && is_new(text));
            for text in holds_it.chain(is_part_of_it) {
                let line = format!("`{text}`");
                if !listed.contains(&line) {
                    listed.push(line);
                }
            }
        }
    }
    listed
}

/// The new strings of an edit, without titles and imports.
fn values(edit: &Edit) -> Vec<&str> {
    let lines: Vec<_> = edit.after.lines().collect();
    // Go lists its imports in a block, one on each line.
    let block_start = lines.iter().position(|line| *line == "import (").unwrap_or(lines.len());
    let block = block_start..block_start + lines[block_start..].iter().position(|line| *line == ")").unwrap_or(0);
    let is_value = |token: &Token<'_>| {
        let line = lines.get(token.line).copied().unwrap_or_default();
        let is_labelled = line.match_indices(token.text).all(|(start, _)| TITLE_OR_IMPORT.is_match(&line[..start]));
        !is_labelled && !block.contains(&token.line)
    };
    added(edit, Kind::Literal).into_iter().filter(is_value).map(|token| token.text).collect()
}

/// Lock files and binary data are too large to say anything.
fn is_generated(edit: &Edit) -> bool {
    const MAX_DATA_LINES: usize = 500;
    edit.added_lines.len() > MAX_DATA_LINES || edit.after.contains('\0') || edit.path.to_string_lossy().contains("lock")
}
