//! Tool calls that a model wrote as text, because its server could not parse them.
//!
//! The text is read once from left to right, so the time grows in line with its length.

mod cursor;
mod literal;
mod spellings;
#[cfg(test)]
mod tests;

use cursor::Cursor;
use spellings::{Found, OPENERS, WRAPPERS};

use crate::{ToolCall, ToolSpec};

/// Words that introduce something shown, not something done.
const EXAMPLE_CUES: &[&str] = &[
    "example",
    "e.g.",
    "for instance",
    "such as",
    "like this",
    "like so",
    "looks like",
    "look like",
    "illustrat",
    "would be",
];
/// Words with which a model announces its own next action.
const INTENT_CUES: &[&str] =
    &["i'll ", "i will ", "let me ", "let's ", "i need to ", "i'm going to ", "i am going to "];

/// The calls found in a reply's text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rescued {
    /// The reply's words, without the calls.
    pub text: String,
    /// The calls, in order. There is at least one.
    pub calls: Vec<ToolCall>,
}

/// Finds calls to `tools` that are written in `text`.
///
/// A call that is quoted, fenced among prose, introduced as an example or only considered while
/// thinking is not a call. If any call is broken or names another tool, none is rescued.
pub fn rescue_calls(text: &str, tools: &[ToolSpec]) -> Option<Rescued> {
    let text = after_thinking(text)?.trim();
    let (prose, found) = unmarked(text, tools).or_else(|| leading(text, tools)).or_else(|| marked(text))?;
    let mut calls = Vec::new();
    for (name, arguments) in found {
        let tool = tools.iter().find(|tool| tool.answers_to(&name))?;
        let arguments = tool.normalise(arguments.clone()).unwrap_or(arguments);
        calls.push(ToolCall::new(&tool.name, arguments));
    }
    (!calls.is_empty()).then(|| Rescued { text: prose.trim().to_owned(), calls })
}

fn after_thinking(text: &str) -> Option<&str> {
    let text = text.trim_start();
    if let Some(thought) = text.strip_prefix("<think>") {
        return thought.split_once("</think>").map(|(_, after)| after);
    }
    if text.starts_with("<|channel|>analysis") {
        return text.split_once("<|end|>").map(|(_, after)| after);
    }
    // Some chat templates open the thought themselves, so only its end is in the reply.
    let unopened = text.split_once("\n</think>\n").filter(|(before, _)| !before.contains("<think>"));
    Some(unopened.map_or(text, |(_, after)| after))
}

/// A reply that is nothing but calls, or that announces them and ends with them in a fence.
///
/// Nothing marks these as calls, so they must also fit their tools' schemas.
fn unmarked(text: &str, tools: &[ToolSpec]) -> Option<(String, Vec<Found>)> {
    let (lead, body) = closing_fence(text).unwrap_or(("", text));
    if !lead.is_empty() && (!has_cue(lead, INTENT_CUES) || has_cue(lead, EXAMPLE_CUES)) {
        return None;
    }
    let found = spellings::plain(&mut Cursor::new(body)).or_else(|| {
        let (prose, found) = marked(body)?;
        prose.trim().is_empty().then_some(found)
    })?;
    all_fit(&found, tools).then(|| (lead.to_owned(), found))
}

/// A reply that opens with calls in JSON, bare or fenced, and goes on in prose.
fn leading(text: &str, tools: &[ToolSpec]) -> Option<(String, Vec<Found>)> {
    let mut cursor = Cursor::new(text);
    let is_fenced = cursor.take("```json") || cursor.take("```");
    matches!(cursor.peek()?, '{' | '[').then_some(())?;
    let found = spellings::in_a_row(&mut cursor)?;
    if is_fenced {
        cursor.expect("```")?;
    }
    let prose = cursor.rest();
    let holds_more_calls = marked(prose).is_none_or(|(_, more)| !more.is_empty());
    let is_only_shown = speaks_of_the_call(prose) || has_cue(prose, EXAMPLE_CUES);
    (!is_only_shown && !holds_more_calls && all_fit(&found, tools)).then(|| (prose.to_owned(), found))
}

fn all_fit(found: &[Found], tools: &[ToolSpec]) -> bool {
    let fits = |(name, arguments): &Found| {
        tools.iter().any(|tool| tool.answers_to(name) && tool.normalise(arguments.clone()).is_ok())
    };
    found.iter().all(fits)
}

/// Whether the text after a call makes the call part of a sentence, where a new one would start with a capital.
fn speaks_of_the_call(after: &str) -> bool {
    after.trim_start_matches([' ', '\t']).starts_with(|c: char| c.is_lowercase() || "\"',".contains(c))
}

/// The prose before, and the text inside, a reply's only fenced block, if that ends the reply.
fn closing_fence(text: &str) -> Option<(&str, &str)> {
    let (lead, fenced) = text.strip_suffix("```")?.split_once("```")?;
    let (language, body) = fenced.split_once('\n')?;
    matches!(language.trim(), "" | "json" | "xml" | "tool_code" | "tool_call").then_some((lead.trim(), body))
}

/// Calls between a model family's own markers, anywhere outside code.
fn marked(text: &str) -> Option<(String, Vec<Found>)> {
    let mut cursor = Cursor::new(text);
    let mut prose = String::new();
    let mut found = Vec::new();
    let mut lead_start = 0;
    while !cursor.rest().is_empty() {
        if let Some(code) = cursor.code() {
            prose.push_str(code);
        } else if WRAPPERS.iter().any(|wrapper| cursor.take(wrapper)) {
            continue;
        } else if let Some((_, read)) = OPENERS.iter().find(|(opener, _)| cursor.take(opener)) {
            let lead = prose[lead_start..].trim_end();
            let last_line = lead.rsplit('\n').next().unwrap_or_default();
            if has_cue(last_line, EXAMPLE_CUES) || last_line.starts_with('>') {
                return None;
            }
            let is_mid_sentence = prose[lead_start..].trim_end_matches([' ', '\t']).ends_with(char::is_alphanumeric);
            found.extend(read(&mut cursor)?);
            let after = cursor.after(WRAPPERS);
            let words_follow = after.trim_start_matches([' ', '\t']).starts_with(char::is_alphabetic);
            if speaks_of_the_call(after) || is_mid_sentence && words_follow {
                return None;
            }
            lead_start = prose.len();
        } else {
            prose.extend(cursor.next_char());
        }
    }
    Some((prose, found))
}

fn has_cue(text: &str, cues: &[&str]) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    cues.iter().any(|cue| text.contains(cue))
}
