//! Permission rules in Claude Code's form, `Tool(pattern)`, which other agents' rules are put into first.

use std::path::Path;

use serde_json::Value;
use zizou_providers::named;
use zizou_tools::Rule;

use super::part::{Body, Kind, Part};
use super::places::Places;
use super::reader::{Origin, Owner, Reader};
use super::text::strings;
use super::trust::Consent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Deny,
    Ask,
    Allow,
}
named!(Effect { Deny => "deny", Ask => "ask", Allow => "allow" });

/// What a rule is about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    /// Files, commands, hosts or a server, which the policy judges.
    Rule(Rule),
    /// Calls to the tool that scripts know by this name: all, or those for one subagent or skill.
    Tool { name: String, about: Option<String> },
}

impl Target {
    pub(super) fn rule(&self) -> Option<&Rule> {
        match self {
            Self::Rule(rule) => Some(rule),
            Self::Tool { .. } => None,
        }
    }
}

/// Why a rule has no target.
#[derive(Debug, PartialEq)]
pub(super) enum Untranslated {
    NoSuchTool(String),
    Faulty(String),
}

/// Where a rule's paths start.
#[derive(Clone, Copy)]
pub(super) struct Anchors<'a> {
    places: &'a Places,
    /// For `x` and `./x`.
    relative: &'a Path,
    /// For `/x`.
    slash: &'a Path,
}

impl<'a> Anchors<'a> {
    /// For a rule in the file at `path`.
    pub(super) fn new(places: &'a Places, path: &'a Path, origin: &'a Origin) -> Self {
        let slash = path.parent().filter(|_| origin.owner != Owner::Project).unwrap_or(&origin.folder);
        Self { places, relative: &origin.folder, slash }
    }

    /// For a rule in a page, whose `/x` starts at the project wherever the page is kept.
    fn of_page(places: &'a Places, path: &'a Path, origin: &'a Origin) -> Self {
        Self { slash: &origin.folder, ..Self::new(places, path, origin) }
    }

    /// A gitignore pattern as one of Zizou's: relative inside the workspace, and absolute outside.
    fn glob(&self, pattern: &str) -> String {
        let (start, rest) = match pattern {
            _ if pattern.starts_with("//") => (Path::new("/"), pattern.trim_start_matches('/')),
            _ if pattern.starts_with("~/") => return pattern.to_owned(),
            _ if pattern.starts_with('/') => (self.slash, &pattern[1..]),
            _ if !pattern.trim_end_matches('/').contains('/') => return format!("**/{pattern}"),
            _ if pattern.starts_with("**/") => return pattern.to_owned(),
            _ => (self.relative, pattern.trim_start_matches("./")),
        };
        let below = if rest.is_empty() || rest.ends_with('/') { "/**" } else { "" };
        let glob = match start.join(rest).strip_prefix(&self.places.workspace) {
            Ok(inside) => Path::new(".").join(inside),
            Err(_) => Path::new(&globset::escape(&start.to_string_lossy())).join(rest),
        };
        format!("{}{below}", glob.to_string_lossy().trim_end_matches('/'))
    }
}

pub(super) fn translate(written: &str, anchors: Anchors<'_>) -> Result<Target, Untranslated> {
    let written = written.trim();
    let (tool, pattern) = match written.split_once('(') {
        Some((tool, rest)) => {
            let pattern = rest.strip_suffix(')').ok_or(Untranslated::Faulty("its bracket is not closed".to_owned()))?;
            (tool.trim(), Some(pattern.trim()).filter(|pattern| !matches!(*pattern, "" | "*")))
        }
        None => (written, None),
    };
    let by_name = |name: &str| Ok(Target::Tool { name: name.to_owned(), about: pattern.map(str::to_owned) });
    let files = || pattern.map_or("**".to_owned(), |pattern| anchors.glob(pattern));
    let rule = match tool.to_lowercase().as_str() {
        "bash" => command_rule(pattern.unwrap_or("*")),
        "glob" | "grep" | "ls" if pattern.is_none() => return by_name(tool),
        "read" | "glob" | "grep" | "ls" => format!("read({})", files()),
        "edit" | "write" | "multiedit" => format!("write({})", files()),
        "webfetch" => format!("web({})", pattern.unwrap_or("*").trim_start_matches("domain:")),
        "agent" | "task" => return by_name("Agent"),
        "skill" => return by_name("Skill"),
        _ => match tool.strip_prefix("mcp__").map(|rest| rest.trim_end_matches("__*")) {
            Some(server) if !server.contains("__") && !server.contains('*') => format!("mcp({server})"),
            Some(_) => return by_name(tool),
            None => return Err(Untranslated::NoSuchTool(tool.to_owned())),
        },
    };
    rule.parse().map(Target::Rule).map_err(|error| Untranslated::Faulty(error.to_string()))
}

fn command_rule(pattern: &str) -> String {
    let prefix = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
    match prefix {
        Some(words) if !words.contains('*') && shlex::split(words).is_some() => format!("run({words})"),
        Some(start) => format!("matching({start} *)"),
        None if !pattern.contains('*') && pattern.contains(|c| "|&;<>$\"'`".contains(c)) => {
            format!("command({pattern})")
        }
        None => format!("matching({pattern})"),
    }
}

/// Reads the lists `deny`, `ask` and `allow`.
pub(super) fn read(reader: &mut Reader<'_>, permissions: &Value, path: &Path, origin: &Origin) {
    for effect in Effect::ALL {
        for written in strings(&permissions[effect.name()]) {
            add(reader, *effect, &written, path, origin);
        }
    }
}

pub(super) fn add(reader: &mut Reader<'_>, effect: Effect, written: &str, path: &Path, origin: &Origin) {
    let name = format!("{effect} {written}");
    match translate(written, Anchors::new(reader.places, path, origin)) {
        Ok(target) => {
            let mut part = Part::new(Kind::Rule, name, reader.places.label(path), Body::Rule { effect, target });
            if effect == Effect::Allow && origin.owner == Owner::Project {
                part.consent = Some(Consent::new(origin, path, format!("allows {written}")));
            }
            reader.parts.push(part);
        }
        Err(Untranslated::NoSuchTool(tool)) => {
            reader.unsupported(Kind::Rule, &name, path, format!("Zizou has no {tool}"))
        }
        Err(Untranslated::Faulty(problem)) => reader.broken(Kind::Rule, &name, path, problem),
    }
}

/// What the rules in a page are about. One about a tool that Zizou lacks is about nothing.
pub(super) fn of_page(reader: &Reader<'_>, written: &[String], path: &Path, origin: &Origin) -> Vec<Target> {
    let anchors = Anchors::of_page(reader.places, path, origin);
    written.iter().filter_map(|rule| translate(rule, anchors).ok()).collect()
}

/// Adds the `allowed-tools` of the page `name`. Those that would allow nothing more than is free are left out.
pub(super) fn add_lent(reader: &mut Reader<'_>, name: &str, mut allowed: Vec<String>, path: &Path, origin: &Origin) {
    let anchors = Anchors::of_page(reader.places, path, origin);
    let mut rules = Vec::new();
    allowed.retain(|written| match translate(&origin.with_plugin_root(written), anchors) {
        Ok(Target::Rule(rule)) if !written.eq_ignore_ascii_case("read") => {
            rules.push(rule);
            true
        }
        _ => false,
    });
    if rules.is_empty() {
        return;
    }
    let body = Body::LentRules { page: path.to_owned(), rules };
    let mut part = Part::new(Kind::Rule, format!("allowed-tools of {name}"), reader.places.label(path), body);
    if origin.owner == Owner::Project {
        let what = format!("allows {} in a turn that uses /{name}", allowed.join(", "));
        part.consent = Some(Consent::new(origin, path, what));
    }
    reader.parts.push(part);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(written: &str) -> Result<Target, Untranslated> {
        let places = Places::new("/repo/app".as_ref(), None, None, Default::default());
        translate(written, Anchors { places: &places, relative: "/repo/app".as_ref(), slash: "/repo".as_ref() })
    }

    #[test]
    fn each_form_has_its_rule() {
        for (written, rule) in [
            ("Bash", "matching(*)"),
            ("Bash(make)", "matching(make)"),
            ("Bash(npm run test:*)", "run(npm run test)"),
            ("bash(ls *)", "run(ls)"),
            ("Bash(git * main)", "matching(git * main)"),
            ("Bash(a && b)", "command(a && b)"),
            ("Read(./private/**)", "read(private/**)"),
            ("Read(.env)", "read(**/.env)"),
            ("Read(//etc/**)", "read(/etc/**)"),
            ("Read(~/mail/)", "read(~/mail/**)"),
            ("Edit(/docs/**)", "write(/repo/docs/**)"),
            ("Edit(/app/src/)", "write(src/**)"),
            ("Write", "write(**)"),
            ("WebFetch(domain:example.com)", "web(example.com)"),
            ("mcp__desk__*", "mcp(desk)"),
        ] {
            assert_eq!(translated(written), Ok(Target::Rule(rule.parse().unwrap())), "{written}");
        }
    }

    #[test]
    fn the_rest_go_by_name_or_say_why_not() {
        let scout = Target::Tool { name: "Agent".to_owned(), about: Some("scout".to_owned()) };
        assert_eq!(translated("Task(scout)"), Ok(scout));
        assert_eq!(translated("WebSearch"), Err(Untranslated::NoSuchTool("WebSearch".to_owned())));
        assert!(matches!(translated("Bash(ls"), Err(Untranslated::Faulty(_))));
    }
}
