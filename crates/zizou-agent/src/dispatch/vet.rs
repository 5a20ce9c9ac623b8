//! From what a model wrote to a call that a real tool can take.

use std::path::PathBuf;
use std::sync::Arc;

use zizou_providers::ToolCall;
use zizou_tools::{Access, Context, Effects, Tool, ToolKind};

use super::hook::Ruling;
use crate::call::Call;
use crate::toolbox::{Toolbox, spec_of};

pub(super) struct Vetted {
    /// As the model wrote it, which is what its result must match.
    pub(super) asked: ToolCall,
    pub(super) call: Call,
    /// The tool and what it would touch, or why the call cannot run.
    pub(super) runnable: Result<Runnable, String>,
    /// What the hooks have said of it.
    pub(super) ruling: Ruling,
}

#[derive(Clone)]
pub(super) struct Runnable {
    pub(super) tool: Arc<dyn Tool>,
    pub(super) effects: Effects,
}

pub(super) async fn vet(asked: ToolCall, tools: &Toolbox, context: &Context) -> Vetted {
    let mut call = Call {
        id: asked.id.clone(),
        name: asked.name.clone(),
        kind: ToolKind::Other,
        arguments: asked.arguments.clone(),
        subject: String::new(),
        accesses: Vec::new(),
        files: Vec::new(),
    };
    let runnable = match tools.find(&asked.name) {
        Some(tool) => fit(&mut call, &tool, context).await,
        None => {
            call.subject = asked.arguments.to_string();
            let names: Vec<_> = tools.specs().into_iter().map(|spec| spec.name).collect();
            Err(format!("UNKNOWN_TOOL: there is no `{}`; the tools are {}", asked.name, names.join(", ")))
        }
    };
    Vetted { asked, call, runnable, ruling: Ruling::GoOn }
}

/// Fills in all that `tool` can say of the call.
async fn fit(call: &mut Call, tool: &Arc<dyn Tool>, context: &Context) -> Result<Runnable, String> {
    tool.name().clone_into(&mut call.name);
    call.kind = tool.kind();
    let normalised = spec_of(&**tool).normalise(call.arguments.clone());
    call.subject = tool.subject(normalised.as_ref().unwrap_or(&call.arguments));
    call.arguments = normalised.map_err(|problem| format!("BAD_ARGUMENTS: {problem}"))?;

    let effects = tool.effects(&call.arguments, context).await.map_err(|error| error.to_string())?;
    call.accesses = effects.accesses().to_vec();
    call.files = call.accesses.iter().filter_map(|access| name_of(access, context)).collect();
    Ok(Runnable { tool: Arc::clone(tool), effects })
}

fn name_of(access: &Access, context: &Context) -> Option<PathBuf> {
    let real = context.resolve(access.path()?).ok()?;
    Some(real.strip_prefix(context.root()).unwrap_or(&real).to_owned())
}
