//! What a hook's script says, by its exit status and its output.

use serde_json::Value;
use zizou_tools::{Ending, ProgramOutput};

use crate::clip;
use crate::setup::HookEvent;

const BLOCKING_STATUS: i32 = 2;
const MAX_TEXT_BYTES: usize = 10_000;

/// From the weakest to the strongest.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Decision {
    #[default]
    None,
    Allow,
    Ask,
    Block(String),
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Reply {
    pub(super) decision: Decision,
    /// Why the turn must end.
    pub(super) halt: Option<String>,
    pub(super) for_model: Vec<String>,
    pub(super) for_user: Vec<String>,
    /// What the call should be given instead.
    pub(super) input: Option<Value>,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().and_then(clipped)
}

fn clipped(text: &str) -> Option<String> {
    Some(clip::middle(text.trim(), MAX_TEXT_BYTES).into_owned()).filter(|text| !text.is_empty())
}

fn block(reason: Option<String>) -> Decision {
    Decision::Block(reason.unwrap_or_else(|| "a hook said no, and gave no reason".to_owned()))
}

impl Reply {
    /// The error says how the script failed. That blocks nothing.
    pub(super) fn read(output: &ProgramOutput, event: HookEvent) -> Result<Self, String> {
        match output.ending {
            Ending::Exited(0) => {}
            Ending::Exited(BLOCKING_STATUS) => {
                return Ok(Self { decision: block(clipped(&output.stderr)), ..Self::default() });
            }
            ending => {
                let last_words = output.stderr.trim().lines().next_back().unwrap_or_default();
                return Err(format!("{ending}: {}", clip::head(last_words, 200)).trim_end_matches(": ").to_owned());
            }
        }
        if let Ok(json @ Value::Object(_)) = serde_json::from_str(&output.stdout) {
            return Ok(Self::of_json(&json));
        }
        let is_context = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
        Ok(Self { for_model: clipped(&output.stdout).filter(|_| is_context).into_iter().collect(), ..Self::default() })
    }

    fn of_json(json: &Value) -> Self {
        let specific = &json["hookSpecificOutput"];
        let answer = &specific["decision"];
        let said = [&specific["permissionDecision"], &answer["behavior"], &json["decision"]];
        let reasons = [&specific["permissionDecisionReason"], &answer["message"], &json["reason"]];
        let decision = match said.into_iter().find_map(Value::as_str) {
            Some("deny" | "block") => block(reasons.into_iter().find_map(text)),
            Some("ask") => Decision::Ask,
            Some("allow" | "approve") => Decision::Allow,
            _ => Decision::None,
        };
        let stop_reason = || text(&json["stopReason"]).unwrap_or_else(|| "a hook stopped the turn".to_owned());
        Self {
            decision,
            halt: (json["continue"] == false).then(stop_reason),
            for_model: text(&specific["additionalContext"]).into_iter().collect(),
            for_user: text(&json["systemMessage"]).into_iter().collect(),
            input: [specific, answer].into_iter().find_map(|place| place.get("updatedInput")).cloned(),
        }
    }

    pub(super) fn join(&mut self, other: Self) {
        self.decision = match (std::mem::take(&mut self.decision), other.decision) {
            (Decision::Block(first), Decision::Block(second)) if first != second => {
                Decision::Block(format!("{first}\n{second}"))
            }
            (first, second) => first.max(second),
        };
        self.halt = self.halt.take().or(other.halt);
        self.for_model.extend(other.for_model);
        self.for_user.extend(other.for_user);
        self.input = other.input.or(self.input.take());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: i32, stdout: &str, event: HookEvent) -> Result<Reply, String> {
        let output =
            ProgramOutput { ending: Ending::Exited(status), stdout: stdout.to_owned(), stderr: "why\n".to_owned() };
        Reply::read(&output, event)
    }

    #[test]
    fn only_status_two_blocks() {
        assert_eq!(reply(2, "", HookEvent::Stop).unwrap().decision, Decision::Block("why".to_owned()));
        assert_eq!(reply(1, "", HookEvent::Stop), Err("exit code 1: why".to_owned()));
    }

    #[test]
    fn plain_output_is_context_at_the_start_alone() {
        assert_eq!(reply(0, "{note\n", HookEvent::SessionStart).unwrap().for_model, ["{note"]);
        assert_eq!(reply(0, "note\n", HookEvent::PostToolUse).unwrap(), Reply::default());
    }

    #[test]
    fn a_denial_beats_a_question_and_that_beats_an_allowance() {
        let said = |json| reply(0, json, HookEvent::PreToolUse).unwrap();
        let mut joined = said(r#"{"hookSpecificOutput": {"permissionDecision": "ask"}}"#);
        joined.join(said(r#"{"hookSpecificOutput": {"decision": {"behavior": "allow"}}}"#));
        assert_eq!(joined.decision, Decision::Ask);
        joined.join(said(r#"{"decision": "block", "reason": "no"}"#));
        assert_eq!(joined.decision, Decision::Block("no".to_owned()));
    }
}
