//! Having a model write a change up as the issue that it answered.

use zizou_agent::Lineup;
use zizou_agent::ledger::Stage;
use zizou_agent::providers::{Client, Key, Message, Request};

use crate::mining::candidate::Candidate;
use crate::test_files::Edit;
use crate::{EvalError, Project};

const INSTRUCTIONS: &str = include_str!("draft.md");
const MAX_PART_BYTES: usize = 12_000;

pub(in crate::mining) struct Drafter {
    client: Client,
    lineup: Lineup,
    keys: Vec<Key>,
}

impl Drafter {
    pub(in crate::mining) fn new(project: &Project, lineup: Lineup) -> Result<Self, EvalError> {
        let client = Client::new(project.settings().ledger(project.root()));
        client.check_priced(lineup.main.info()).map_err(|error| EvalError::Unfit(error.to_string()))?;
        Ok(Self { client, lineup, keys: project.settings().keys() })
    }

    pub(in crate::mining) fn model_name(&self) -> &str {
        &self.lineup.main.info().id
    }

    pub(in crate::mining) async fn write_issue(&self, candidate: &Candidate) -> Result<String, EvalError> {
        let diff = |edits: &[Edit]| edits.iter().map(Edit::unified_diff).collect::<String>();
        let parts = [
            ("message", candidate.messages.join("\n\n")),
            ("change", diff(&candidate.sources)),
            ("tests", diff(&candidate.tests)),
        ];
        let mut material = String::new();
        for (tag, text) in parts {
            material += &format!("<{tag}>\n{}\n</{tag}>\n", &text[..text.floor_char_boundary(MAX_PART_BYTES)]);
        }
        let messages = [Message::user(self.keys.iter().fold(material, |material, key| key.redact(&material)))];
        let request = Request::new(Stage::Plan, INSTRUCTIONS, &messages);
        let reply =
            self.client.call(&*self.lineup.main, request, &mut |_| {}).await.map_err(|error| {
                EvalError::Unfit(format!("{} could not draft a prompt: {error}", self.model_name()))
            })?;
        Ok(reply.message.text)
    }
}
