//! What to show a model whose edit matched nothing.

use bstr::ByteSlice;

const MAX_NEAREST_LINES: usize = 30;
/// Only this much of a line is compared or shown.
const MAX_LINE_BYTES: usize = 300;

/// The real lines that look most like `old`, under a heading that says which they are.
pub(super) fn nearest_lines(plain: &[u8], old: &str) -> String {
    let clip = |line: &[u8]| line[..line.len().min(MAX_LINE_BYTES)].to_str_lossy().into_owned();
    let lines: Vec<_> = plain.lines().collect();
    let Some((offset, longest_line)) = old.lines().enumerate().max_by_key(|(_, line)| line.trim().len()) else {
        return String::new();
    };
    let longest_line = clip(longest_line.as_bytes());
    let likeness = lines.iter().map(|line| strsim::sorensen_dice(&clip(line), &longest_line));
    let Some((best, _)) = likeness.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)) else {
        return "The file is empty.".to_owned();
    };
    let first = best.saturating_sub(offset.min(MAX_NEAREST_LINES / 2) + 2);
    let end = lines.len().min(first + (old.lines().count() + 4).min(MAX_NEAREST_LINES));
    let shown: Vec<_> = lines[first..end].iter().map(|line| clip(line)).collect();
    format!("The nearest lines are {}-{end}:\n{}", first + 1, shown.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_shows_the_real_lines() {
        let file = format!("{}let total = price * rate;\n{}", "other\n".repeat(50), "other\n".repeat(50));
        assert_eq!(
            nearest_lines(file.as_bytes(), "let total = cost * rate;"),
            "The nearest lines are 49-53:\nother\nother\nlet total = price * rate;\nother\nother"
        );
    }
}
