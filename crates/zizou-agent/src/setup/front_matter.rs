//! The YAML at the top of a Markdown file. Much of what is published is not valid YAML, and is read as it was meant.

use serde_json::{Map, Value};

use super::text::{Flaw, scalar, strings};

/// The fields whose values are prose for people, and so may begin with any character.
const PROSE: [&str; 3] = ["description", "argumenthint", "whentouse"];

/// Fields whose names are matched without regard to letter case, `-` and `_`.
#[derive(Debug, Default)]
pub(super) struct Fields(Map<String, Value>);

/// The fields, and the text after them.
pub(super) fn split(text: &str) -> Result<(Fields, &str), Flaw> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let start = text.trim_start();
    let Some((_, rest)) = start.split_once('\n').filter(|(first, _)| is_fence(first)) else {
        return Ok((Fields::default(), text));
    };
    let fence_line = text[..text.len() - rest.len()].matches('\n').count();
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) {
            return Ok((Fields::parse(&rest[..length], fence_line + 1)?, &rest[length + line.len()..]));
        }
        length += line.len();
    }
    Err(Flaw::at(fence_line, "the front matter has no closing `---`"))
}

fn plain(key: &str) -> String {
    key.to_lowercase().replace(['-', '_'], "")
}

impl Fields {
    pub(super) fn of(fields: Map<String, Value>) -> Self {
        Self(fields.into_iter().map(|(key, value)| (plain(&key), value)).collect())
    }

    /// Each field is read apart, so that a fault in one costs only that one.
    fn parse(yaml: &str, first_line: usize) -> Result<Self, Flaw> {
        let mut fields = Map::new();
        for (line, key, entry) in top_level_entries(yaml) {
            let written = entry[key.len() + 1..].trim();
            let key = plain(key);
            let value = if is_bare_text(written) { Some(written.into()) } else { value_of(entry) };
            let is_prose = PROSE.contains(&key.as_str());
            let value = match value {
                Some(value) if value.is_string() || !is_prose => value,
                None if !is_prose && written.starts_with(['[', '{', '"', '\'']) => {
                    return Err(Flaw::at(first_line + line, "a bracket or a quote in this field is not closed"));
                }
                _ => written.into(),
            };
            fields.insert(key, value);
        }
        Ok(Self(fields))
    }

    pub(super) fn get(&self, key: &str) -> &Value {
        self.0.get(&plain(key)).unwrap_or(&Value::Null)
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        scalar(self.get(key)).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub(super) fn flag(&self, key: &str) -> Option<bool> {
        match self.text(key)?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    /// A list, written as one or with commas or spaces between its items. Brackets hold an item together.
    pub(super) fn list(&self, key: &str) -> Vec<String> {
        match self.get(key) {
            Value::String(text) => items(text),
            other => strings(other),
        }
    }

    /// A remark that names those of these fields that are set.
    pub(super) fn unused(&self, keys: &[&str]) -> Option<String> {
        let set: Vec<_> = keys.iter().copied().filter(|key| !self.get(key).is_null()).collect();
        (!set.is_empty()).then(|| format!("not applied: {}", set.join(", ")))
    }
}

/// Each `key:` at the left margin: its line from 0, the key, and its text up to the next one.
fn top_level_entries(yaml: &str) -> Vec<(usize, &str, &str)> {
    let is_key = |key: &&str| key.starts_with(char::is_alphabetic) && !key.contains([' ', '"', '<']);
    let mut starts = Vec::new();
    let mut offset = 0;
    for (number, line) in yaml.split_inclusive('\n').enumerate() {
        starts.extend(line.split_once(':').map(|(key, _)| key).filter(is_key).map(|key| (number, key, offset)));
        offset += line.len();
    }
    let ends = starts.iter().skip(1).map(|(.., start)| *start).chain([yaml.len()]);
    starts.iter().zip(ends).map(|((number, key, start), end)| (*number, *key, &yaml[*start..end])).collect()
}

/// Whether a value is one line of plain text. Nearly all are, and a colon in such a line is not a fault.
fn is_bare_text(written: &str) -> bool {
    written.starts_with(char::is_alphanumeric) && !written.contains('\n') && !written.contains(" #")
}

fn value_of(entry: &str) -> Option<Value> {
    serde_saphyr::from_str::<Map<String, Value>>(entry).ok()?.into_values().next()
}

fn items(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let is_between = |letter: char| {
        match letter {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (letter == ',' || letter.is_whitespace())
    };
    text.split(is_between).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fields(yaml: &str) -> Fields {
        split(&format!("---\n{yaml}\n---\nBody")).unwrap().0
    }

    #[test]
    fn what_is_not_quite_yaml_reads_as_it_was_meant() {
        let found = fields("Description: Use when: releasing\nargument_hint: [issue] [--fast]\npaths: **/*.{ts,js}");
        assert_eq!(found.text("description").unwrap(), "Use when: releasing");
        assert_eq!(found.text("argument-hint").unwrap(), "[issue] [--fast]");
        assert_eq!(found.list("paths"), ["**/*.{ts,js}"]);
        assert_eq!(fields("argument-hint: [issue]").text("argument-hint").unwrap(), "[issue]");
    }

    #[test]
    fn yaml_reads_as_yaml() {
        let found = fields("description: >\n  One\n  line: still\ntools:\n- Read\n- Bash(git add:*)\nname: 'a' # note");
        assert_eq!(found.text("description").unwrap(), "One line: still");
        assert_eq!(found.list("tools"), ["Read", "Bash(git add:*)"]);
        assert_eq!(found.text("name").unwrap(), "a");
        assert_eq!(fields("tools: Read Bash(git add:*), Grep").list("tools"), ["Read", "Bash(git add:*)", "Grep"]);
    }

    #[test]
    fn a_fault_names_its_line() {
        let fault = |text| split(text).unwrap_err().to_string();
        assert!(fault("\n---\nname: a\ntools: [Read\n---\n").starts_with("line 4: a bracket"));
        assert!(fault("---\nname: a\nBody").starts_with("line 1: the front matter"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_body_is_whatever_follows_the_fields(yaml in "([a-cé: \\[\\]'#&*|>\n]){0,40}", body in "[a-z\n-]{0,20}") {
            if let Ok((_, found)) = split(&format!("---\n{yaml}\n---\n{body}")) {
                prop_assert_eq!(found, body);
            }
        }
    }
}
