//! Giving new lines the file's own indentation.

use bstr::ByteSlice;

/// One depth of indentation, as the model wrote it and as the file has it.
#[derive(Clone, Copy)]
struct Level<'t> {
    sent: &'t str,
    real: &'t str,
}

/// `new` with the file's own indentation, learnt from how `old` differs from what it matched.
pub(super) fn reindented(new: &[&str], old: &[&str], matched: &[&[u8]]) -> String {
    let real: Vec<_> = matched.iter().map(|line| line.to_str_lossy()).collect();
    let pairs = old.iter().zip(&real).filter(|(sent, _)| !sent.trim().is_empty());
    let mut levels: Vec<_> = pairs.map(|(sent, real)| Level { sent: indent(sent), real: indent(real) }).collect();
    levels.sort_by_key(|level| level.sent.len());
    levels.dedup_by_key(|level| level.sent);

    let (shallowest, deepest) = (levels[0], levels[levels.len() - 1]);
    let (sent_step, real_step) = steps(shallowest, deepest);
    let unit = if deepest.real.contains('\t') { "\t" } else { " " };

    let lines = new.iter().enumerate().map(|(index, line)| {
        if old.get(index) == Some(line) {
            return real[index].trim_end_matches('\n').to_owned();
        }
        if line.trim().is_empty() {
            return String::new();
        }
        let sent = indent(line);
        let level = levels.iter().rfind(|level| level.sent.len() <= sent.len()).unwrap_or(&shallowest);
        let deeper = (growth(level.sent, sent) * real_step).div_ceil(sent_step);
        let shallower = (growth(sent, level.sent) * real_step).div_ceil(sent_step);
        let kept = &level.real[..level.real.len().saturating_sub(shallower)];
        format!("{kept}{}{}", unit.repeat(deeper), &line[sent.len()..])
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// How many characters of the model's indentation stand for how many of the file's.
fn steps(shallowest: Level<'_>, deepest: Level<'_>) -> (usize, usize) {
    match (growth(shallowest.sent, deepest.sent), growth(shallowest.real, deepest.real)) {
        (sent @ 1.., real @ 1..) => (sent, real),
        _ if deepest.real.contains('\t') && deepest.sent.contains(' ') => (deepest.sent.len(), deepest.real.len()),
        _ => (1, 1),
    }
}

fn growth(from: &str, to: &str) -> usize {
    to.len().saturating_sub(from.len())
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
