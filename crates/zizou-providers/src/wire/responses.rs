//! OpenAI's Responses API.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    Decoder, Outgoing, RAW_ARGUMENT, charge, declined, emit_call_progress, emit_reasoning, emit_text, ended_early,
    items, split_prompt, text, text_to_send,
};
use crate::failure::classify;
use crate::{Assistant, Delta, Edits, ErrorKind, Message, ModelError, Part, Reply, Sink, ToolCall, ToolSpec};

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
        "tools": request.tools.iter().map(|each| tool(outgoing, each)).collect::<Value>(),
        "text": request.schema.map(format),
    });
    body["input"] = input(outgoing).into();
    match outgoing.effort() {
        Some(effort) => body["reasoning"] = json!({"effort": effort, "summary": "auto"}),
        None => body["temperature"] = outgoing.temperature().into(),
    }
    if outgoing.info.thinks {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    body
}

/// Models that were trained on patches write them as raw text, with none of JSON's escapes.
fn takes_raw_text(outgoing: &Outgoing<'_>, tool: &ToolSpec) -> bool {
    let properties = &tool.parameters["properties"];
    outgoing.info.edits == Edits::Patch
        && properties.as_object().is_some_and(|all| all.len() == 1)
        && properties[RAW_ARGUMENT]["type"] == "string"
        && tool.text_argument.as_deref() == Some(RAW_ARGUMENT)
}

fn tool(outgoing: &Outgoing<'_>, tool: &ToolSpec) -> Value {
    if takes_raw_text(outgoing, tool) {
        return json!({"type": "custom", "name": tool.name, "description": tool.description});
    }
    // Unless `strict` is false, the server makes the schema strict, and optional parameters become required.
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn input(outgoing: &Outgoing<'_>) -> Vec<Value> {
    let mut input = Vec::new();
    let mut raw_calls = HashSet::new();
    for message in outgoing.request.messages {
        match message {
            Message::User(parts) => {
                let content: Value = outgoing.parts(parts).iter().map(|each| part(each)).collect();
                input.push(json!({"role": "user", "content": content}));
            }
            Message::Assistant(said) => {
                let output = match outgoing.native(said) {
                    Some(output) => items(output).cloned().collect(),
                    None => assistant(outgoing, said),
                };
                let raw = output.iter().filter(|item| item["type"] == "custom_tool_call");
                raw_calls = raw.map(|item| text(&item["call_id"]).to_owned()).collect();
                input.extend(output);
            }
            Message::Results(results) => input.extend(results.iter().map(|result| {
                let is_raw = raw_calls.contains(&result.call_id);
                let kind = if is_raw { "custom_tool_call_output" } else { "function_call_output" };
                json!({"type": kind, "call_id": result.call_id, "output": result.content()})
            })),
        }
    }
    input
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "input_image", "image_url": format!("data:{media_type};base64,{data}"), "detail": "auto"})
        }
    }
}

fn assistant(outgoing: &Outgoing<'_>, said: &Assistant) -> Vec<Value> {
    let text = text_to_send(said).map(|text| json!({"role": "assistant", "content": text}));
    let calls = said.calls.iter().map(|call| {
        let tool = outgoing.request.tools.iter().find(|tool| tool.name == call.name);
        if tool.is_some_and(|tool| takes_raw_text(outgoing, tool)) {
            let input = super::text(&call.arguments[RAW_ARGUMENT]);
            return json!({"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": input});
        }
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
        self.reply.reported_cost = charge(usage);
        if self.output.is_empty() {
            self.output.extend(items(&response["output"]).filter(|item| item.is_object()).cloned());
        }
        self.ended = true;
        match response["incomplete_details"]["reason"].as_str() {
            Some("max_output_tokens" | "max_tokens" | "length") => self.reply.truncated = true,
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
                emit_text(&mut self.reply.message.text, text(&event["delta"]), sink);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                emit_reasoning(text(&event["delta"]), sink);
            }
            "response.reasoning_summary_part.done" => emit_reasoning("\n\n", sink),
            "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta" => {
                emit_call_progress(text(&event["delta"]), sink);
            }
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

    fn parts(&self) -> usize {
        self.output.len()
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError> {
        if !self.ended {
            return Err(ended_early());
        }
        for item in &mut self.output {
            let arguments = match text(&item["type"]) {
                "function_call" => item["arguments"].clone(),
                "custom_tool_call" => json!({RAW_ARGUMENT: item["input"]}),
                _ => continue,
            };
            let call = ToolCall::received(item["call_id"].as_str(), text(&item["name"]), arguments);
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
        let is_whole = |item: &Value| item["encrypted_content"].is_string() || items(&item["content"]).next().is_some();
        let replayable = self.output.last().is_some_and(|last| !is_reasoning(last))
            && self.output.iter().all(|item| !is_reasoning(item) || is_whole(item));
        Ok((self.reply, replayable.then_some(self.output.into())))
    }
}
