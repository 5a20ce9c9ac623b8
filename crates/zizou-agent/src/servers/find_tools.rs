//! `findTools`, which searches the tools that are kept out of the prompt, and loads the best.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use zizou_tools::{Access, Context, Tool, ToolError};

use super::loaded::Loaded;
use crate::clip;

const PURPOSE: &str =
    "Loads more tools, so that you can call them. Give words for what you need, or exact names. There are:";
const MAX_FOUND: usize = 5;
/// The description names tools in about this many bytes.
const PREVIEW_BYTES: usize = 1_200;
const SUMMARY_BYTES: usize = 200;
/// A word in a tool's name counts this many times as much as one in its description.
const NAME_WEIGHT: f64 = 3.0;

pub(super) struct FindTools {
    tools: Vec<Arc<dyn Tool>>,
    description: String,
    loaded: Loaded,
}

impl FindTools {
    /// `None` if there is nothing to find.
    pub(super) fn among(tools: Vec<Arc<dyn Tool>>, loaded: &Loaded) -> Option<Arc<dyn Tool>> {
        if tools.is_empty() {
            return None;
        }
        let description = format!("{PURPOSE}\n{}", overview(&tools, PREVIEW_BYTES));
        Some(Arc::new(Self { tools, description, loaded: loaded.clone() }))
    }
}

#[async_trait]
impl Tool for FindTools {
    fn name(&self) -> &str {
        "findTools"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]})
    }

    fn subject(&self, arguments: &Value) -> String {
        arguments["query"].as_str().unwrap_or_default().to_owned()
    }

    fn access(&self, _arguments: &Value) -> Access {
        Access::Free
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let listings: Vec<_> = self.tools.iter().map(|tool| (tool.name(), tool.description())).collect();
        let matches = rank(&self.subject(&arguments), &listings);
        if matches.is_empty() {
            return Ok(format!("No tool matches. There are:\n{}", overview(&self.tools, context.max_output() / 2)));
        }
        let mut text = "Loaded, and ready to call:".to_owned();
        for (name, description) in matches.iter().take(MAX_FOUND).map(|&index| listings[index]) {
            self.loaded.add(name);
            text += &format!("\n{name}: {}", clip::head(description.lines().next().unwrap_or_default(), SUMMARY_BYTES));
        }
        if matches.len() > MAX_FOUND {
            let others: Vec<_> = matches[MAX_FOUND..].iter().map(|&index| listings[index].0).collect();
            text += &format!("\nThese match too, and load by name: {}", first_of(&others, PREVIEW_BYTES));
        }
        Ok(text)
    }
}

/// A line for each server, with as many of its tools' names as fit its part of `room`.
fn overview(tools: &[Arc<dyn Tool>], room: usize) -> String {
    let mut by_server: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for tool in tools {
        let (server, name) = tool.name().split_once("__").unwrap_or(("", tool.name()));
        by_server.entry(server).or_default().push(name);
    }
    let line = |(server, names): (&&str, &Vec<&str>)| format!("{server}: {}", first_of(names, room / by_server.len()));
    by_server.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn first_of(names: &[&str], room: usize) -> String {
    let mut used = 0;
    let fits = |name: &&&str| {
        used += name.len() + 2;
        used <= room
    };
    let shown = names.iter().take_while(fits).count();
    match names.len() - shown {
        0 => names.join(", "),
        rest => format!("{} and {rest} more", names[..shown].join(", ")),
    }
}

/// The places of the names and descriptions that match `query`, the best first. Tools that it names are all that match.
fn rank(query: &str, listings: &[(&str, &str)]) -> Vec<usize> {
    let asked: Vec<_> = query.split([' ', ',']).collect();
    let named: Vec<_> = (0..listings.len()).filter(|&index| asked.contains(&listings[index].0)).collect();
    if !named.is_empty() {
        return named;
    }

    let texts: Vec<_> = listings.iter().map(|(name, description)| (words(name), words(description))).collect();
    let mut scores = vec![0.0; listings.len()];
    for word in words(query) {
        let weight = |(name, description): &(HashSet<String>, HashSet<String>)| match name.contains(&word) {
            true => NAME_WEIGHT,
            false => f64::from(description.contains(&word)),
        };
        // A word that few tools have says more.
        let count = texts.iter().filter(|text| weight(text) > 0.0).count().max(1);
        let rarity = (1.0 + texts.len() as f64 / count as f64).ln();
        scores.iter_mut().zip(&texts).for_each(|(score, text)| *score += weight(text) * rarity);
    }
    let best = scores.iter().copied().fold(0.0, f64::max);
    let mut matches: Vec<_> = (0..scores.len()).filter(|&index| scores[index] > best / 3.0).collect();
    matches.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    matches
}

/// In lower case, with `camelCase` split and a plural's `s` dropped.
fn words(text: &str) -> HashSet<String> {
    let mut spaced = String::new();
    for c in text.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let lower = spaced.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).map(|word| word.trim_end_matches('s'));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOLS: [(&str, &str); 4] = [
        ("hub__search_code", "Searches code, but not an issue."),
        ("hub__listIssues", "Lists what is open."),
        ("hub__create_issue", "Opens one."),
        ("mail__send", "Sends a message."),
    ];

    #[test]
    fn names_and_rare_words_count_most() {
        assert_eq!(rank("list the issues", &TOOLS), [1, 2]);
        assert_eq!(rank("Message", &TOOLS), [3]);
        assert_eq!(rank("hub__create_issue, mail__send", &TOOLS), [2, 3]);
        assert!(rank("weather", &TOOLS).is_empty() && rank("", &TOOLS).is_empty());
    }
}
