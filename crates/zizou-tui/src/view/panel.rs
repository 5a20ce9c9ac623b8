//! What stands above the status bar: the draft, and any list or question.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;
use zizou_agent::Permission;
use zizou_agent::host::permission_title;

use super::style::{ACCENT, mode_colour};
use super::wrap::{Lines, clip, head, wrap};
use crate::message::{Clarification, Question};
use crate::state::{App, Completion, Dialogue, Draft, HistorySearch, OpenPicker, Overlay, Search, drawn};

const MAX_LIST_ROWS: usize = 8;
const MAX_QUESTION_ROWS: usize = 3;

pub(super) struct Panel {
    pub(super) lines: Lines,
    /// The cursor's column and line within the panel.
    pub(super) cursor: Option<(usize, usize)>,
    width: usize,
    max_rows: usize,
}

impl Panel {
    /// No list or field in it is higher than `max_rows`.
    pub(super) fn of(app: &mut App, width: usize, max_rows: usize) -> Self {
        let mut panel = Self { lines: Vec::new(), cursor: None, width, max_rows: max_rows.max(1) };
        let mark = "› ".fg(mode_colour(app.mode)).bold();
        let is_shell_command = app.drafts_shell_command();
        match &mut app.overlay {
            None => {
                let hint = match &app.work {
                    Some(work) if work.takes_messages => "Type to steer it",
                    Some(_) => "Type what comes next",
                    None => "Ask for a change, or ask a question",
                };
                panel.field(&mut app.draft, mark, hint);
                if is_shell_command {
                    let hint = "  enter runs it in your shell · the model hears the output later";
                    panel.lines.push(clip([hint.yellow()], width));
                } else if app.draft.has_paste() {
                    panel.lines.push(clip(["  tab opens the paste · ctrl+g opens your editor".dim()], width));
                }
                panel.completions(app.completion.as_ref());
            }
            Some(Overlay::Dialogue(dialogue)) => {
                panel.dialogue(dialogue, &mut app.draft, mark);
                panel.completions(app.completion.as_ref());
            }
            Some(Overlay::Picker(picker)) => panel.picker(picker),
            Some(Overlay::History(history)) => panel.history(history),
            Some(Overlay::Search(search)) => panel.search(search),
            Some(Overlay::Key { provider, field }) => {
                panel.title([format!("Paste your {provider} API key").bold(), "  enter checks it · esc cancels".dim()]);
                let dots = "•".repeat(field.text().chars().count().min(width.saturating_sub(3)));
                panel.cursor = Some((2 + dots.width(), panel.lines.len()));
                panel.lines.push(Line::from(vec![mark, dots.into()]));
            }
        }
        panel
    }

    fn title<'a>(&mut self, spans: impl IntoIterator<Item = Span<'a>>) {
        self.lines.extend(wrap(spans, self.width));
    }

    fn field(&mut self, draft: &mut Draft, mark: Span<'static>, placeholder: &str) {
        // One column is kept for the cursor at the end of a full row.
        draft.width = self.width.saturating_sub(3);
        let rows = draft.rows();
        let (row, column) = draft.position(&rows);
        let first = (row + 1).saturating_sub(self.max_rows);
        self.cursor = Some((2 + column, self.lines.len() + row - first));
        for (position, range) in rows.into_iter().enumerate().skip(first).take(self.max_rows) {
            let text = if draft.is_empty() { placeholder.to_owned().dim() } else { drawn(&draft.text()[range]).into() };
            self.lines.push(Line::from(vec![if position == 0 { mark.clone() } else { "  ".into() }, text]));
        }
    }

    /// Rows of a label and a detail, scrolled to keep `selected` in sight.
    fn list(&mut self, rows: &[(String, &str)], selected: Option<usize>) {
        let height = MAX_LIST_ROWS.min(self.max_rows);
        let column = rows.iter().map(|(label, _)| label.width()).max().unwrap_or(0).min(self.width * 2 / 3);
        let number = selected.unwrap_or(0) + 1;
        let first = number.saturating_sub(height);
        for (position, (label, detail)) in rows.iter().enumerate().skip(first).take(height) {
            let (mark, style) = if Some(position) == selected {
                ("▸ ", Style::new().fg(ACCENT).bold())
            } else {
                ("  ", Style::new())
            };
            // A long label is cut, so that its detail stays in sight.
            let label = clip([Span::styled(label, style)], if detail.is_empty() { self.width } else { column });
            let gap = " ".repeat(if detail.is_empty() { 0 } else { column.saturating_sub(label.width()) + 2 });
            let spans = [vec![Span::styled(mark, style)], label.spans, vec![gap.into(), detail.dim()]];
            self.lines.push(clip(spans.concat(), self.width));
        }
        if rows.len() > height {
            self.lines.push(format!("  {number} of {}", rows.len()).dim().into());
        }
    }

    fn completions(&mut self, completion: Option<&Completion>) {
        let Some(completion) = completion.filter(|completion| completion.is_shown()) else { return };
        let rows: Vec<_> = completion.suggestions.iter().map(|found| (found.text.clone(), &*found.detail)).collect();
        self.list(&rows, Some(completion.selected));
    }

    fn picker(&mut self, picker: &mut OpenPicker) {
        self.title([picker.title.as_str().bold(), "  enter chooses · esc closes".dim()]);
        self.field(&mut picker.filter, "› ".dim(), "Type to narrow the list");
        let label = |label: &str, is_current| if is_current { format!("{label} ✓") } else { label.to_owned() };
        let shown = picker.shown();
        let rows: Vec<_> =
            shown.iter().map(|choice| (label(&choice.label, choice.is_current), &*choice.detail)).collect();
        self.list(&rows, Some(picker.selected));
    }

    fn history(&mut self, history: &mut HistorySearch) {
        self.title(["Earlier input".bold(), "  enter puts it in the draft · esc closes".dim()]);
        self.field(&mut history.query, "› ".dim(), "Type to search");
        let rows: Vec<_> =
            history.shown().into_iter().map(|line| (head(line, 4 * self.width).to_owned(), "")).collect();
        self.list(&rows, Some(history.selected));
        self.lines.extend(rows.is_empty().then(|| "  no match".dim().into()));
    }

    fn search(&mut self, search: &mut Search) {
        let count = match search.hits.len() {
            _ if search.query.is_empty() => Span::default(),
            0 => "  no match".yellow(),
            total => format!("  {} of {total}", search.selected + 1).into(),
        };
        let hint = "  enter or ↑ goes back · ↓ on · esc closes".dim();
        self.lines.push(clip(["Find".bold(), count, hint], self.width));
        self.field(&mut search.query, "› ".dim(), "Type to search the transcript");
    }

    fn dialogue(&mut self, dialogue: &Dialogue, draft: &mut Draft, mark: Span<'static>) {
        let (placeholder, what_words_do) = match &dialogue.question {
            Question::Approve(permission, _) => {
                self.permission(permission);
                ("Or type why not", "enter refuses, and gives the model this reason")
            }
            Question::Clarify(Clarification { asked, number, total }, _) => {
                let place = if *total > 1 { format!("{number} of {total}  ") } else { String::new() };
                let title = wrap([place.dim(), asked.question.as_str().bold()], self.width);
                // The transcript has the whole of a long question.
                self.lines.extend(title.into_iter().take(MAX_QUESTION_ROWS));
                (if asked.options.is_empty() { "Type your answer" } else { "Or type another answer" }, "enter answers")
            }
            Question::Confirm(_) => {
                self.title(["Run this plan? ".bold(), "(Y/n)".into()]);
                ("Or type what to change", "enter plans again, with this change")
            }
            Question::PayForEvals(runs, _) => {
                self.title([format!("Pay for {runs} runs?").bold()]);
                ("Or type what comes next", "enter declines, and sends this message")
            }
        };
        let is_listening = dialogue.is_listening(draft);
        let selected = dialogue.selected(draft);
        let first_answer = self.lines.len();
        let rows = dialogue.answers.iter().map(|answer| (format!("{}  {}", answer.key, answer.label), ""));
        self.list(&rows.collect::<Vec<_>>(), selected);
        if !is_listening {
            for span in self.lines[first_answer..].iter_mut().flat_map(|line| &mut line.spans) {
                span.style = Style::new().dim();
            }
        }
        self.field(draft, mark, placeholder);
        let hint = match selected {
            _ if !is_listening && !draft.is_empty() => "send or clear your message first",
            Some(_) => "enter gives the marked answer",
            None if !draft.is_empty() => what_words_do,
            None if dialogue.answers.is_empty() => "enter lets it assume",
            None if matches!(dialogue.question, Question::Clarify(..)) => {
                "a digit or ↑↓ picks · enter alone lets it assume"
            }
            None if dialogue.answers.len() > 2 => "y or n answers · a digit or ↑↓ needs enter · pgup scrolls",
            None => "y or n answers",
        };
        self.lines.push(clip(["  ".into(), hint.dim()], self.width));
    }

    fn permission(&mut self, permission: &Permission) {
        let verb = permission_title(permission);
        let asker = permission.subagent.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let mut line = clip(
            [asker.dim(), verb.bold(), " ".into(), permission.subject.as_str().bold()],
            self.width.saturating_sub(1),
        );
        line.push_span("?".bold());
        self.lines.push(line);
        if let Some(caution) = permission.offer.caution {
            self.title(["! ".yellow(), caution.to_string().yellow()]);
        }
    }
}
