//! What code can tell from the words of a request. It only ever narrows what a model is offered.

use std::path::Path;

const QUESTION_OPENERS: &str =
    "what why how where when which who is are does do did explain describe summarise summarize tell show list";
const POLITE_OPENERS: &str = "can could would will please";
const CREATING: &str = "create write add new make generate implement move extract put build";
const REMOVING: &str = "delete deleted remove removed drop rid";
const BORROWING: &str = "import imports importing use uses using read reads load loads require requires like see";
const OTHER_CHANGES: &str = "fix change update rename replace set edit modify refactor correct bump raise lower increase \
    decrease enable disable turn switch convert use append insert sort should must fails crashes wrong broken bug \
    take need needs want instead return returns typo error handle allow support reduce double call";
const ERRORS: &str = "raise raises throw throws error errors exception validate validates validation invalid reject \
    rejects refuse refuses check checks guard prevent allow allows allowed must cannot never only";
const ALTERING: &str = "change update set replace refactor convert switch use let have";
const FAULTS: &str = "fix bug wrong wrongly broken incorrect incorrectly";
const SYMPTOMS: &str = "returns gives skips misses ignores leaves crashes";
/// What is said of a function in the place where its name could stand.
const DESCRIBING: &str = "new helper utility simple small short second arrow async exported static public private \
    recursive pure python javascript js class instance getter setter test";
const RUNNING: &str = "run execute install compile";
const TESTS: &str = "test tests spec specs";
const EXTENSIONS: &str = "c cc cfg conf cpp cs css csv env go h hpp html ini java js json jsx kt lua md mjs cjs php py rb \
    rs rst sh sql svg swift toml ts tsx txt vue xml yaml yml";
const NOT_FILES: &str = "node.js process.env import.meta.env";
const BARE_FILE_NAMES: &str = "Dockerfile LICENSE Makefile .gitignore .editorconfig .dockerignore";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intent {
    Question,
    Change,
    Unclear,
}

pub(super) struct Wording {
    pub(super) text: String,
    pub(super) intent: Intent,
    /// The words outside file names, as written, between one punctuation mark and the next.
    pub(super) clauses: Vec<Vec<String>>,
    identifiers: Vec<String>,
}

pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Where `text` has `name` as a whole word.
pub(super) fn word_positions(text: &str, name: &str) -> impl Iterator<Item = usize> {
    let is_whole =
        |at: &usize| !text[..*at].ends_with(is_name_char) && !text[at + name.len()..].starts_with(is_name_char);
    text.match_indices(name).map(|(at, _)| at).filter(is_whole)
}

pub(super) fn has_word(text: &str, name: &str) -> bool {
    word_positions(text, name).next().is_some()
}

pub(super) fn is_spelled_as_code(word: &str) -> bool {
    word.contains('_') || (word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase))
}

fn clauses(text: &str) -> Vec<Vec<String>> {
    let words = |clause: &str| {
        let words =
            tokens(clause).filter(|token| !looks_like_file(token)).flat_map(|token| token.split(['.', '/', '-']));
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    };
    text.split(". ").flat_map(|sentence| sentence.split([',', ';', ':', '\n'])).map(words).collect()
}

fn identifiers(text: &str, clauses: &[Vec<String>]) -> Vec<String> {
    let is_code = |word: &&String| {
        let is_called = word_positions(text, word).any(|at| text[at + word.len()..].starts_with('('));
        let is_marked = is_called || text.contains(&format!("`{word}`"));
        !word.starts_with(char::is_numeric) && (is_spelled_as_code(word) || is_marked)
    };
    let mut identifiers = Vec::new();
    for word in clauses.iter().flatten().take(500).filter(is_code) {
        if !identifiers.contains(word) {
            identifiers.push(word.clone());
        }
    }
    identifiers
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| !is_name_char(c) && !"./-".contains(c));
    pieces.map(|piece| piece.trim_end_matches('.').trim_start_matches("./")).filter(|piece| !piece.is_empty())
}

fn looks_like_file(token: &str) -> bool {
    let extension = Path::new(token).extension().and_then(|extension| extension.to_str());
    let is_relative = !token.starts_with('/') && !is_among(NOT_FILES, token);
    is_relative
        && (extension.is_some_and(|e| is_among(EXTENSIONS, e)) || BARE_FILE_NAMES.split(' ').any(|name| name == token))
}

impl Wording {
    pub(super) fn of(text: &str) -> Self {
        let clauses = clauses(text);
        let identifiers = identifiers(text, &clauses);
        let mut wording = Self { text: text.to_owned(), intent: Intent::Unclear, clauses, identifiers };
        let opens_with = |list| wording.tokens().next().is_some_and(|word| is_among(list, word));
        let changes = [CREATING, REMOVING, OTHER_CHANGES, FAULTS, SYMPTOMS].into_iter().any(|list| wording.says(list))
            || wording.names_an_error();
        let asks = text.trim_end().ends_with('?') && !opens_with(POLITE_OPENERS);
        wording.intent = match (asks, opens_with(QUESTION_OPENERS), changes) {
            (true, true, _) | (true, _, false) => Intent::Question,
            (false, false, true) => Intent::Change,
            // "When the list is empty, return 0" opens like a question.
            (false, true, true) if wording.clauses.len() > 1 && opens_with("when where do") => Intent::Change,
            _ => Intent::Unclear,
        };
        wording
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.clauses.iter().flatten().map(String::as_str)
    }

    pub(super) fn says(&self, list: &str) -> bool {
        self.words().any(|word| is_among(list, word))
    }

    /// Whether it says not to do one of `verbs`. The "t" is what is left of "don't".
    pub(super) fn forbids(&self, verbs: &str) -> bool {
        let mut pairs = self.clauses.iter().flat_map(|clause| clause.windows(2));
        pairs.any(|pair| is_among("not never t without", &pair[0]) && is_among(verbs, &pair[1]))
    }

    pub(super) fn quotes(&self, phrase: &str) -> bool {
        has_word(&self.text.to_lowercase(), &phrase.to_lowercase())
    }

    pub(super) fn creates(&self) -> bool {
        self.says(CREATING)
    }

    pub(super) fn removes(&self) -> bool {
        self.says(REMOVING)
    }

    pub(super) fn only_removes(&self) -> bool {
        self.removes() && !self.creates() && !self.says("should instead replace")
    }

    /// Whether something that is there now may rightly be gone afterwards.
    pub(super) fn takes_away(&self) -> bool {
        self.removes()
            || self.says("rename renamed replace move rewrite")
            || (self.says("out") && !self.describes_bug())
    }

    /// Whether a verb of removing acts on a file, and not on something inside one.
    pub(super) fn removes_file(&self) -> bool {
        let tokens: Vec<_> = self.tokens().take(500).collect();
        let acts_on_file = |at: usize| {
            let object = tokens[at + 1..].iter().take(5).take_while(|token| !is_among("from in of inside", token));
            object.into_iter().any(|token| looks_like_file(token) || is_among("file files", token))
        };
        (0..tokens.len()).any(|at| is_among(REMOVING, tokens[at]) && acts_on_file(at))
    }

    /// Whether the file is named as a source or an example, and not as something to change.
    pub(super) fn only_refers_to(&self, file: &str) -> bool {
        let tokens: Vec<_> = self.tokens().take(500).collect();
        let Some(at) = tokens.iter().position(|token| *token == file) else { return false };
        let lead = &tokens[at.saturating_sub(5)..at];
        let borrows =
            lead.iter().any(|word| is_among(BORROWING, word)) && !lead.iter().any(|word| is_among(REMOVING, word));
        let is_source = lead.last().is_some_and(|word| is_among(BORROWING, word) || (borrows && *word == "from"));
        let is_subject = self.writes_tests() && lead.iter().any(|word| is_among("for of", word));
        (is_source || is_subject) && self.file_names().any(|other| other != file)
    }

    pub(super) fn adds(&self, nouns: &str) -> bool {
        self.pairs("add append create write implement needs need new", nouns)
    }

    /// Whether a function, method or class that is not `known` is to be written.
    pub(super) fn asks_for_definition(&self, is_known: impl Fn(&str) -> bool) -> bool {
        let adds_name = |name: &&str| !is_known(name) && self.text.contains(&format!(" {name}(")) && self.adds(name);
        (self.adds("function method class helper") && !self.says(REMOVING)) || self.identifiers().iter().any(adds_name)
    }

    /// The name in "add a `name` method" or "add a function called `name`".
    pub(super) fn new_definition(&self) -> Option<&str> {
        let words: Vec<_> = self.words().take(100).collect();
        let name = words.windows(3).find_map(|three| match *three {
            [kind, called, name] if is_among("function method", kind) && is_among("called named", called) => Some(name),
            [article, name, kind] if is_among("a an", article) && is_among("function method", kind) => Some(name),
            _ => None,
        });
        name.filter(|name| self.creates() && self.identifiers().is_empty() && !is_among(DESCRIBING, name))
    }

    /// Whether `name` is meant as code, and not as a word that happens to be one too.
    pub(super) fn points_at(&self, name: &str) -> bool {
        let forms = [format!("{name} function"), format!("function {name}"), format!("{name} method")];
        self.identifiers().contains(&name) || forms.iter().any(|form| has_word(&self.text, form))
    }

    /// The name in "a `name` parameter".
    pub(super) fn new_parameter(&self) -> Option<&str> {
        let words: Vec<_> = self.words().take(100).collect();
        let is_name =
            |word: &str| !is_among("a an the new optional second third another extra keyword default its one", word);
        let named = words.windows(2).find(|pair| is_among("parameter argument", pair[1]) && is_name(pair[0]))?;
        self.says("add give optional accept take").then_some(named[0])
    }

    /// The numbers or versions that something is to be set to.
    pub(super) fn values(&self) -> Vec<&str> {
        let tokens: Vec<_> = self.tokens().take(500).collect();
        let is_number = |token: &str| token.trim_start_matches('-').split('.').all(|part| part.parse::<u64>().is_ok());
        // Beside another number, "should be 212" is the result of an example, and not a value to write.
        let leads = if tokens.iter().filter(|token| is_number(token)).count() > 1 { "to" } else { "to be" };
        let set = tokens.windows(2).filter(|pair| is_among(leads, pair[0]) && is_number(pair[1]));
        set.map(|pair| pair[1]).filter(|value| !self.text.contains(&format!("{value}%"))).collect()
    }

    pub(super) fn gives_value(&self) -> bool {
        !self.values().is_empty()
    }

    pub(super) fn reports_fault(&self) -> bool {
        self.describes_bug() || self.says("fix bug wrong broken fails incorrect should instead but always never")
    }

    /// Whether it tells what the code does now. Given as a task, that is what a small model would write.
    pub(super) fn describes_bug(&self) -> bool {
        let gives_order = self.words().next().is_some_and(|verb| is_among(CREATING, verb) || is_among(ALTERING, verb));
        (self.says(FAULTS) || self.says(SYMPTOMS))
            && !gives_order
            && !self.says("typo typos rename")
            && !self.says(REMOVING)
    }

    /// Whether it may tell of a bug, if only as in "it subtracts instead of adding".
    pub(super) fn tells_symptom(&self) -> bool {
        let gives_order = self.says("should must") || self.says(ALTERING) || self.creates();
        self.describes_bug() || (self.says("instead") && !gives_order)
    }

    pub(super) fn speaks_of_errors(&self) -> bool {
        self.says(ERRORS) || self.names_an_error()
    }

    pub(super) fn names_an_error(&self) -> bool {
        self.words().any(|word| word.ends_with("Error") || word.ends_with("Exception"))
    }

    /// Whether it only points back at the last turn's work, as in "now make it ignore case".
    pub(super) fn follows_up(&self) -> bool {
        let opening: Vec<_> = self.words().take(3).collect();
        let points_back = opening.iter().any(|word| is_among("it also now still too", word));
        points_back && self.file_names().next().is_none() && self.identifiers().is_empty()
    }

    /// Whether the agent is to run something. A request for a change may only be quoting such a word.
    pub(super) fn runs(&self) -> bool {
        let orders = |clause: &Vec<String>| {
            let is_led = |at: usize| match &clause[..at] {
                [] => true,
                [.., subject, last] if last == "to" => subject == "you",
                [.., last] => is_among("and then also please now first you", last),
            };
            (0..clause.len()).any(|at| is_among(RUNNING, &clause[at]) && is_led(at))
        };
        if self.intent == Intent::Change { self.clauses.iter().any(orders) } else { self.says(RUNNING) }
    }

    /// Whether one of `verbs` comes shortly before one of `nouns`, as in "add a unit test".
    fn pairs(&self, verbs: &str, nouns: &str) -> bool {
        let words: Vec<_> = self.words().collect();
        let object = |at: usize| words[at + 1..].iter().take(4).take_while(|word| !is_among("to in for of", word));
        (0..words.len()).any(|at| is_among(verbs, words[at]) && object(at).any(|word| is_among(nouns, word)))
    }

    pub(super) fn writes_tests(&self) -> bool {
        self.pairs("add write create update", TESTS)
    }

    /// Surer than [`Self::wants_new_file`], which "write the file in one go" would satisfy too.
    pub(super) fn says_new_file(&self) -> bool {
        self.pairs("new own", "file script module")
    }

    pub(super) fn wants_new_file(&self) -> bool {
        self.pairs("create write new", "file script module page") || self.pairs("own", "file module")
    }

    /// Everything that could be a path, whether or not it looks like one.
    pub(super) fn tokens(&self) -> impl Iterator<Item = &str> {
        tokens(&self.text)
    }

    pub(super) fn file_names(&self) -> impl Iterator<Item = &str> {
        self.tokens().filter(|token| looks_like_file(token) && !self.text.contains(&format!("{token}(")))
    }

    /// Whether the request uses `name` as a word of its own.
    pub(super) fn names(&self, name: &str) -> bool {
        self.words().any(|word| word == name)
    }

    /// The words that are spelled or quoted as code.
    pub(super) fn identifiers(&self) -> Vec<&str> {
        self.identifiers.iter().map(String::as_str).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_not_taken_for_a_change() {
        for (text, intent) in [
            ("How do I add a user?", Intent::Question),
            ("Could you fix the total in cart.py?", Intent::Change),
            ("The total is wrong for an empty cart.", Intent::Change),
            ("main.py ends in a NameError", Intent::Change),
            ("Explain what total returns, briefly", Intent::Unclear),
            ("cart.py is broken, fix it", Intent::Change),
            ("thanks", Intent::Unclear),
            ("Corrige el total.", Intent::Unclear),
        ] {
            assert_eq!(Wording::of(text).intent, intent, "{text}");
        }
    }

    #[test]
    fn a_command_is_only_offered_where_one_is_ordered() {
        assert!(Wording::of("Fix the sum and run the tests").runs());
        assert!(!Wording::of("Add a note that asks people to run the tests").runs());
    }

    #[test]
    fn a_negated_verb_is_forbidden() {
        assert!(Wording::of("Fix add, but don't rename add to plus").forbids("rename"));
        assert!(!Wording::of("If it is not used, rename add to plus").forbids("rename"));
    }

    #[test]
    fn files_and_code_are_told_from_prose() {
        let wording =
            Wording::of("In src/my_app.js, e.g. console.log the `total` of getRows and sum(x) in Node.js 3.5.");
        assert_eq!(wording.file_names().collect::<Vec<_>>(), ["src/my_app.js"]);
        assert_eq!(wording.identifiers(), ["total", "getRows", "sum"]);
        let wording = Wording::of("Use process.env and response.json() in server.js");
        assert_eq!(wording.file_names().collect::<Vec<_>>(), ["server.js"]);
        assert_eq!(Wording::of("go_to(n) should go to n").identifiers(), ["go_to"]);
    }
}
