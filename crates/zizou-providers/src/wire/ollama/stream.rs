use serde_json::Value;

use crate::wire::{Decoder, ended_early, items, say, split_prompt, text, think};
use crate::{Delta, ModelError, Reply, Sink, ToolCall};

#[derive(Default)]
pub(in crate::wire) struct Stream {
    reply: Reply,
    thinking: String,
    ended: bool,
}

impl Decoder for Stream {
    fn read(&mut self, line: &Value, sink: &mut Sink<'_>) -> Result<bool, ModelError> {
        let message = &line["message"];
        self.thinking.push_str(text(&message["thinking"]));
        think(text(&message["thinking"]), sink);
        say(&mut self.reply.message.text, text(&message["content"]), sink);
        for call in items(&message["tool_calls"]) {
            let function = &call["function"];
            let call = ToolCall::received(call["id"].as_str(), text(&function["name"]), function["arguments"].clone());
            self.reply.message.calls.push(call);
            sink(Delta::Call);
        }
        if line["done"] == true {
            let output = line["eval_count"].as_u64().unwrap_or(0);
            self.reply.tokens =
                split_prompt(&line["prompt_eval_count"], &line["prompt_eval_cached_count"], &Value::Null, output);
            self.reply.truncated = line["done_reason"] == "length";
            self.ended = true;
        }
        Ok(self.ended)
    }

    fn finish(self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError> {
        if !self.ended {
            return Err(ended_early());
        }
        Ok((self.reply, (!self.thinking.is_empty()).then_some(self.thinking.into())))
    }
}
