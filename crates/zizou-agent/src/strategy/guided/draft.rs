//! One draft of one file's change, and what code can tell about it.

use std::path::{Path, PathBuf};

use zizou_providers::{Block, Message, Tier, Window, estimate_tokens};
use zizou_tools::{definitions, syntax_error};

use super::guide::Guide;
use super::parts::{indentation, is_blank};
use super::shelf::{Shelf, listing};
use super::span::{Change, Span};
use crate::attempt::Attempt;
use crate::caller::Streaming;
use crate::context::names_word;
use crate::stop::Stop;

/// A draft may be this much longer than what it replaces. One that runs on is cut off, and dropped.
const ROOM_TO_GROW: u64 = 350;
const NEW_FILE_TOKENS: u64 = 1_200;

/// A file that the model means to change.
pub(super) struct Target {
    pub(super) path: PathBuf,
    /// What it holds before the change. That is nothing for a new file.
    pub(super) text: String,
    /// The parts that were chosen so far, of which the last may change. With none, the whole file may.
    pub(super) spans: Vec<Span>,
}

/// One way to ask for a draft.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    pub(super) temperature: f64,
    /// Whether the model says what must change before it writes the change.
    pub(super) explains_first: bool,
}

/// The target's new text, or `None` if the draft was not usable.
pub(super) async fn draw(
    guide: &Guide<'_>,
    target: &Target,
    shelf: &Shelf,
    draw: Draw,
) -> Result<Option<String>, Stop> {
    if target.spans.last().is_some_and(|span| span.change == Change::Remove) {
        return Ok(target.placings("", guide.goal).into_iter().find(|text| target.admits(text, guide.goal)));
    }
    let name = target.name();
    let files = shelf.background(&target.path, guide.goal) + &target.listing();
    let messages = if draw.explains_first && !target.text.is_empty() {
        let question =
            format!("{}In two English sentences and no code, say what must change in {name}.", guide.failure());
        guide.explain(&files, &question, draw.temperature, target.instruction()).await?
    } else {
        guide.question(&files, &(guide.failure() + &target.instruction())).into()
    };
    let draft = write(guide, target, &messages, draw.temperature).await?;
    Ok(draft.filter(|draft| !shelf.is_another_file(&target.path, &target.text, draft)))
}

/// Has the model write the target's span again, having been told a `fact` that bears on it.
pub(super) async fn redraw(
    guide: &Guide<'_>,
    target: &Target,
    fact: &str,
    temperature: f64,
) -> Result<Option<String>, Stop> {
    let messages = guide.question(&target.listing(), &format!("{fact} {}", target.instruction()));
    write(guide, target, &messages, temperature).await
}

async fn write(
    guide: &Guide<'_>,
    target: &Target,
    messages: &[Message],
    temperature: f64,
) -> Result<Option<String>, Stop> {
    let (name, old) = (target.name(), target.excerpt());
    let block = Block::for_file(&target.path);
    let fence = block.fence_around(&old);
    let (opening, closing) = (block.opening(&fence), format!("\n{fence}\n"));
    let room = if old.is_empty() { NEW_FILE_TOKENS } else { estimate_tokens(&old) * 3 / 2 + ROOM_TO_GROW };
    let mut request = guide.request(messages, Window::Fixed(room));
    // Hosted servers refuse or ignore a reply that is already begun.
    let is_opened = guide.role.info().tier == Tier::Local;
    request.prefill = is_opened.then_some(&opening);
    request.stop = is_opened.then_some(&closing);
    request.temperature = temperature;
    let reply = guide.send(request, Streaming::Draft(&name)).await?;
    let draft = block.read(&reply.message.text, &fence, is_opened).filter(|draft| !is_blank(draft) && !reply.truncated);
    Ok(draft
        .and_then(|draft| target.placings(&draft, guide.goal).into_iter().find(|text| target.admits(text, guide.goal))))
}

impl Target {
    /// Reads the file, and notes that the model has seen it.
    pub(super) fn open(path: &Path, attempt: &Attempt) -> Self {
        let text = attempt.workspace.peek(path).unwrap_or_default();
        attempt.note_shown(path, &text);
        Self { path: path.to_owned(), text, spans: Vec::new() }
    }

    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn listing(&self) -> String {
        match self.spans.last() {
            None if self.text.is_empty() => String::new(),
            None => listing(&self.name(), &self.path, &self.text),
            Some(_) => listing(&format!("A part of {}", self.name()), &self.path, &self.excerpt()),
        }
    }

    fn instruction(&self) -> String {
        let name = self.name();
        match self.spans.last().map(|span| span.change) {
            None if self.text.is_empty() => format!("Write the complete new file {name}."),
            None => format!("Write the complete updated {name}, with the request carried out."),
            Some(Change::Add) => format!("Write only the new part of {name}, which goes after the part above."),
            Some(_) => format!("Write only that part of {name} again, with the request carried out."),
        }
    }

    fn lines(&self) -> Vec<&str> {
        self.text.split_inclusive('\n').collect()
    }

    /// The indentation that all lines of the span share. The model sees them without it.
    fn margin(&self, span: &Span) -> &str {
        let filled =
            self.lines().into_iter().take(span.lines.end).skip(span.lines.start).filter(|line| !is_blank(line));
        filled.map(indentation).min_by_key(|margin| margin.len()).unwrap_or_default()
    }

    /// What the model is to write again.
    fn excerpt(&self) -> String {
        let Some(span) = self.spans.last() else { return self.text.clone() };
        let margin = self.margin(span);
        self.lines()[span.lines.clone()].iter().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect()
    }

    /// The ways in which `draft` may stand in the file, the likelier first. Asked for a new part alone, a model often
    /// writes the old one too, and asked for the old one with an addition, it often writes the addition alone.
    fn placings(&self, draft: &str, goal: &str) -> Vec<String> {
        let Some(span) = self.spans.last() else { return vec![draft.to_owned()] };
        let excerpt = self.excerpt();
        let has_old_opening = excerpt.lines().next().is_some_and(|first| draft.lines().any(|line| line == first));
        let defined = definitions(&self.path, draft.as_bytes());
        // A definition that nobody asked for is more likely a failed fix than an addition.
        let is_wanted = |name: &str| names_word(goal, name) && !names_word(&self.text, name);
        let is_all_new = !defined.is_empty() && defined.iter().all(|new| is_wanted(&new.name));
        let changes: &[Change] = match span.change {
            Change::Add if has_old_opening => &[Change::Modify],
            Change::Modify if is_all_new => &[Change::Modify, Change::Add],
            _ => &[span.change],
        };
        changes.iter().map(|change| self.with(span, *change, draft)).collect()
    }

    fn with(&self, span: &Span, change: Change, draft: &str) -> String {
        let (lines, margin) = (self.lines(), self.margin(span));
        let indent = |line: &str| if is_blank(line) { line.to_owned() } else { format!("{margin}{line}") };
        let draft: String = draft.split_inclusive('\n').map(indent).collect();
        let (before, own, after) = (&lines[..span.lines.start], &lines[span.lines.clone()], &lines[span.lines.end..]);
        let gap = before.iter().rev().take_while(|line| is_blank(line)).count();
        match change {
            Change::Modify => before.concat() + &draft + &after.concat(),
            Change::Remove => before[..before.len() - gap].concat() + &after.concat(),
            Change::Add => {
                let own = own.concat();
                let separator = "\n".repeat(gap.max(1) + usize::from(!own.ends_with('\n')));
                [before.concat(), own, separator, draft, after.concat()].concat()
            }
        }
    }

    /// Whether `text` changes more than spacing, still parses, and defines what the file did, each thing once.
    /// A definition may go if `goal` names it.
    fn admits(&self, text: &str, goal: &str) -> bool {
        let parses = |text: &str| syntax_error(&self.path, text.as_bytes()).is_none();
        let names = |text: &str| -> Vec<_> {
            definitions(&self.path, text.as_bytes()).into_iter().map(|definition| definition.name).collect()
        };
        let (before, after) = (names(&self.text), names(text));
        let count = |names: &[String], name: &String| names.iter().filter(|other| *other == name).count();
        let is_kept = |name: &String| match count(&after, name) {
            0 => names_word(goal, name),
            times => times <= count(&before, name),
        };
        !text.split_whitespace().eq(self.text.split_whitespace())
            && (parses(text) || (!self.text.is_empty() && !parses(&self.text)))
            && before.iter().all(is_kept)
    }
}

#[cfg(all(test, feature = "grammars"))]
mod tests {
    use super::*;

    const TEXT: &str = "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 2\n";

    fn target(span: Option<Span>) -> Target {
        Target { path: "a.py".into(), text: TEXT.to_owned(), spans: Vec::from_iter(span) }
    }

    #[test]
    fn a_draft_stays_in_its_span_and_gets_its_margin_back() {
        let of_g = |change| target(Some(Span { lines: 4..6, change }));
        assert_eq!(of_g(Change::Modify).excerpt(), "def g(self):\n    return 2\n");
        assert_eq!(of_g(Change::Modify).placings("def g(self):\n    return 3\n", ""), [TEXT.replace('2', "3")]);
        assert_eq!(of_g(Change::Add).placings("h = 1\n", ""), [format!("{TEXT}\n    h = 1\n")]);
        let new = "def h(self):\n    pass\n";
        assert_eq!(of_g(Change::Modify).placings(new, "add h")[1..], of_g(Change::Add).placings(new, "add h"));
        assert_eq!(of_g(Change::Modify).placings(new, "fix it").len(), 1);
        let both = "def g(self):\n    return 2\n\nh = 1\n";
        assert_eq!(of_g(Change::Add).placings(both, ""), of_g(Change::Add).placings("h = 1\n", ""));
        assert_eq!(of_g(Change::Remove).placings("", ""), ["class A:\n    def f(self):\n        return 1\n"]);
    }

    #[test]
    fn a_draft_must_change_something_parse_and_keep_each_definition_once() {
        let without_g = &TEXT[..TEXT.find("\n\n").unwrap_or(0)];
        for (text, goal, is_admitted) in [
            (TEXT.replace('2', "3").as_str(), "", true),
            (&TEXT.replace("\n\n", "\n"), "", false),
            (&TEXT.replace("g(self)", "g(self"), "", false),
            (&format!("{TEXT}    def f(self):\n        return 3\n"), "f", false),
            (without_g, "fix the bug", false),
            (without_g, "drop g", true),
        ] {
            assert_eq!(target(None).admits(text, goal), is_admitted, "{text}");
        }
    }
}
