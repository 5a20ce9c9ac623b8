//! The calls that a model may make next, as a schema.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use zizou_providers::ToolSpec;
use zizou_tools::{Workspace, definitions, identifiers};

use super::Bearings;
use super::focus::Focus;
use super::guide::Progress;
use super::refactor::Refactor;
use super::wording::{Intent, Wording};
use crate::dispatch::{DELETE_FILE, Dispatcher, EDIT_FILE, READ_FILE, RUN_BASH, Setback, WRITE_FILE, Watch};

pub(super) const FINISH: &str = "finish";
/// Relative, and with an extension: left alone, a small model invents absolute paths.
const NEW_PATH: &str = r"^[A-Za-z0-9_][A-Za-z0-9_/-]{0,60}\.[a-z]{1,5}$";
const MAX_SUMMARY_CHARS: usize = 160;
const MAX_ANSWER_CHARS: usize = 1_500;
const MAX_REASON_CHARS: usize = 100;
const MAX_READABLE: usize = 30;
const MAX_PLAN_STEPS: usize = 6;

pub(super) struct Menu {
    calls: Vec<Value>,
    /// Whether code can tell that the step is not over, in which case `finish` is not offered.
    pub(super) is_work_due: bool,
}

impl Menu {
    pub(super) fn closing() -> Self {
        Self { calls: vec![finish(MAX_SUMMARY_CHARS)], is_work_due: false }
    }

    pub(super) fn offer(
        tools: &[ToolSpec],
        bearings: &Bearings,
        progress: &Progress,
        watch: &Watch,
        dispatcher: &Dispatcher,
    ) -> Self {
        let Bearings { wording, focus, .. } = bearings;
        let mut menu = Self { calls: Vec::new(), is_work_due: false };
        let was_refused = matches!(watch.setback, Some(Setback::RefusedWrite(_)));
        // A file that a command names is not one to rewrite.
        let wants_no_change =
            wording.intent == Intent::Question || (wording.intent == Intent::Unclear && wording.runs());
        if !watch.only_reads && !was_refused && !wants_no_change && focus.missing.is_empty() {
            menu.offer_changes(bearings, progress, watch, &dispatcher.workspace);
        }
        for tool in extras(tools, wording, focus) {
            let readable: Vec<_> =
                focus.all.iter().filter(|path| !focus.files.contains(path)).take(MAX_READABLE).collect();
            match tool.name.as_str() {
                READ_FILE if readable.is_empty() => {}
                READ_FILE => menu.calls.push(call(READ_FILE, json!({"path": {"enum": readable}}))),
                name => menu.calls.push(call(name, required_properties(tool))),
            }
        }
        if !menu.is_work_due {
            menu.calls.push(finish(if watch.changes.is_empty() { MAX_ANSWER_CHARS } else { MAX_SUMMARY_CHARS }));
        }
        menu
    }

    fn offer_changes(&mut self, bearings: &Bearings, progress: &Progress, watch: &Watch, workspace: &Workspace) {
        let Bearings { wording, focus, refactors, .. } = bearings;
        if let Some(refactor) = refactors.iter().find(|refactor| !progress.refactored.contains(refactor)) {
            let (name, arguments) = refactor.call();
            let fixed = arguments.as_object().into_iter().flatten().map(|(key, value)| (key, json!({"enum": [value]})));
            self.calls.push(call(name, fixed.collect()));
            self.is_work_due = true;
            return;
        }
        let was_deleted =
            |path: &Path| watch.changes.files().any(|changed| changed == path) && !workspace.root().join(path).exists();
        let is_open = |path: &PathBuf| !progress.attempted.contains(path) && !was_deleted(path);
        let has_acted = progress.has_written || (!watch.changes.is_empty() && !progress.is_repair);
        let mut writable: Vec<_> =
            due_files(bearings, progress, watch, workspace).into_iter().filter(is_open).take(1).collect();
        let is_due = !writable.is_empty();
        if !is_due && !has_acted {
            let changed = watch.changes.files().map(Path::to_owned);
            writable = if progress.is_repair { changed.filter(is_open).collect() } else { Vec::new() };
            writable.extend(
                focus
                    .files
                    .iter()
                    .filter(|path| is_open(path) && !writable.contains(path))
                    .cloned()
                    .collect::<Vec<_>>(),
            );
        }
        if !writable.is_empty() {
            self.calls.push(call(WRITE_FILE, json!({"path": {"enum": writable}})));
        }
        let is_first = !has_acted && progress.attempted.is_empty();
        if is_first && focus.new.is_empty() && (writable.is_empty() || wording.wants_new_file()) {
            self.calls.push(call(WRITE_FILE, json!({"path": {"type": "string", "pattern": NEW_PATH}})));
        }
        if wording.removes_file() && !writable.is_empty() {
            self.calls.push(call(DELETE_FILE, json!({"path": {"enum": writable}})));
        }
        self.is_work_due = !self.calls.is_empty() && (is_due || wording.intent == Intent::Change);
    }

    pub(super) fn schema(mut self) -> Value {
        if self.calls.len() == 1 { self.calls.remove(0) } else { json!({"anyOf": self.calls}) }
    }
}

/// The files that code can tell still need work: those that the request names, and those that use a name which is gone.
fn due_files(bearings: &Bearings, progress: &Progress, watch: &Watch, workspace: &Workspace) -> Vec<PathBuf> {
    let Bearings { wording, focus, .. } = bearings;
    let mut due: Vec<_> = focus.new.iter().filter(|path| !workspace.root().join(path).exists()).cloned().collect();
    if focus.is_named && wording.intent == Intent::Change && !progress.is_repair {
        let is_untouched = |path: &&PathBuf| watch.changes.files().all(|changed| changed != *path);
        if progress.refactored.is_empty() {
            due.extend(focus.files.iter().filter(is_untouched).cloned());
        } else if wording.says("add fix set") && progress.refactored.iter().any(|done| done.definition().is_some()) {
            due.extend(focus.files.first().cloned());
        }
    }
    for path in watch.changes.files() {
        let before = workspace.tracker().contents_before(&watch.changes, path).unwrap_or_default();
        let after = definitions(path, workspace.peek(path).unwrap_or_default().as_bytes());
        for lost in definitions(path, &before) {
            if wording.names(&lost.name) && after.iter().all(|kept| kept.name != lost.name) {
                let still_calls = |user: &PathBuf| {
                    let text = workspace.peek(user).unwrap_or_default();
                    let is_called =
                        |at: &Range<usize>| text[at.end..].starts_with('(') && !text[..at.start].ends_with('.');
                    let is_its_own = definitions(user, text.as_bytes()).iter().any(|own| own.name == lost.name);
                    let was_moved = progress.refactored.iter().any(|done| matches!(done, Refactor::Move { .. }));
                    !is_its_own && !was_moved && identifiers(user, text.as_bytes(), &lost.name).iter().any(is_called)
                };
                due.extend(focus.users_of(workspace, &lost.name, path).into_iter().filter(still_calls));
            }
        }
    }
    due
}

/// The tools besides writing and deleting that the request gives a reason to offer.
fn extras<'t>(tools: &'t [ToolSpec], wording: &Wording, focus: &Focus) -> impl Iterator<Item = &'t ToolSpec> {
    let is_lost = focus.files.is_empty() && focus.new.is_empty() && focus.missing.is_empty();
    let explores = is_lost && wording.intent != Intent::Change;
    tools.iter().filter(move |tool| match tool.name.as_str() {
        WRITE_FILE | EDIT_FILE | DELETE_FILE | "job" | "glob" => false,
        READ_FILE | "grep" | "listDir" => explores,
        RUN_BASH => wording.runs(),
        other => {
            explores || wording.text.to_lowercase().contains(&other.rsplit("__").next().unwrap_or(other).to_lowercase())
        }
    })
}

pub(super) fn system_prompt(tools: &[ToolSpec], Bearings { wording, focus, refactors, .. }: &Bearings) -> String {
    let mut prompt = format!("{}{WRITE_FILE}(path): Create or change a file.\n", include_str!("act.md"));
    for refactor in refactors {
        if !prompt.contains(refactor.description()) {
            prompt += refactor.description();
        }
    }
    if wording.removes_file() {
        prompt += &format!("{DELETE_FILE}(path): Delete a whole file.\n");
    }
    for tool in extras(tools, wording, focus) {
        let properties = required_properties(tool);
        let names: Vec<_> = properties.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        prompt += &format!("{}({}): {}\n", tool.name, names.join(", "), tool.description);
    }
    prompt + FINISH + "(summary): Stop, and give the answer or say in a few words what you did."
}

fn required_properties(tool: &ToolSpec) -> Value {
    let names = tool.parameters["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    names.map(|name| (name, tool.parameters["properties"][name].clone())).collect()
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn call(name: &str, properties: Value) -> Value {
    object(json!({"name": {"enum": [name]}, "arguments": object(properties)}))
}

fn text(max_chars: usize) -> Value {
    json!({"type": "string", "maxLength": max_chars})
}

fn finish(max_chars: usize) -> Value {
    call(FINISH, json!({"summary": {"type": "string", "minLength": 1, "maxLength": max_chars}}))
}

/// One call to `tool` with its required arguments, and any free text kept short.
pub(crate) fn short_call_schema(tool: &ToolSpec) -> Value {
    let mut properties = required_properties(tool);
    let schemas = properties.as_object_mut().into_iter().flat_map(|properties| properties.values_mut());
    schemas.filter(|schema| **schema == json!({"type": "string"})).for_each(|schema| *schema = text(MAX_REASON_CHARS));
    call(&tool.name, properties)
}

/// Ends each text that [`short_call_schema`] cut off with an ellipsis.
pub(crate) fn mark_cut_texts(arguments: &mut Value) {
    for value in arguments.as_object_mut().into_iter().flat_map(|arguments| arguments.values_mut()) {
        if let Some(text) = value.as_str().filter(|text| text.chars().count() == MAX_REASON_CHARS) {
            *value = format!("{}…", text.trim_end()).into();
        }
    }
}

/// A short plan whose ids are its positions, and whose steps can only depend on earlier ones.
pub(super) fn plan_schema(submit_plan: &ToolSpec, focus: &Focus) -> Value {
    let named: Vec<_> = focus.new.iter().chain(&focus.files).collect();
    let file =
        if focus.new.is_empty() { json!({"type": "string", "pattern": NEW_PATH}) } else { json!({"enum": named}) };
    let step = |number: usize| {
        let earlier: Vec<_> = (1..number).map(|id| id.to_string()).collect();
        let files = json!({"type": "array", "items": file, "minItems": 1, "maxItems": 1});
        let mut fields =
            json!({"id": {"enum": [number.to_string()]}, "files": files, "title": text(80), "details": text(240)});
        if number > 1 {
            fields["dependsOn"] = json!({"type": "array", "items": {"enum": earlier}, "maxItems": earlier.len()});
        }
        object(fields)
    };
    let of_length = |length| json!({"type": "array", "prefixItems": (1..=length).map(step).collect::<Vec<_>>()});
    let lengths = focus.new.len().clamp(1, MAX_PLAN_STEPS)..=MAX_PLAN_STEPS.min(named.len() + 2);
    let steps = json!({"anyOf": lengths.map(of_length).collect::<Vec<_>>()});
    let assumptions = json!({"type": "array", "items": text(120), "minItems": 1, "maxItems": 2});
    call(&submit_plan.name, json!({"steps": steps, "assumptions": assumptions}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_text_that_fills_its_room_is_marked_as_cut() {
        let long = "é".repeat(MAX_REASON_CHARS);
        let mut arguments = json!({"passed": true, "route": "ask", "reason": long});
        mark_cut_texts(&mut arguments);
        assert_eq!(arguments, json!({"passed": true, "route": "ask", "reason": format!("{long}…")}));
    }
}
