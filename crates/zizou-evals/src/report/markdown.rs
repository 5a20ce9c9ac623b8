//! A report as Markdown.

use zizou_agent::journal::printable;

use super::{Report, Tuning};

impl Report {
    /// The table in two halves, which suits a narrow screen.
    #[doc(hidden)]
    pub fn to_brief(&self) -> String {
        let table = self.table();
        let is_of_passes = |column: usize| {
            let name = &table[0][column];
            name.starts_with("pass") || name.ends_with("interval") || name == "verdict"
        };
        let half = |of_passes: bool| {
            let columns: Vec<_> = (0..table[0].len()).filter(|at| *at == 0 || is_of_passes(*at) == of_passes).collect();
            let cells = |row: &Vec<String>| columns.iter().map(|column| row[*column].clone()).collect();
            piped(&table.iter().map(cells).collect::<Vec<_>>())
        };
        let mut page = format!("{}\n\n{}\n{}", escaped(&self.title()), half(true), half(false));
        page += &paragraphs(&self.remarks());
        page.extend(self.tuning.as_ref().map(ladders));
        page
    }

    /// The table, and each failure's checks and diff.
    pub fn to_markdown(&self) -> String {
        let mut page = format!("# Evals\n\n{}\n\n{}", escaped(&self.title()), piped(&self.table()));
        page += &paragraphs(&self.remarks());
        page.extend(self.tuning.as_ref().map(ladders));
        for run in self.failures() {
            let checks: Vec<_> = run.failed_checks.iter().cloned().chain(run.pointers()).collect();
            page += &format!("\n## {}\n\n{}", escaped(&run.heading()), fenced("text", &checks.join("\n")));
            if !run.diff.is_empty() {
                page += &format!("\n{}", fenced("diff", &run.diff));
            }
        }
        page
    }
}

fn ladders(tuning: &Tuning) -> String {
    format!("\n## Ladders\n\n{}{}", piped(&tuning.table()), paragraphs(&tuning.remarks()))
}

fn paragraphs(remarks: &[String]) -> String {
    remarks.iter().map(|remark| format!("\n{}\n", escaped(remark))).collect()
}

fn piped(table: &[Vec<String>]) -> String {
    let mut text = String::new();
    for (position, row) in table.iter().enumerate() {
        let cells: Vec<_> = row.iter().map(|cell| escaped(cell)).collect();
        text += &format!("| {} |\n", cells.join(" | "));
        if position == 0 {
            text += &format!("|{}\n", "---|".repeat(row.len()));
        }
    }
    text
}

fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '\n' => " ".to_owned(),
        '<' => "&lt;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '>' | '|' | '&' | '~' | '#' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    };
    printable(text).chars().map(escape).collect()
}

/// In a fence longer than any that the text could close it with.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", printable(text).trim_end())
}
