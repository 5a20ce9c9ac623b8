//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::{Decoder, Outgoing, declined, ended_early, items, say, split_prompt, text, text_to_send, think};
use crate::failure::classify;
use crate::{Assistant, Delta, ErrorKind, Message, ModelError, Part, Reply, Sink, ToolCall, ToolSpec};

pub(super) fn body(outgoing: &Outgoing<'_>) -> Value {
    let request = outgoing.request;
    let format =
        |schema| json!({"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": false}});
    let mut body = json!({
        "model": outgoing.model,
        "stream": true,
        // Otherwise the user's code stays on the server for at least 30 days.
        "store": false,
        "instructions": request.system,
        "max_output_tokens": request.window.tokens(),
        "prompt_cache_key": outgoing.binding,
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "text": request.schema.map(format),
    });
    body["input"] = request.messages.iter().flat_map(|message| input(outgoing, message)).collect();
    match outgoing.effort() {
        Some(effort) => {
            body["reasoning"] = json!({"effort": effort, "summary": "auto"});
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        None => body["temperature"] = outgoing.temperature().into(),
    }
    body
}

fn tool(tool: &ToolSpec) -> Value {
    // Left unsaid, the server makes the schema strict, and optional parameters become required.
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn input(outgoing: &Outgoing<'_>, message: &Message) -> Vec<Value> {
    match message {
        Message::User(parts) => {
            let content: Value = outgoing.parts(parts).iter().map(|each| part(each)).collect();
            vec![json!({"role": "user", "content": content})]
        }
        Message::Assistant(said) => match outgoing.native(said) {
            Some(output) => items(output).cloned().collect(),
            None => assistant(said),
        },
        Message::Results(results) => results
            .iter()
            .map(
                |result| json!({"type": "function_call_output", "call_id": result.call_id, "output": result.content()}),
            )
            .collect(),
    }
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "input_image", "image_url": format!("data:{media_type};base64,{data}"), "detail": "auto"})
        }
    }
}

fn assistant(said: &Assistant) -> Vec<Value> {
    let text = text_to_send(said).map(|text| json!({"role": "assistant", "content": text}));
    let calls = said.calls.iter().map(|call| {
        let arguments = call.arguments_object().to_string();
        json!({"type": "function_call", "call_id": call.id, "name": call.portable_name(), "arguments": arguments})
    });
    text.into_iter().chain(calls).collect()
}

#[derive(Default)]
pub(super) struct Stream {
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
