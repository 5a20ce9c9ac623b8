//! Subagent files.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use zizou_providers::{ModelName, Providers};

use super::front_matter::{self, Fields};
use super::hooks::{self, Span};
use super::part::{Body, Kind, Part};
use super::reader::{Origin, Owner, Reader};
use super::text::{self, entries};
use super::tool_names::own_names;
use crate::subagent::Subagent;

const UNUSED_FIELDS: [&str; 5] = ["mcpServers", "isolation", "effort", "memory", "background"];
/// A model with one of these in its name is its provider's fast one.
const FAST_MODELS: [&str; 5] = ["fast", "haiku", "mini", "nano", "flash"];

/// Reads one Markdown file, or every one below a folder.
pub(super) fn read_markdown(reader: &mut Reader<'_>, place: &Path, origin: &Origin) {
    for path in if place.is_file() { vec![place.to_owned()] } else { text::files(place, "md") } {
        let Some(text) = reader.text(Kind::Agent, &path) else { continue };
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        match front_matter::split(&text) {
            Ok((fields, prompt)) => add(reader, &name, &fields, prompt, &path, origin),
            Err(flaw) => reader.broken(Kind::Agent, &name, &path, flaw),
        }
    }
}

/// Adds a subagent, which is called `name` unless its fields name it.
pub(super) fn add(reader: &mut Reader<'_>, name: &str, fields: &Fields, prompt: &str, path: &Path, origin: &Origin) {
    let name = origin.qualified(fields.text("name").as_deref().unwrap_or(name));
    if fields.flag("disable") == Some(true) {
        return;
    }
    if fields.text("mode").as_deref() == Some("primary") {
        return reader.unsupported(
            Kind::Agent,
            &name,
            path,
            "it replaces the main agent, and Zizou has only subagents",
        );
    }
    let Some(description) = fields.text("description") else {
        return reader.broken(
            Kind::Agent,
            &name,
            path,
            "it has no `description`, so no model would know when to use it",
        );
    };

    let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut remarks = Vec::from_iter(fields.unused(&UNUSED_FIELDS));
    let subagent = Subagent::new(&name, description, origin.with_plugin_root(prompt.trim()));
    let mut subagent = with_tools(subagent, fields, &mut remarks);
    if let Some(model) = fields.text("model").filter(|model| !model.eq_ignore_ascii_case("inherit")) {
        subagent = on_model(subagent, &model, reader.providers, origin, &mut remarks);
    }
    let setting = |key| fields.text(key).unwrap_or_default();
    if setting("permissionMode") == "plan" || setting("sandbox_mode") == "read-only" {
        subagent = subagent.read_only();
    }
    if let Some(rounds) = ["maxTurns", "steps", "maxSteps"].into_iter().find_map(|key| setting(key).parse().ok()) {
        subagent = subagent.max_rounds(rounds);
    }

    let body = Body::Subagent { subagent: Arc::new(subagent), skills: fields.list("skills") };
    let part = Part { remarks, ..Part::new(Kind::Agent, &name, reader.places.label(path), body) };
    reader.add_text(part, path, prompt, origin);
    hooks::read_own(reader, fields.get("hooks"), &Span::Subagent(name.clone()), &name, path, origin);
}

/// Only the user chooses where their code is sent and at what price, so a project or a plugin can only ask for the
/// session's fast model.
fn on_model(
    subagent: Subagent,
    model: &str,
    providers: &Providers,
    origin: &Origin,
    remarks: &mut Vec<String>,
) -> Subagent {
    let belongs_to_user = origin.owner != Owner::Project && origin.plugin.is_none();
    // opencode writes a slash after the provider.
    let named = model.split_once([':', '/']).filter(|(provider, _)| belongs_to_user && providers.get(provider).is_ok());
    if let Some((provider, model)) = named {
        return subagent.named_model(providers.clone(), ModelName::new(provider, model));
    }
    if model.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| FAST_MODELS.contains(&word)) {
        return subagent.fast();
    }
    remarks.push(format!("it runs on the session's model, and not on {model}"));
    subagent
}

fn with_tools(mut subagent: Subagent, fields: &Fields, remarks: &mut Vec<String>) -> Subagent {
    let listed = fields.list("tools");
    if !listed.is_empty() || fields.get("tools").is_array() {
        let mut missing: Vec<_> = listed.iter().map(String::as_str).filter(|tool| own_names(tool).is_empty()).collect();
        missing.dedup();
        if !missing.is_empty() {
            remarks.push(format!("it works without {}", missing.join(", ")));
        }
        subagent = subagent.tools(listed.iter().flat_map(|tool| own_names(tool)));
    }

    // opencode has tables of what is turned off. Its permission to edit is for every way to write.
    let is_off = |(_, setting): &(&String, &Value)| **setting == false || *setting == "deny";
    let mut barred = fields.list("disallowedTools");
    barred.extend(entries(fields.get("tools")).filter(is_off).map(|(tool, _)| tool.clone()));
    for (tool, _) in entries(fields.get("permission")).filter(is_off) {
        barred.push(tool.clone());
        barred.extend((tool == "edit").then(|| "write".to_owned()));
    }
    if entries(fields.get("permission")).any(|(_, setting)| setting.is_object()) {
        remarks.push("not applied: permissions by pattern".to_owned());
    }
    let mut barred: Vec<_> = barred.iter().flat_map(|tool| own_names(tool)).collect();
    // Other agents have no tool that deletes, so their files never bar it by name.
    if barred.iter().any(|tool| tool == "writeFile") {
        barred.push("deleteFile".to_owned());
    }
    subagent.without_tools(barred)
}
