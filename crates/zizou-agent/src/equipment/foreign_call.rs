//! A call as other agents' scripts and rules expect to see it.

use serde_json::{Map, Value, json};
use zizou_tools::{Access, ToolKind, Workspace};

use crate::call::Call;
use crate::setup::{Target, server_tool_name};

/// The arguments that other agents name differently: the kind of tool, Zizou's name, and theirs.
const RENAMED: [(ToolKind, &str, &str); 7] = [
    (ToolKind::Read, "path", "file_path"),
    (ToolKind::Write, "path", "file_path"),
    (ToolKind::Edit, "path", "file_path"),
    (ToolKind::Command, "background", "run_in_background"),
    (ToolKind::Subagent, "agent", "subagent_type"),
    (ToolKind::Skill, "name", "skill"),
    (ToolKind::Skill, "arguments", "args"),
];

/// The name that a script is given, and then the others that a matcher may use.
pub(super) fn names(call: &Call) -> Vec<String> {
    let foreign: &[&str] = match (call.kind, call.accesses.first()) {
        (_, Some(Access::Server(_))) => return vec![server_tool_name(&call.name), call.name.clone()],
        (_, Some(Access::Web(_))) => &["WebFetch"],
        (ToolKind::Read, _) => &["Read"],
        (ToolKind::List, _) => &["LS"],
        (ToolKind::Find, _) => &["Glob"],
        (ToolKind::Search, _) => &["Grep"],
        (ToolKind::Write, _) => &["Write"],
        (ToolKind::Edit, _) if call.arguments["path"].is_string() => &["Edit"],
        // A patch may create files too.
        (ToolKind::Edit, _) => &["Edit", "Write"],
        // Other agents delete a file by a command, so their guards watch `Bash` for deletions.
        (ToolKind::Command | ToolKind::Delete, _) => &["Bash"],
        (ToolKind::Subagent, _) => &["Agent", "Task"],
        (ToolKind::Skill, _) => &["Skill"],
        _ => &[],
    };
    foreign.iter().copied().chain([call.name.as_str()]).map(str::to_owned).collect()
}

/// The call's `tool_input`. Scripts expect one file a call, so a call that edits several has one for each.
pub(super) fn inputs(call: &Call, workspace: &Workspace) -> Vec<Value> {
    let mut input = renamed(&call.arguments, call.kind, |(own, foreign)| (own, foreign));
    let absolute = call.files.iter().map(|file| workspace.root().join(file).to_string_lossy().into_owned());
    let files: Vec<_> = absolute.collect();
    match call.kind {
        ToolKind::Delete => {
            let words = ["rm"].into_iter().chain(files.iter().map(String::as_str));
            vec![json!({"command": shlex::try_join(words).unwrap_or_default()})]
        }
        ToolKind::Read | ToolKind::Write | ToolKind::Edit if !files.is_empty() => {
            let for_file = |file: String| {
                input.insert("file_path".to_owned(), file.into());
                Value::Object(input.clone())
            };
            files.into_iter().map(for_file).collect()
        }
        _ => vec![input.into()],
    }
}

/// The arguments for a `tool_input` that a script has changed. `None` if the call was not shown as it is.
pub(super) fn arguments(call: &Call, input: &Value) -> Option<Value> {
    let is_recast =
        call.kind == ToolKind::Delete || (call.kind == ToolKind::Edit && !call.arguments["path"].is_string());
    (!is_recast).then(|| renamed(input, call.kind, |(own, foreign)| (foreign, own)).into())
}

type Names = (&'static str, &'static str);

/// Renames the arguments. `direction` turns the pair of Zizou's name and the foreign one into the old name and the new.
fn renamed(arguments: &Value, kind: ToolKind, direction: fn(Names) -> Names) -> Map<String, Value> {
    let mut fields = arguments.as_object().cloned().unwrap_or_default();
    for (_, own, foreign) in RENAMED.into_iter().filter(|(of, ..)| *of == kind) {
        let (old, new) = direction((own, foreign));
        if let Some(value) = fields.remove(old) {
            fields.insert(new.to_owned(), value);
        }
    }
    fields
}

/// Whether a rule, or the `if` of a hook, is about this call.
pub(super) fn is_about(target: &Target, call: &Call, workspace: &Workspace) -> bool {
    match target {
        Target::Rule(rule) => call.accesses.iter().any(|access| rule.bears_on(access, workspace)),
        Target::Tool { name, about } => {
            // A task's subject is its agent's name, and then its prompt.
            let subject = call.subject.split(": ").next().unwrap_or_default();
            let last_name = subject.rsplit(':').next().unwrap_or_default();
            let is_subject = |about: &String| fits(about, subject) || fits(about, last_name);
            names(call).iter().any(|known| fits(name, known)) && about.as_ref().is_none_or(is_subject)
        }
    }
}

/// A last `*` stands for any ending.
fn fits(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_lowercase(), name.trim().to_lowercase());
    match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start) || name == start.trim_end_matches([' ', ':']),
        None => name == pattern,
    }
}
