//! What each part of a set-up adds to a request.

use zizou_ledger::Stage;
use zizou_providers::{Request, ToolSpec, estimate_tokens};

use crate::equipment::{Weights, skill_listings};
use crate::listing::Listing;
use crate::role::Role;
use crate::setup::{Kind, Setup};
use crate::strategy::{TurnContext, subagent_listings};
use crate::toolbox::spec_of;

const SYSTEM: (Kind, &str) = (Kind::System, "prompt");
const TOOLS: (Kind, &str) = (Kind::Tools, "built-in");
const MAP: (Kind, &str) = (Kind::Map, "repo");
/// What Zizou itself adds.
pub(crate) const OWN_PARTS: [(Kind, &str); 3] = [SYSTEM, TOOLS, MAP];

/// The weights in a request of `builder`. Whatever is not the set-up's is Zizou's own.
pub(crate) fn weigh(setup: &Setup, turn: &TurnContext, builder: &Role, map_tokens: u64) -> Weights {
    let model = builder.info();
    let specs = builder.specs();
    let conventions = turn.briefing.conventions(model).into_iter();
    let mut in_prompt: Weights = conventions.map(|found| (found.part.id(), estimate_tokens(&found.text))).collect();

    // A small model is offered no subagents.
    let is_sent = |listing: &Listing| specs.iter().any(|spec| spec.description.contains(&listing.line));
    let sent = listings(setup, turn).into_iter().filter(|(_, listing)| is_sent(listing));
    let mut in_tools: Weights = sent.map(|(id, listing)| (id, estimate_tokens(&listing.line))).collect();

    for share in turn.served.to(model).shares() {
        let id = Kind::Mcp.id(&share.server);
        let tools: Vec<_> = share.tools.iter().map(|tool| spec_of(&**tool)).collect();
        in_prompt.insert(id.clone(), estimate_tokens(&share.instructions));
        in_tools.insert(id, tokens_of(&tools));
    }

    let rest = |whole: u64, parts: &Weights| whole.saturating_sub(parts.values().sum());
    let own = [
        (SYSTEM, rest(estimate_tokens(&builder.prompt), &in_prompt)),
        (TOOLS, rest(tokens_of(&specs), &in_tools)),
        (MAP, map_tokens),
    ];
    let mut weights: Weights = own.into_iter().map(|((kind, name), tokens)| (kind.id(name), tokens)).collect();
    for (id, tokens) in in_prompt.into_iter().chain(in_tools) {
        *weights.entry(id).or_default() += tokens;
    }
    weights
}

/// The line that each of the set-up's skills and subagents has in its tool's description, by the part's id.
pub(crate) fn listings(setup: &Setup, turn: &TurnContext) -> Vec<(String, Listing)> {
    let model = turn.models.main.info();
    let with_id = |kind: Kind| move |listing: Listing| (kind.id(&listing.name), listing);
    let skills = skill_listings(setup, model).into_iter().map(with_id(Kind::Skill));
    let mut subagents = subagent_listings(&turn.subagents, model);
    subagents.retain(|listing| setup.has(Kind::Agent, &listing.name));
    skills.chain(subagents.into_iter().map(with_id(Kind::Agent))).collect()
}

fn tokens_of(tools: &[ToolSpec]) -> u64 {
    let mut request = Request::new(Stage::Build, "", &[]);
    request.tools = tools;
    request.estimated_tokens()
}
