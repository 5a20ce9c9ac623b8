//! A report as Markdown.

use zizou_agent::journal::printable;

use super::Report;

impl Report {
    /// A paragraph for each model, which suits a narrow screen better than the table does.
    #[doc(hidden)]
    pub fn to_brief(&self) -> String {
        let table = self.table();
        let mut page = format!("{}\n", escaped(&self.title()));
        for row in &table[1..] {
            let figures = table[0].iter().zip(row).skip(1).map(|(name, cell)| format!("{name} **{}**", escaped(cell)));
            page += &format!("\n### {}\n\n{}\n", escaped(&row[0]), figures.collect::<Vec<_>>().join(" · "));
        }
        page.extend(self.remarks().iter().map(|remark| format!("\n{}\n", escaped(remark))));
        page
    }

    /// The table, and each failure's checks and diff.
    pub fn to_markdown(&self) -> String {
        let mut page = format!("# Evals\n\n{}\n\n", escaped(&self.title()));
        for (position, row) in self.table().iter().enumerate() {
            let cells: Vec<_> = row.iter().map(|cell| escaped(cell)).collect();
            page += &format!("| {} |\n", cells.join(" | "));
            if position == 0 {
                page += &format!("|{}\n", "---|".repeat(row.len()));
            }
        }
        page.extend(self.remarks().iter().map(|remark| format!("\n{}\n", escaped(remark))));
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
