use serde_json::Value;

use crate::http::classify;
use crate::wire::{Decoder, declined, ended_early, items, say, split_prompt, text, think};
use crate::{Delta, ErrorKind, ModelError, Reply, Sink, ToolCall};

#[derive(Default)]
pub(in crate::wire) struct Stream {
    reply: Reply,
    /// Finished items only: the encrypted reasoning of an item still open may be partial.
    output: Vec<Value>,
    ended: bool,
}

impl Stream {
    fn end(&mut self, response: &Value, sink: &mut Sink<'_>) -> Result<(), ModelError> {
        let usage = &response["usage"];
        let cached = &usage["input_tokens_details"];
        let output = usage["output_tokens"].as_u64().unwrap_or(0);
        self.reply.tokens =
            split_prompt(&usage["input_tokens"], &cached["cached_tokens"], &cached["cache_write_tokens"], output);
        if let Some(tokens) = self.reply.tokens {
            sink(Delta::Usage(tokens));
        }
        if self.output.is_empty() {
            self.output.extend(items(&response["output"]).filter(|item| item.is_object()).cloned());
        }
        self.ended = true;
        match response["incomplete_details"]["reason"].as_str() {
            Some("max_output_tokens") => self.reply.truncated = true,
            Some(reason @ "content_filter") => return Err(declined(reason)),
            Some(reason) => {
                let problem = format!("the reply ended early ({reason}); try again, or lower the reasoning level");
                return Err(ModelError::new(ErrorKind::Rejected, problem));
            }
            None => {}
        }
        Ok(())
    }
}

impl Decoder for Stream {
    fn read(&mut self, event: &Value, sink: &mut Sink<'_>) -> Result<bool, ModelError> {
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => {
                say(&mut self.reply.message.text, text(&event["delta"]), sink);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                think(text(&event["delta"]), sink);
            }
            "response.reasoning_summary_part.done" => think("\n\n", sink),
            "response.function_call_arguments.delta" => sink(Delta::Call),
            "response.output_item.done" if event["item"].is_object() => self.output.push(event["item"].clone()),
            "response.completed" => self.end(&event["response"], sink)?,
            "response.incomplete" => {
                self.end(&event["response"], sink)?;
                self.reply.truncated = true;
            }
            "response.failed" => {
                self.end(&event["response"], sink)?;
                return Err(classify(None, &event["response"]["error"]));
            }
            "error" => return Err(classify(None, event)),
            _ => {}
        }
        Ok(self.ended)
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError> {
        if !self.ended {
            return Err(ended_early());
        }
        for item in self.output.iter_mut().filter(|item| item["type"] == "function_call") {
            let call = ToolCall::received(item["call_id"].as_str(), text(&item["name"]), item["arguments"].clone());
            item["call_id"] = call.id.as_str().into();
            self.reply.message.calls.push(call);
        }
        if self.reply.message.text.is_empty() {
            let parts =
                self.output.iter().filter(|item| item["type"] == "message").flat_map(|item| items(&item["content"]));
            self.reply.message.text = parts.map(|part| text(&part["text"])).collect();
        }
        // The server refuses reasoning that it cannot decrypt, or that nothing follows.
        let is_reasoning = |item: &Value| item["type"] == "reasoning";
        let replayable = self.output.last().is_some_and(|last| !is_reasoning(last))
            && self.output.iter().all(|item| !is_reasoning(item) || item["encrypted_content"].is_string());
        Ok((self.reply, replayable.then_some(self.output.into())))
    }
}
