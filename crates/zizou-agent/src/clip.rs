//! Long text, cut to a size.

use std::borrow::Cow;

/// The head and tail of `text` in about `max_bytes`, with the amount left out named between them.
pub(crate) fn middle(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(max_bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// The whole lines of `text` that fit in `max_bytes`, or the start of the first.
pub(crate) fn head(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes {
        return text;
    }
    let fitting = &text[..text.floor_char_boundary(max_bytes)];
    fitting.rfind('\n').map_or(fitting, |newline| &fitting[..=newline])
}

/// The end of `text`, in at most `max_bytes`.
pub(crate) fn tail(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// The first line of `text`, short enough for a list.
pub(crate) fn title(text: &str) -> String {
    const MAX_CHARS: usize = 72;
    let line = text.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(middle("ééééé", 5), "é\n[6 bytes left out]\né");
        assert_eq!(head("é\néé\n", 6), "é\n");
        assert_eq!(tail("ééé", 3), "é");
        assert_eq!(title(&"é".repeat(80)).chars().count(), 73);
    }
}
