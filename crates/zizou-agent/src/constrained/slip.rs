//! Finding a slip: a wrong operator, or a bound that is off by one.
//!
//! Shown such a line, a small model copies it. Given only the code before it, the model writes what belongs there.

use std::path::Path;

use zizou_ledger::Stage;
use zizou_providers::{Message, Window};

use super::block::{FENCE, unfenced};
use super::draft::ROLE;
use super::language::Language;
use super::layout::{code_of, splice, split};
use super::wording::{is_among, is_name_char};
use crate::harness::Harness;
use crate::models::Voice;
use crate::outcome::Stop;

const MAX_GUESSES: usize = 8;
const LINE_WINDOW: Window = Window::Fixed(40);
const OPERATOR_CHARS: &str = "+-*/%<>=!&|";
/// The words that a slip may add, lose or confuse.
const SLIPPERY_WORDS: &str = "and or not 0 1 Infinity";
/// What a bound comes after.
const BOUND_OPENERS: [&str; 3] = ["range(", "slice(", "substring("];

/// `function` with one line mended, where the model would have written other operators in it. The first `opening`
/// bytes are its signature, which `question` asks to have implemented.
pub(super) async fn mend(
    harness: &Harness,
    path: &Path,
    question: &str,
    function: &str,
    opening: usize,
) -> Result<Option<String>, Stop> {
    let (system, messages) = (harness.briefing.system_prompt(ROLE), [Message::user(question)]);
    let (lines, mut guesses) = (split(function), 0..MAX_GUESSES);
    for (at, line) in lines.iter().enumerate().skip(split(&function[..opening]).len()) {
        for (cut, _) in cuts(line).into_iter().zip(&mut guesses) {
            let so_far = format!("{FENCE}{}\n{}{}", Language::of(path).label(), lines[..at].concat(), &line[..cut]);
            let mut request = harness.models.request(Stage::Build, &system, &messages);
            (request.prefill, request.stop) = (Some(so_far.as_str()), Some("\n"));
            (request.temperature, request.window) = (0.0, LINE_WINDOW);
            let reply = harness.models.ask(request, Voice::Silent).await?.message.text;
            let rest = reply.strip_prefix(&so_far).unwrap_or(&reply).trim_end();
            // A server that neither continues a message nor stops has answered the question whole.
            if rest.contains('\n') {
                return Ok(Some(unfenced(rest, true, false)));
            }
            let guess = format!("{}{}\n", &line[..cut], code_of(rest));
            match compare(code_of(line), &guess) {
                Likeness::Same => break,
                Likeness::Slip => return Ok(Some(splice(function, at..at + 1, &guess))),
                Likeness::Other => {}
            }
        }
    }
    Ok(None)
}

#[derive(Debug, PartialEq, Eq)]
enum Likeness {
    Same,
    /// The same names and texts, put together in another way.
    Slip,
    Other,
}

fn compare(line: &str, guess: &str) -> Likeness {
    let meaning =
        |line: &str| line.replace('\'', "\"").replace([' ', '\t', '\n', '(', ')', ';'], "").replace("===", "==");
    let substance = |line: &str| {
        let words = line.split(|c| !is_name_char(c)).filter(|word| !word.is_empty() && !is_among(SLIPPERY_WORDS, word));
        let mut words: Vec<_> = words.map(str::to_owned).collect();
        words.sort();
        (words, texts(line))
    };
    match (meaning(line) == meaning(guess), substance(line) == substance(guess)) {
        (true, _) => Likeness::Same,
        (false, true) => Likeness::Slip,
        (false, false) => Likeness::Other,
    }
}

fn texts(line: &str) -> Vec<String> {
    line.split(['"', '\'', '`']).skip(1).step_by(2).map(str::to_owned).collect()
}

/// The places in a line just before something that could be a slip.
fn cuts(line: &str) -> Vec<usize> {
    let code = code_of(line);
    if ["#", "//", "/*", "*"].iter().any(|mark| code.trim_start().starts_with(mark)) {
        return Vec::new();
    }
    let is_operator = |word: &str| {
        !word.is_empty() && word.chars().all(|c| OPERATOR_CHARS.contains(c)) || is_among("and or not", word)
    };
    let is_cut = |at: &usize| {
        let (before, after) = code.split_at(*at);
        let precedes_operator =
            after.strip_prefix(' ').and_then(|rest| rest.split(' ').next()).is_some_and(is_operator);
        let is_in_text = before.matches(['"', '\'', '`']).count() % 2 == 1;
        let opens_bound = BOUND_OPENERS.iter().any(|opener| before.ends_with(opener));
        (precedes_operator || opens_bound) && !is_in_text && !before.trim().is_empty()
    };
    code.char_indices().map(|(at, _)| at).filter(is_cut).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_cut_before_each_operator_and_bound() {
        let line = "    if n > 1 and \"a - b\" in range(1, n):  # n < 9\n";
        let heads: Vec<_> = cuts(line).into_iter().map(|cut| line[..cut].trim()).collect();
        assert_eq!(heads, ["if n", "if n > 1", "if n > 1 and \"a - b\" in range("]);
    }

    #[test]
    fn only_other_operators_or_bounds_make_a_slip() {
        for (line, guess, expected) in [
            ("x = a * b / 100", "x = a * (b / 100);", Likeness::Same),
            ("item['n'] -= amount", "item[\"n\"] += amount", Likeness::Slip),
            ("for i in range(1, n):", "for i in range(1, n + 1):", Likeness::Slip),
            ("x = a * 19", "x = a * 20", Likeness::Other),
            ("x = a + \"-\"", "x = a + \" \"", Likeness::Other),
            ("x = a + b", "x = a + c", Likeness::Other),
        ] {
            assert_eq!(compare(line, guess), expected, "{guess}");
        }
    }
}
